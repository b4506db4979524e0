/** Shows the screen that the address names. */
import { confirm } from "../parts/dialog.js";
import { fill } from "../parts/dom.js";
import { empty, failed, loading } from "../parts/page.js";
import { SCREENS } from "./screens.js";

/**
 * What a screen's default export is called with.
 * @typedef {object} Visit
 * @property {string[]} parts The address's parts after the screen's name.
 * @property {AbortSignal} signal Aborted on leaving.
 * @property {(isUnsaved: () => boolean) => void} guard Asks before leaving while this is true.
 */

let leaving = new AbortController();
/** @type {(() => boolean)[]} */
let guards = [];
let shown = "";
/** @type {HTMLElement} */
let outlet;

/** @param {...string} parts */
export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/** @param {...string} parts */
export function go(...parts) {
  location.hash = href(...parts);
}

/**
 * Changes the address and keeps the screen, as when something new gets its id.
 * @param {...string} parts
 */
export function rename(...parts) {
  history.replaceState(null, "", location.pathname + href(...parts));
  shown = location.hash;
  dispatchEvent(new Event("fiko:moved"));
}

/** Builds the present screen again. */
export const refresh = () => show();

/** @param {HTMLElement} main */
export function start(main) {
  outlet = main;
  addEventListener("hashchange", move);
  addEventListener("beforeunload", (event) => isUnsaved() && event.preventDefault());
  show();
}

function isUnsaved() {
  return guards.some((guard) => guard()) || outlet.querySelector("form[data-unsaved]") !== null;
}

/** Whether the screen may be given up. It asks if that loses work, and then guards that work no longer. */
export async function mayLeave() {
  if (!isUnsaved()) return true;
  const text = "Your changes on this screen have not been saved.";
  if (!(await confirm({ title: "Leave without saving?", text, action: "Leave" }))) return false;
  guards = [];
  for (const form of outlet.querySelectorAll("form[data-unsaved]")) form.removeAttribute("data-unsaved");
  return true;
}

async function move() {
  const wanted = location.hash;
  if (isUnsaved()) {
    history.replaceState(null, "", location.pathname + shown);
    if (!(await mayLeave())) return;
    history.replaceState(null, "", location.pathname + wanted);
  }
  await show();
  if (!outlet.contains(document.activeElement)) outlet.focus();
}

async function show() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  guards = [];
  shown = location.hash;
  for (const open of document.querySelectorAll("dialog")) open.close();
  dispatchEvent(new Event("fiko:moved"));
  const slow = setTimeout(() => signal.aborted || fill(outlet, loading()), 150);
  const content = await build(signal).catch((error) => failed(error, show));
  clearTimeout(slow);
  if (signal.aborted) return;
  fill(outlet, content).scrollTo(0, 0);
  if (matchMedia("(pointer: fine)").matches)
    /** @type {HTMLElement | null} */ (outlet.querySelector("[data-first]"))?.focus();
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Node>}
 */
async function build(signal) {
  const [name, ...parts] = location.hash.split("/").slice(1).map(decodeURIComponent);
  const screen = SCREENS.find((each) => each.name === (name || "chat"));
  if (!screen) return empty({ icon: "search", title: "There is no such screen", text: "Pick one from the menu." });
  document.title = `${screen.title} · Fiko`;
  const module = await import(`../screens/${screen.name}.js`).catch(() => {
    throw new Error("This screen could not be fetched. Fiko may be down, or upgraded: reload the page.");
  });
  /** @type {Visit} */
  const visit = { parts, signal, guard: (isUnsaved) => signal.aborted || guards.push(isUnsaved) };
  return module.default(visit);
}
