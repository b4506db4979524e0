/** @import { Child } from "../parts/dom.js" */
import { dialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { button, card, code, notice } from "../parts/page.js";

/**
 * A key or a link, which the server does not keep.
 * @param {string} title
 * @param {string} secret
 * @param {Child} about
 */
export function showOnce(title, secret, about) {
  const done = button("Done", () => opened.close(), { kind: "primary" });
  /** @type {ReturnType<typeof dialog>} */
  const opened = dialog(
    { title },
    notice("Copy it now. It is not shown again.", "warn"),
    h("div", { class: "issued" }, code(secret)),
    h("p", { class: "muted" }, about),
    h("div", null, done),
  );
  /** @type {HTMLElement | null} */ (opened.querySelector(".code .button"))?.focus();
}

/**
 * @param {string} title
 * @param {string} about
 */
export function needsAccounts(title, about) {
  return card(
    { title, about },
    h("p", null, "To turn accounts on, stop Fiko and start it like this, or put the setting in its .env file:"),
    code("FIKO_USERS_ENABLED=true make up"),
    h("p", { class: "muted" }, "The first account becomes the administrator, and takes over the default user's data."),
  );
}
