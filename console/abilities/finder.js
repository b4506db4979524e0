/** @import { Child } from "../parts/dom.js" */
/** @import { Field } from "../parts/fields.js" */
import { dialog } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { badge, button } from "../parts/page.js";

/** @typedef {{score: number, title: Child, text?: string}} Hit */

/**
 * Opens the ranked search that a message goes through.
 * @param {object} options
 * @param {Child} options.about
 * @param {(body: {query: string, limit: number}) => Promise<Hit[]>} options.search Also given the `fields`.
 * @param {Field[]} [options.fields]
 */
export function finderButton({ about, search, fields = [] }) {
  function open() {
    const results = h("div", { "aria-live": "polite" });
    /** @param {{query: string}} values */
    async function submit(values) {
      fill(results);
      const hits = await search({ ...values, limit: 10 });
      fill(results, hits.length ? h("ul", { class: "entries" }, hits.map(entry)) : h("p", null, "Nothing matches."));
    }
    const query = { name: "query", label: "Question", required: true };
    const asking = form({ fields: [query, ...fields], submit, action: "Search", isFleeting: true });
    dialog({ title: "Try a search", isWide: true }, h("p", { class: "muted" }, about), asking, results);
  }
  return button("Try a search", open, { icon: "search" });
}

/** @param {Hit} hit */
function entry({ score, title, text }) {
  const head = h("div", { class: "row headline" }, badge(`Score ${score.toFixed(2)}`, "info"), title);
  return h("li", null, head, text && h("p", { class: "muted written" }, text));
}
