/** What this tab sends with each request. A session is a cookie; the shared key is forgotten with the tab. */

/** @typedef {"key" | "user" | "team"} Name */

const HEADERS = { key: "X-Fiko-Auth", user: "X-Fiko-User", team: "X-Fiko-Team" };
const NAMES = /** @type {Name[]} */ (Object.keys(HEADERS));
const built = /** @type {{__FIKO_CONFIG__?: {authKey?: string}}} */ (globalThis).__FIKO_CONFIG__;

/** @param {Partial<Record<Name, string | null>>} changes */
export function remember(changes) {
  // Emptied rather than removed, so that a key which was built in is forgotten too.
  for (const [name, value] of Object.entries(changes)) sessionStorage.setItem(`fiko.${name}`, value ?? "");
}

/** @param {Name} name */
export function recall(name) {
  return sessionStorage.getItem(`fiko.${name}`) ?? (name === "key" ? built?.authKey : undefined);
}

// Tabs share the session's cookie, and so must tell each other whose it is. A host may serve several Fikos.
const HOLDER = `fiko.account ${location.pathname}`;
let account = "";

/** @param {string} userId Who this tab, and so this browser, is now signed in as. */
export function holdAccount(userId) {
  account = userId;
  localStorage.setItem(HOLDER, userId);
}

/** Whether another tab has since signed in as somebody else. */
export const isDisplaced = () => account !== "" && (localStorage.getItem(HOLDER) ?? account) !== account;

/** As `/ws` takes them. */
export function parameters() {
  return NAMES.flatMap((name) => {
    const value = recall(name);
    return value ? [/** @type {[Name, string]} */ ([name, value])] : [];
  });
}

/** A header holds bytes, which Fiko reads as UTF-8. */
export function headers() {
  const bytes = (/** @type {string} */ text) => String.fromCharCode(...new TextEncoder().encode(text));
  return Object.fromEntries(parameters().map(([name, value]) => [HEADERS[name], bytes(value)]));
}
