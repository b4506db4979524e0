/** @import { Child } from "./dom.js" */
/** @import { FormOptions } from "./form.js" */
import { h } from "./dom.js";
import { form } from "./form.js";
import { button } from "./page.js";

/**
 * Opens at once. Escape and the cross close it, after asking if a form in it has unsaved changes.
 * @param {{title: string, isWide?: boolean}} head
 * @param {...Child} content
 */
export function dialog({ title, isWide }, ...content) {
  async function dismiss() {
    const isSafe = !element.querySelector("form[data-unsaved]");
    if (isSafe || (await confirm({ title: "Discard your changes?", action: "Discard" }))) element.close();
  }
  const head = h(
    "header",
    null,
    h("h2", { class: "grow" }, title),
    button("Close", dismiss, { icon: "close", isBare: true }),
  );
  const element = h(
    "dialog",
    { class: isWide && "broad", "aria-label": title },
    head,
    h("div", { class: "stack" }, ...content),
  );
  // A browser lets `cancel` be refused only once, so the key is taken before it.
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    event.preventDefault();
    dismiss();
  });
  const closed = new Promise((resolve) => element.addEventListener("close", resolve)).then(() => element.remove());
  document.body.append(element);
  element.showModal();
  /** @type {HTMLElement | null} */ (
    element.querySelector("form :is(input, textarea, select, button):enabled:not([readonly])")
  )?.focus();
  return Object.assign(element, { closed, dismiss });
}

/**
 * It closes once `submit` succeeds. Gives whether that happened.
 * @param {{title: string, about?: Child, isWide?: boolean, submit: (values: any) => unknown} & FormOptions} options
 */
export async function formDialog({ title, about, isWide, submit, extra, ...options }) {
  let isDone = false;
  /** @param {any} values */
  async function finish(values) {
    await submit(values);
    isDone = true;
    opened.close();
  }
  const cancel = button("Cancel", () => opened.dismiss());
  const body = form({ ...options, submit: finish, extra: [cancel, h("span", { class: "row" }, extra)] });
  /** @type {ReturnType<typeof dialog>} */
  const opened = dialog({ title, isWide }, about && h("p", { class: "muted" }, about), body);
  await opened.closed;
  return isDone;
}

/**
 * For what cannot be undone. With `typed`, the person must type that name.
 * @param {{title: string, text?: Child, action: string, typed?: string}} question
 * @returns {Promise<boolean>}
 */
export function confirm({ title, text, action, typed }) {
  /** @param {{name?: string}} values */
  function submit({ name }) {
    if (name?.trim() !== typed) throw new Error("That is not the name.");
  }
  const fields = [typed !== undefined && { name: "name", label: `Type “${typed}” to confirm`, required: true }];
  const asked = formDialog({ title, about: text, fields, action, submit, isFleeting: true });
  [...document.querySelectorAll("dialog .primary")].at(-1)?.classList.replace("primary", "danger");
  return asked;
}
