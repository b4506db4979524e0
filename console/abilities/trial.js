/** @import { Field } from "../parts/fields.js" */
import { ApiError } from "../app/api.js";
import { fill, h } from "../parts/dom.js";
import { fieldsOf } from "../parts/fields.js";
import { form } from "../parts/form.js";
import { duration } from "../parts/format.js";
import { outputView } from "../parts/views.js";

/**
 * A form made from a JSON Schema, and below it what running gave.
 * @param {object} options
 * @param {Record<string, unknown>} options.schema
 * @param {(input: Record<string, unknown>) => Promise<{ui: string, output: unknown, durationMs: number} | null>} options.run
 *   Gives null if the person thought better of it.
 * @param {Record<string, unknown>} [options.values]
 */
export function trial({ schema, run, values }) {
  const isFree = !schema.properties && schema.additionalProperties !== false;
  /** @type {Field[]} */
  const fields = isFree ? [{ name: "input", kind: "json", hint: "A JSON object, or nothing." }] : fieldsOf(schema);
  const result = h("div", { class: "stack tight", "aria-live": "polite" });

  /** @param {Record<string, unknown> & {input?: Record<string, unknown>}} given */
  async function submit(given) {
    fill(result);
    const done = await run(isFree ? (given.input ?? {}) : given).catch((error) => {
      if (error instanceof ApiError && !isFree) {
        for (const fault of error.fields) fault.field = fault.field.replace(/^input\./, "");
      }
      throw error;
    });
    if (!done) return;
    fill(result, h("h3", null, `Result, in ${duration(done.durationMs)}`), outputView(done.ui, done.output));
  }

  const asking = form({
    fields,
    values: isFree ? { input: values } : values,
    submit,
    action: "Run",
    isFleeting: true,
    isFlat: true,
  });
  return h("div", { class: "stack" }, asking, result);
}
