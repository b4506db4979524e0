/** What the screens of memory, knowledge, skills, tools and agents have in common. */
/** @import { Child } from "../parts/dom.js" */
import { confirm } from "../parts/dialog.js";
import { h, stylesheet } from "../parts/dom.js";
import { button } from "../parts/page.js";

await stylesheet("abilities");

/**
 * A row's first cell.
 * @param {Child} name
 * @param {string | null | false} [summary]
 */
export const headed = (name, summary) => [
  h("div", { class: "row headline" }, name),
  summary && h("div", { class: "summary" }, summary),
];

/**
 * @param {{title: string, text: string}} question
 * @param {() => Promise<unknown>} remove
 */
export function deleteButton(question, remove) {
  const ask = async () => (await confirm({ ...question, action: "Delete" })) && remove();
  return button("Delete", ask, { icon: "trash", isBare: true });
}

/**
 * Sending only these leaves alone what somebody else has changed meanwhile.
 * @param {Record<string, unknown>} before
 * @param {Record<string, unknown>} values
 */
export function changes(before, values) {
  return Object.fromEntries(
    Object.entries(values).filter(([name, value]) => JSON.stringify(value) !== JSON.stringify(before[name])),
  );
}

/**
 * Shows a field that has the attribute `data-when` only while the choice has that value.
 * @param {HTMLFormElement} form
 * @param {() => string} choice
 */
export function showWhen(form, choice) {
  function update() {
    const chosen = choice();
    for (const control of form.querySelectorAll("[data-when]")) {
      control.closest(".field")?.toggleAttribute("hidden", control.getAttribute("data-when") !== chosen);
    }
  }
  form.addEventListener("input", update);
  update();
}
