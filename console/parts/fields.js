/** A form's controls, one for each kind of value. */
import { fill, h } from "./dom.js";
import { label } from "./format.js";

/** @typedef {string | {value: string, label: string, hint?: string}} Option */
/** @typedef {{element: HTMLElement, read: () => any}} Control `read` throws if what was typed is no value. */
/**
 * @typedef {object} Field
 * @property {string} name As the API names it, so that its errors find it. Dots lead into objects.
 * @property {string} [label]
 * @property {keyof typeof KINDS} [kind] `text` unless given.
 * @property {string} [hint]
 * @property {Option[]} [options] For `select` and `choices`.
 * @property {boolean} [required]
 * @property {boolean} [isHalf] Two such share a row.
 * @property {import("./dom.js").Attributes} [attributes] For the control: `placeholder`, `rows`, `min`, `disabled`…
 * @property {(value: any) => Control} [control] Instead of `kind`.
 */

const MANY_CHOICES = 8;

/** @param {Option} option */
const spelled = (option) => (typeof option === "string" ? { value: option, label: option, hint: "" } : option);

/**
 * @param {HTMLInputElement | HTMLTextAreaElement} element
 * @param {unknown} text
 * @param {(text: string) => unknown} [parse]
 */
function typed(element, text, parse = (text) => text) {
  element.value = String(text ?? "");
  return { element, read: () => parse(element.value) };
}

/** @param {string | RegExp} separator */
const splitter = (separator) => (/** @type {string} */ text) =>
  text
    .split(separator)
    .map((each) => each.trim())
    .filter(Boolean);

/** @param {string} text */
function parseJson(text) {
  try {
    return text.trim() ? JSON.parse(text) : undefined;
  } catch (error) {
    throw new Error(`This is not JSON: ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * @param {any} value
 * @param {Option[]} options
 */
function withValues(value, options) {
  // What is stored but no longer offered is kept until the person removes it.
  const all = options.map(spelled);
  const known = new Set(all.map((option) => option.value));
  return [
    ...all,
    ...[value ?? []]
      .flat()
      .filter((each) => each !== "" && !known.has(each))
      .map(spelled),
  ];
}

/** @satisfies {Record<string, (value: any, options: Option[]) => Control>} */
export const KINDS = {
  text: (value) => typed(h("input", { type: "text" }), value),
  password: (value) => typed(h("input", { type: "password" }), value),
  date: (value) => typed(h("input", { type: "date" }), value),
  textarea: (value) => typed(h("textarea", { rows: 4 }), value),
  /** Null when it is empty. */
  number: (value) => typed(h("input", { type: "number", step: "any" }), value, (text) => (text ? Number(text) : null)),
  /** A list, typed with commas. */
  list: (value) => typed(h("input", { type: "text" }), value?.join(", "), splitter(",")),
  /** A list, a line for each. */
  lines: (value) => typed(h("textarea", { rows: 4 }), value?.join("\n"), splitter("\n")),
  /** Undefined when it is empty. */
  json(value) {
    const element = h("textarea", { rows: 5, class: "mono", spellcheck: "false" });
    return typed(element, value == null ? "" : JSON.stringify(value, null, 2), parseJson);
  },
  checkbox(value) {
    const element = h("input", { type: "checkbox", checked: Boolean(value) });
    return { element, read: () => element.checked };
  },
  select(value, options) {
    const option = (/** @type {{value: string, label: string}} */ each) =>
      h("option", { value: each.value, selected: each.value === value }, each.label);
    const element = h("select", null, withValues(value, options).map(option));
    return { element, read: () => element.value };
  },
  /** Any number of the options. */
  choices(value, options) {
    const chosen = new Set(value);
    const rows = withValues(value, options).map(({ value, label, hint }) => {
      const box = h("input", { type: "checkbox", checked: chosen.has(value) });
      box.addEventListener("input", () => (box.checked ? chosen.add(value) : chosen.delete(value)));
      return h("label", { class: "check" }, box, h("span", null, label, hint && h("small", { class: "muted" }, hint)));
    });
    const list = h(
      "div",
      { class: "choices" },
      rows.length ? rows : h("span", { class: "muted" }, "There are none yet."),
    );
    const filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter" });
    filter.addEventListener("input", () =>
      fill(
        list,
        rows.filter((row) => contains(row.textContent, filter.value)),
      ),
    );
    const element = h("fieldset", { class: "stack tight" }, rows.length > MANY_CHOICES && filter, list);
    return { element, read: () => [...chosen] };
  },
};

/**
 * @param {string} text
 * @param {string} wanted
 */
export const contains = (text, wanted) => text.toLowerCase().includes(wanted.trim().toLowerCase());

/**
 * A field for each property of a JSON Schema. One that is left empty is not sent.
 * @param {any} schema
 * @returns {Field[]}
 */
export function fieldsOf(schema) {
  return Object.entries(schema?.properties ?? {}).map(([name, /** @type {any} */ property]) => {
    const types = [property.anyOf ?? property].flat().filter((each) => each.type !== "null");
    const only = types.length === 1 ? types[0] : {};
    const values = only.enum ?? (only.type === "boolean" ? [true, false] : null);
    const placeholder = property.default == null ? undefined : String(property.default);
    return {
      name,
      label: property.title ?? label(name),
      hint: property.description,
      required: schema.required?.includes(name),
      attributes: { placeholder },
      control: (value) => (values ? oneOf(values, value) : optional(only.type, value)),
    };
  });
}

/**
 * @param {unknown[]} values
 * @param {unknown} value
 */
function oneOf(values, value) {
  const options = values.map((each) => ({ value: JSON.stringify(each), label: String(each) }));
  const { element, read } = KINDS.select(JSON.stringify(value), ["", ...options]);
  return { element, read: () => parseJson(read()) };
}

/**
 * @param {unknown} type
 * @param {unknown} value
 */
function optional(type, value) {
  const kind = type === "string" ? "textarea" : type === "number" || type === "integer" ? "number" : "json";
  const { element, read } = KINDS[kind](value);
  if (kind === "textarea") element.setAttribute("rows", "1");
  if (kind === "json") element.setAttribute("placeholder", type === "array" ? "A JSON list" : "JSON");
  return { element, read: () => (read() === "" ? undefined : (read() ?? undefined)) };
}
