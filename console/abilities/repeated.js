/** @import { Control, Field } from "../parts/fields.js" */
import { h } from "../parts/dom.js";
import { KINDS } from "../parts/fields.js";
import { label } from "../parts/format.js";
import { button } from "../parts/page.js";

/**
 * A form's control for a list of small objects, with a row for each.
 * @param {string} noun
 * @param {Field[]} fields
 * @returns {(items?: Record<string, unknown>[]) => Control}
 */
export function repeated(noun, fields) {
  return (items = []) => {
    /** @type {Set<() => object>} */
    const readers = new Set();
    const changed = () => element.dispatchEvent(new Event("input", { bubbles: true }));

    /** @param {Record<string, unknown>} item */
    function row(item) {
      const cells = fields.map((field) => cell(noun, field, item[field.name]));
      const read = () => Object.fromEntries(cells.map((each, at) => [fields[at].name, each.read()]));
      readers.add(read);
      function remove() {
        readers.delete(read);
        line.remove();
        adder.focus();
        changed();
      }
      const inputs = cells.map((each) => each.element);
      const remover = button(`Remove ${noun}`, remove, { icon: "close", isBare: true });
      const line = h("div", { class: "row whole repeated" }, h("div", { class: "row grow" }, inputs), remover);
      return line;
    }

    function add() {
      const line = row({});
      foot.before(line);
      line.querySelector("input")?.focus();
      changed();
    }

    const adder = button(`Add ${noun}`, add, { icon: "plus" });
    const foot = h("div", null, adder);
    const element = h("fieldset", { class: "stack tight" }, items.map(row), foot);
    return { element, read: () => [...readers].map((read) => read()) };
  };
}

/**
 * @param {string} noun
 * @param {Field} field
 * @param {unknown} value
 */
function cell(noun, field, value) {
  const { element, read } = KINDS[field.kind ?? "text"](value, field.options ?? []);
  const caption = field.label ?? label(field.name);
  if (field.kind === "checkbox") return { element: h("label", { class: "check" }, element, caption), read };
  element.ariaLabel = `${label(noun)}: ${caption}`;
  element.setAttribute("placeholder", caption);
  if (field.kind === "json") element.setAttribute("rows", "1");
  return { element, read };
}
