/** @import { Child } from "./dom.js" */
/** @import { Option } from "./fields.js" */
import { debounced, fill, h } from "./dom.js";
import { KINDS } from "./fields.js";
import { button, empty, loaded } from "./page.js";

/**
 * On a phone each row becomes a card, in which the first column is the heading.
 * @template T
 * @typedef {object} Column
 * @property {string} title Empty for a column of buttons.
 * @property {(row: T) => Child} cell
 * @property {(row: T) => string | number} [order] Makes it sortable.
 * @property {boolean} [isNumber]
 */

const PAGE = 50;

/**
 * @template T
 * @param {Column<T>[]} columns
 * @param {T[]} rows
 */
export function table(columns, rows) {
  const classOf = (/** @type {Column<T>} */ column) => (column.title ? column.isNumber && "number" : "buttons");
  /** @param {T} row */
  const line = (row) =>
    h(
      "tr",
      null,
      columns.map((each) => h("td", { class: classOf(each), "data-title": each.title }, each.cell(row))),
    );
  const body = h("tbody", null, rows.map(line));
  const heads = columns.map((column) => {
    const { title, order } = column;
    const head = h("th", { scope: "col", class: classOf(column) });
    if (!order) return fill(head, title || h("span", { class: "unseen" }, "Actions"));
    function sort() {
      const sign = head.ariaSort === "ascending" ? -1 : 1;
      for (const other of heads) other.ariaSort = null;
      head.ariaSort = sign > 0 ? "ascending" : "descending";
      fill(body, rows.toSorted((a, b) => sign * compare(order?.(a), order?.(b))).map(line));
    }
    return fill(head, h("button", { type: "button", onclick: sort }, title));
  });
  return h("div", { class: "table" }, h("table", null, h("thead", null, h("tr", null, heads)), body));
}

/**
 * @param {unknown} a
 * @param {unknown} b
 */
function compare(a, b) {
  if (typeof a === "number" && typeof b === "number") return a - b;
  return String(a).localeCompare(String(b), undefined, { numeric: true });
}

/**
 * A list of the API's, with its search, filters and paging. `reload()` reads the present page again.
 * @template T
 * @param {object} options
 * @param {(query: any) => Promise<{items: T[]}>} options.load Given `limit`, `offset`, `q` and each filter.
 * @param {Column<T>[]} options.columns
 * @param {Parameters<typeof empty>[0]} options.empty For a list with nothing in it.
 * @param {string} [options.search] The search box's label, if the list takes `q`.
 * @param {{name: string, all: string, options: Option[]}[]} [options.filters] `all` names the choice of none.
 */
export function pagedTable({ load, columns, empty: nothing, search, filters = [] }) {
  /** @type {Record<string, string>} */
  const query = {};
  // A page may end early, so the way back is remembered rather than reckoned.
  let offsets = [0];

  /** @returns {Promise<Child>} */
  async function read() {
    const offset = offsets[offsets.length - 1];
    const { items } = await load({ ...query, limit: PAGE + 1, offset });
    if (!items.length && offset) {
      // Unless a later reading has moved on meanwhile.
      if (offsets.at(-1) === offset) offsets.pop();
      return read();
    }
    if (!items.length) {
      const isNarrowed = Object.values(query).some(Boolean);
      return empty(
        isNarrowed ? { icon: "search", title: "Nothing matches", text: "Try other words or filters." } : nothing,
      );
    }
    const rows = items.slice(0, PAGE);
    const isCutShort = items.length <= PAGE && JSON.stringify(items).length > 500_000;
    const hasNext = items.length > PAGE || isCutShort;
    const turn = (/** @type {number[]} */ to) => () => {
      offsets = to;
      return content.reload();
    };
    const pager = h(
      "div",
      { class: "row pager" },
      h("span", { class: "muted" }, `${offset + 1}–${offset + rows.length}`),
      button("Previous", turn(offsets.slice(0, -1)), { disabled: !offset }),
      button("Next", turn([...offsets, offset + rows.length]), { disabled: !hasNext }),
    );
    return [table(columns, rows), (hasNext || offset > 0) && pager];
  }

  /**
   * @param {string} name
   * @param {string} value
   */
  function narrow(name, value) {
    query[name] = value.trim();
    offsets = [0];
    content.reload();
  }

  const content = loaded(read);
  const box = h("input", { type: "search", class: "grow", placeholder: search, "aria-label": search });
  box.addEventListener(
    "input",
    debounced(200, () => narrow("q", box.value)),
  );
  const pickers = filters.map(({ name, all, options }) => {
    const { element, read } = KINDS.select("", [{ value: "", label: all }, ...options]);
    element.ariaLabel = all;
    element.addEventListener("input", () => narrow(name, read()));
    return element;
  });
  const bar = (search || pickers.length > 0) && h("div", { class: "row toolbar" }, search && box, pickers);
  return Object.assign(h("div", { class: "stack" }, bar, content), { reload: content.reload });
}
