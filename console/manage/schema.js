/** JSON Schemas, as a list of fields and as an example. */
import { h } from "../parts/dom.js";

/**
 * @typedef {object} Keywords
 * @property {string} [$ref]
 * @property {string} [type]
 * @property {string} [format]
 * @property {string} [description]
 * @property {unknown[]} [enum]
 * @property {Schema[]} [anyOf]
 * @property {Schema[]} [oneOf]
 * @property {Schema} [items]
 * @property {Record<string, Schema>} [properties]
 * @property {Schema | boolean} [additionalProperties]
 * @property {string[]} [required]
 * @property {number} [minimum]
 */
/** @typedef {Keywords & Record<string, unknown>} Schema */

const BOUNDS = {
  default: "default",
  minimum: "at least",
  exclusiveMinimum: "above",
  maximum: "at most",
  exclusiveMaximum: "below",
  minLength: "shortest",
  maxLength: "longest",
  minItems: "fewest items",
  maxItems: "most items",
  pattern: "pattern",
};

/** @param {Record<string, Schema>} named The document's shared schemas. */
export function schemaReader(named) {
  /** @param {Schema} schema */
  const resolved = (schema) => (schema.$ref ? { ...named[schema.$ref.split("/").at(-1) ?? ""], ...schema } : schema);
  /** @type {(schema: Schema) => Schema[]} */
  const variants = (schema) =>
    (resolved(schema).anyOf ?? resolved(schema).oneOf)?.flatMap(variants) ?? [resolved(schema)];

  /** @type {(schema: Schema) => string} */
  function typeOf(schema) {
    const names = variants(schema).map((each) => {
      const values = each.enum ?? ("const" in each ? [each.const] : null);
      if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
      return each.items ? `list of ${typeOf(each.items)}` : (each.format ?? each.type ?? "any");
    });
    return [...new Set(names)].join(" | ");
  }

  /** @type {(schema: Schema) => Schema[]} */
  const objectsIn = (schema) =>
    variants(schema).flatMap((each) => {
      const inner = each.items ?? each.additionalProperties;
      return each.properties ? [each] : typeof inner === "object" ? objectsIn(inner) : [];
    });

  /** @param {Schema} schema */
  function notes(schema) {
    const all = Object.assign({}, ...variants(schema), schema);
    const bounds = Object.entries(BOUNDS).filter(([key]) => all[key] != null);
    return [schema.description, bounds.map(([key, word]) => `${word} ${JSON.stringify(all[key])}`).join(", ")];
  }

  /**
   * Inner objects are built as they are opened, since a schema may hold itself.
   * @type {(schema: Schema, isOpen?: boolean) => HTMLElement[]}
   */
  function fields(schema, isOpen = true) {
    return objectsIn(schema).map(({ properties = {}, required = [] }) => {
      const rows = Object.entries(properties).map(([name, property]) => {
        const line = [
          h("code", null, h("strong", null, name)),
          h("code", { class: "muted" }, ` ${typeOf(property)}${required.includes(name) ? "" : ", optional"} `),
          h("small", null, notes(property).filter(Boolean).join(" · ")),
        ];
        if (!objectsIn(property).length) return h("li", null, line);
        const inner = h("details", { open: isOpen }, h("summary", null, line));
        inner.addEventListener("toggle", () => inner.append(...fields(property, false)), { once: true });
        return h("li", null, inner);
      });
      return h("ul", { class: "schema" }, rows);
    });
  }

  /**
   * With the required fields only.
   * @type {(schema: Schema) => unknown}
   */
  function example(schema) {
    const [first] = variants(schema);
    const { type, properties = {}, required = [] } = first;
    if (type === "object") return Object.fromEntries(required.map((name) => [name, example(properties[name])]));
    const byType = { array: [], boolean: false, integer: first.minimum ?? 0, number: first.minimum ?? 0 };
    return first.const ?? first.enum?.[0] ?? byType[/** @type {keyof typeof byType} */ (type)] ?? "...";
  }

  return { fields, example };
}
