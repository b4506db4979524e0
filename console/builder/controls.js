/** A node's fields, from the server's description of its type. */
/** @import { Field } from "../parts/fields.js" */
/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { fill, h } from "../parts/dom.js";
import { fieldsOf, KINDS } from "../parts/fields.js";
import { facts } from "../parts/page.js";
import { report } from "../parts/toast.js";

/** @typedef {{type?: string, format?: string, default?: unknown, enum?: string[], labels?: Record<string, string>}} Property */

const NONE = { value: "", label: "Choose…" };

/**
 * @param {Schemas["NodeType"]} type
 * @param {Schemas["ToolView"][]} tools
 * @returns {Field[]}
 */
export function configFields({ config, required }, tools) {
  return fieldsOf({ properties: config, required }).map((plain) => {
    const property = /** @type {Property} */ (config[plain.name]);
    const field = { ...plain, name: `config.${plain.name}` };
    const simple = { ...field, control: undefined, attributes: {} };
    if (property.format === "template") return { ...field, control: templateBox };
    if (property.format === "model") return { ...field, control: modelBox };
    if (property.type === "boolean") return { ...simple, kind: "checkbox" };
    const names = property.format === "tool" ? tools.map((tool) => tool.name).sort() : property.enum;
    const options = names?.map((value) => ({ value, label: property.labels?.[value] ?? value }));
    return options ? { ...simple, kind: "select", options: [NONE, ...options] } : field;
  });
}

/** @param {unknown} value The server takes any JSON value as a template. */
function templateBox(value) {
  const control = KINDS.textarea(typeof value === "object" && value ? JSON.stringify(value) : value);
  control.element.classList.add("mono", "template");
  control.element.spellcheck = false;
  return control;
}

/** @param {unknown} value */
function modelBox(value) {
  const control = KINDS.text(value);
  const list = h("datalist", { id: "builder-models" });
  async function suggest() {
    const { models } = await call("GET /api/models");
    control.element.after(
      fill(
        list,
        models.filter(({ kind }) => kind === "chat").map(({ name }) => h("option", { value: name })),
      ),
    );
  }
  control.element.setAttribute("list", list.id);
  control.element.addEventListener("focus", () => suggest().catch(report), { once: true });
  return control;
}

/** @param {Schemas["ToolView"]} tool What to write in its input. */
export function toolGuide(tool) {
  const fields = fieldsOf(tool.inputSchema);
  return [
    h("small", { class: "muted" }, tool.description),
    facts(fields.map(({ name, required, hint }) => [name, [required ? "Required. " : "Optional. ", hint]])),
  ];
}

/**
 * Buttons that write a variable where the cursor last was in a template of the form.
 * @param {HTMLFormElement} form
 * @param {string[]} names
 */
export function variables(form, names) {
  /** @type {HTMLTextAreaElement | null} */
  let box = form.querySelector("textarea.template");
  if (!box) return null;
  form.addEventListener("focusin", ({ target }) => {
    if (target instanceof HTMLTextAreaElement && target.matches(".template")) box = target;
  });
  /** @param {string} text */
  function write(text) {
    box?.focus();
    box?.setRangeText(text, box.selectionStart, box.selectionEnd, "end");
    box?.dispatchEvent(new Event("input", { bubbles: true }));
  }
  const chips = names
    .map((name) => `{{${name}}}`)
    .map((text) => h("button", { type: "button", class: "variable mono", onclick: () => write(text) }, text));
  return h(
    "div",
    { class: "stack tight" },
    h(
      "small",
      { class: "muted" },
      "Insert a value. {{prev}} is the last step's output, and {{step.field}} a part of one.",
    ),
    h("div", { class: "row" }, chips),
  );
}
