/** @import { Child } from "./dom.js" */
/** @import { Field } from "./fields.js" */
import { fill, h } from "./dom.js";
import { KINDS } from "./fields.js";
import { label } from "./format.js";
import { notice } from "./page.js";
import { messageOf } from "./toast.js";

/** @typedef {{field: string, message: string}} Fault */
/**
 * @typedef {object} FormOptions
 * @property {(Field | false | null | undefined)[]} fields
 * @property {any} [values]
 * @property {(values: any) => unknown} [submit] What it throws is shown, each field's error at that field.
 * @property {string} [action] The submit button's label.
 * @property {Child} [extra] Beside that button.
 * @property {(values: any) => unknown} [change] Called as they type, whenever all that is typed can be read.
 * @property {boolean} [isFleeting] Its contents are no work to protect: leaving does not ask.
 * @property {boolean} [isFlat] A dot in a field's name is part of the name.
 */

let made = 0;

/** @param {FormOptions} options */
export function form({ fields, values = {}, submit, action = "Save", extra, change, isFleeting, isFlat }) {
  const path = (/** @type {Field} */ field) => (isFlat ? [field.name] : field.name.split("."));
  const rows = fields
    .filter((each) => !!each)
    .map((field) =>
      row(
        field,
        path(field).reduce((at, key) => at?.[key], values),
      ),
    );
  const general = h("div", { class: "wide" });
  const send = submit && h("button", { class: "button primary" }, action);
  const element = h(
    "form",
    { class: "form" },
    rows.map((each) => each.element),
    general,
  );
  if (send) element.append(h("div", { class: "row wide actions" }, send, extra));

  function gather() {
    const gathered = {};
    /** @type {Fault[]} */
    const faults = [];
    for (const { field, read } of rows) {
      try {
        put(gathered, path(field), read());
      } catch (error) {
        faults.push({ field: field.name, message: messageOf(error) });
      }
    }
    return { gathered, faults };
  }

  /**
   * A fault that names no field here is shown below them all.
   * @param {Fault[]} faults
   */
  function showFaults(faults) {
    const owner = (/** @type {Fault} */ fault) =>
      rows.find(({ field }) => field.name === fault.field) ??
      rows.find(({ field }) => isWithin(fault.field, field.name) || isWithin(field.name, fault.field));
    const spell = (/** @type {Fault} */ { field, message }, name = "") =>
      field && !name.startsWith(field) ? `${field}: ${message}` : message;
    for (const each of rows)
      each.blame(faults.filter((fault) => owner(fault) === each).map((fault) => spell(fault, each.field.name)));
    fill(
      general,
      faults.filter((fault) => !owner(fault)).map((fault) => notice(spell(fault), "bad")),
    );
  }

  const snapshot = () => JSON.stringify(gather());
  let saved = snapshot();
  element.addEventListener("input", () => {
    element.toggleAttribute("data-unsaved", Boolean(submit) && !isFleeting && snapshot() !== saved);
    if (!change) return;
    const { gathered, faults } = gather();
    if (faults.length) showFaults(faults);
    else change(gathered);
  });
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!send || send.ariaBusy) return;
    const { gathered, faults } = gather();
    showFaults(faults);
    if (!faults.length) await attempt(send, () => submit(gathered));
    /** @type {HTMLElement | null} */ (element.querySelector("[aria-invalid=true]"))?.focus();
  });

  /**
   * @param {HTMLElement} busy
   * @param {() => unknown} work
   */
  async function attempt(busy, work) {
    const sent = snapshot();
    // Cleared first, since `submit` may move to another screen.
    element.removeAttribute("data-unsaved");
    busy.ariaBusy = "true";
    try {
      await work();
      saved = sent;
    } catch (error) {
      const named = /** @type {{fields?: Fault[]}} */ (error).fields;
      showFaults(named?.length ? named : [{ field: "", message: messageOf(error) }]);
    }
    element.toggleAttribute("data-unsaved", !isFleeting && snapshot() !== saved);
    busy.ariaBusy = null;
  }

  return Object.assign(element, { showFaults, read: () => /** @type {any} */ (gather().gathered) });
}

/**
 * @param {Field} field
 * @param {unknown} value
 */
function row(field, value) {
  const { element: control, read } = field.control?.(value) ?? KINDS[field.kind ?? "text"](value, field.options ?? []);
  const id = `field-${++made}`;
  const wiring = { id, required: field.required, "aria-labelledby": `${id}-label`, "aria-describedby": `${id}-notes` };
  for (const [name, given] of Object.entries({ ...wiring, ...field.attributes })) {
    if (given != null && given !== false) control.setAttribute(name, given === true ? "" : String(given));
  }
  const caption = h("label", { for: id, id: `${id}-label` }, field.label ?? label(field.name));
  const faults = h("div", { class: "fault", role: "alert" });
  const notes = h("div", { id: `${id}-notes` }, field.hint && h("small", { class: "muted" }, field.hint), faults);
  const main = field.kind === "checkbox" ? h("div", { class: "check" }, control, caption) : [caption, control];
  /** @param {string[]} messages */
  function blame(messages) {
    control.ariaInvalid = messages.length ? "true" : null;
    fill(
      faults,
      messages.map((message) => h("div", null, message)),
    );
  }
  return { field, read, blame, element: h("div", { class: field.isHalf ? "field" : "field wide" }, main, notes) };
}

/**
 * @param {string} inner
 * @param {string} outer
 */
const isWithin = (inner, outer) => inner.startsWith(`${outer}.`) || inner.startsWith(`${outer}[`);

/**
 * @param {any} target
 * @param {string[]} path
 * @param {unknown} value
 */
function put(target, [key, ...rest], value) {
  if (rest.length) {
    target[key] ??= {};
    put(target[key], rest, value);
  } else if (value !== undefined)
    Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}
