/** A tool's output, in the view that its `ui` names. What does not have the view's shape is shown as JSON. */
/** @import { Child } from "./dom.js" */
import { fill, h, outLink } from "./dom.js";
import { contains } from "./fields.js";
import { bytes, label, number } from "./format.js";
import { badge, code, facts, notice } from "./page.js";
import { table } from "./table.js";

const SEARCHABLE_ROWS = 6;

/** @param {unknown} value */
const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);
/** @param {unknown} value */
const text = (value) =>
  typeof value === "number" ? number(value) : typeof value === "object" ? JSON.stringify(value) : String(value ?? "");
/** @type {(output: any) => any} */
const rowsOf = (output) => [output, output.items, ...Object.values(output)].find(Array.isArray);

/** @param {any[]} given */
function rowsView(given) {
  if (!given.length) return h("p", { class: "muted" }, "No rows.");
  const rows = given.map((row) => (isObject(row) ? row : { value: row }));
  const columns = [...new Set(rows.flatMap(Object.keys))].map((key) => ({
    title: label(key) || "—",
    cell: (/** @type {any} */ row) => cell(text(row[key])),
    order: (/** @type {any} */ row) => row[key] ?? "",
    isNumber: typeof rows[0][key] === "number",
  }));
  const place = h("div", null, table(columns, rows));
  const search = h("input", { type: "search", placeholder: "Search rows", "aria-label": "Search rows" });
  search.addEventListener("input", () =>
    fill(
      place,
      table(
        columns,
        rows.filter((row) => contains(Object.values(row).map(text).join(" "), search.value)),
      ),
    ),
  );
  return h("div", { class: "stack tight" }, rows.length > SEARCHABLE_ROWS && search, place);
}

/** @param {string} value */
function cell(value) {
  return value.length > 120 ? h("details", null, h("summary", null, `${value.slice(0, 100)}…`), value) : value;
}

/** @type {Record<string, (output: any) => Child>} */
const VIEWS = {
  table: (output) => (rowsOf(output) ? rowsView(rowsOf(output)) : VIEWS.form(output)),
  form: (output) => isObject(output) && facts(Object.entries(output).map(([key, value]) => [label(key), text(value)])),
  file(output) {
    if (typeof output.content !== "string") return VIEWS.form(output);
    return [
      h("strong", null, outLink(output.url, text(output.title || output.path || output.url))),
      code(output.content),
    ];
  },
  list(output) {
    const hit = (/** @type {any} */ each) =>
      h("li", null, outLink(each?.url, text(each?.title ?? each)), h("p", { class: "muted" }, text(each?.snippet)));
    return (
      rowsOf(output) &&
      (rowsOf(output).length
        ? h("ul", { class: "hits" }, rowsOf(output).map(hit))
        : h("p", { class: "muted" }, "No results."))
    );
  },
  code(output) {
    if (!("stdout" in output)) return null;
    const stream = (/** @type {string} */ name) =>
      output[name] && h("div", null, h("small", { class: "muted" }, name), code(output[name]));
    return [
      h("div", null, badge(`Exit code ${text(output.exitCode)}`, output.exitCode ? "bad" : "good")),
      stream("stdout"),
      stream("stderr"),
    ];
  },
  metrics(output) {
    const figures = Object.entries(output).filter(([, value]) => typeof value !== "object");
    const figure = (/** @type {[string, unknown]} */ [key, value]) =>
      h("div", null, h("dt", null, label(key)), h("dd", null, text(value)));
    return (
      figures.length > 0 && [
        h("dl", { class: "metrics" }, figures.map(figure)),
        rowsOf(output)?.length > 0 && rowsView(rowsOf(output)),
      ]
    );
  },
};

/**
 * @param {string} ui
 * @param {any} output
 */
export function outputView(ui, output) {
  if (output?._truncated) {
    const size = bytes(Number(output._size));
    return h(
      "div",
      { class: "stack tight" },
      notice(`Only the start of this ${size} result was kept.`, "warn"),
      code(output._preview),
    );
  }
  const view = Object.hasOwn(VIEWS, ui) && typeof output === "object" && output && VIEWS[ui](output);
  const cut = output?.truncated === true && notice(text(output.note ?? "The result was cut short."), "warn");
  const raw = h("details", null, h("summary", { class: "muted" }, "Raw JSON"), code(output));
  return h(
    "div",
    { class: "stack tight", "data-view": view ? ui : "json" },
    view ? [view].flat(2) : code(output),
    cut,
    view && raw,
  );
}
