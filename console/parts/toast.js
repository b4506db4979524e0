import { h } from "./dom.js";

const shelf = h("div", { class: "toasts", popover: "manual", role: "status" });

/**
 * @param {string} text
 * @param {"good" | "bad"} [tone]
 */
export function toast(text, tone = "good") {
  const note = h("div", { class: `toast ${tone}` }, text);
  document.body.append(shelf);
  shelf.append(note);
  // Shown anew, it lies above any dialog.
  shelf.showPopover();
  setTimeout(() => note.remove(), tone === "bad" ? 8000 : 3000);
}

/** @param {unknown} error */
export function report(error) {
  if (!isAbort(error)) toast(messageOf(error), "bad");
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
const isAbort = (error) => error instanceof DOMException && error.name === "AbortError";
