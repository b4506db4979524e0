/** Shown only when the server asks for a key or an account, or the address is an invitation. */
import { formDialog } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { button } from "../parts/page.js";
import { call } from "./api.js";
import { remember } from "./credentials.js";
import { restart, session } from "./session.js";
import { brand } from "./shell.js";

/** @typedef {import("../parts/fields.js").Field} Field */

/** @param {boolean} isNew */
function accountFields(isNew) {
  return /** @type {Field[]} */ ([
    { name: "username", required: true, attributes: { autocomplete: "username", autocapitalize: "none" } },
    {
      name: "password",
      kind: "password",
      required: true,
      hint: isNew ? "At least 8 characters." : undefined,
      attributes: { autocomplete: isNew ? "new-password" : "current-password" },
    },
  ]);
}

/**
 * @param {string} title
 * @param {string} about
 * @param {...import("../parts/dom.js").Child} content
 */
function show(title, about, ...content) {
  document.title = `${title} · Fiko`;
  const box = h(
    "div",
    { class: "card stack" },
    brand(),
    h("h1", null, title),
    h("p", { class: "muted" }, about),
    ...content,
  );
  fill(document.body, h("main", { class: "gate" }, box));
  /** @type {HTMLElement | null} */ (box.querySelector("input:required"))?.focus();
}

/**
 * A form dialog that tells a password manager whose password it asks for.
 * @param {string} username
 * @param {Parameters<typeof formDialog>[0]} options
 */
export function passwordDialog(username, options) {
  const whose = { name: "username", attributes: { autocomplete: "username", readonly: true } };
  return formDialog({ ...options, fields: [whose, ...options.fields], values: { username }, isFleeting: true });
}

export function signIn(isNew = false) {
  if (!session.system.auth.users) return byKey();
  /** @param {{username: string, password: string}} body */
  async function submit(body) {
    await (isNew ? call("POST /api/auth/register", { body }) : call("POST /api/auth/login", { body }));
    remember({ key: null, team: null });
    location.reload();
  }
  const isOpen = session.system.auth.registration === "open";
  const extra =
    isOpen && button(isNew ? "I have an account" : "Create an account", () => signIn(!isNew), { kind: "quiet" });
  const action = isNew ? "Create account" : "Sign in";
  const about = isNew
    ? "The first account becomes the administrator."
    : isOpen
      ? "Welcome back."
      : "New here? Ask a team's owner for an invitation.";
  show(action, about, form({ fields: accountFields(isNew), submit, action, extra, isFleeting: true }));
}

/** @type {Field} */
export const KEY_FIELD = {
  name: "key",
  kind: "password",
  required: true,
  hint: "The server's FIKO_API_KEY. It is forgotten when this tab closes.",
  attributes: { autocomplete: "current-password" },
};

/**
 * Keeps it if the server takes it.
 * @param {string} key
 */
export async function tryKey(key) {
  remember({ key: key.trim() });
  await call("GET /api/permissions").catch((error) => {
    remember({ key: null });
    throw error.status === 401 ? new Error("That is not this server's key.") : error;
  });
}

function byKey() {
  const fields = [
    {
      name: "user",
      label: "Your name",
      hint: "Optional. It keeps your conversations apart from others'.",
      attributes: { autocomplete: "username" },
    },
    KEY_FIELD,
  ];
  /** @param {{key: string, user: string}} values */
  async function submit({ key, user }) {
    remember({ user: user.trim() });
    await tryKey(key);
    location.reload();
  }
  show("Sign in", "This Fiko asks for its key.", form({ fields, submit, action: "Sign in", isFleeting: true }));
}

/** @param {string} token */
export function join(token) {
  /** @param {{username?: string, password?: string}} values */
  async function submit(values) {
    const { team } = await call("POST /api/auth/join", { body: { token, ...values } });
    remember({ team: team.id });
    restart();
  }
  const { user } = session;
  const about = user
    ? `You will join as ${user.username}.`
    : "Sign in, or choose a username and password for a new account.";
  const extra = button("Not now", () => restart(), { kind: "quiet" });
  show(
    "Join a team",
    about,
    form({ fields: user ? [] : accountFields(true), submit, action: "Join", extra, isFleeting: true }),
  );
}
