/** Shows the nodes that the server parsed. Only the types named here become elements. */
/** @import { Child } from "./dom.js" */
import { h, outLink } from "./dom.js";

/** @typedef {{type: string, children?: (Block | string)[], [field: string]: any}} Block */
/** @typedef {(text: string) => Child} CodeExtra */

/** @type {Map<string, keyof HTMLElementTagNameMap>} */
const PLAIN = new Map([
  ["paragraph", "p"],
  ["quote", "blockquote"],
  ["item", "li"],
  ["rule", "hr"],
  ["emphasis", "em"],
  ["strong", "strong"],
  ["strike", "s"],
  ["code", "code"],
  ["break", "br"],
]);
const HEADINGS = /** @type {const} */ (["h2", "h3", "h4"]);

/**
 * @param {Block | string} node
 * @param {CodeExtra} [beside] What to put in a code block's corner.
 * @returns {Node}
 */
export function render(node, beside) {
  if (typeof node === "string") return document.createTextNode(node);
  const inside = (/** @type {Block | string} */ of) =>
    (typeof of === "string" ? [] : (of.children ?? [])).map((each) => render(each, beside));
  switch (node.type) {
    case "heading":
      return h(HEADINGS[Math.min(node.level, 3) - 1], null, inside(node));
    case "list":
      return h(node.start === undefined ? "ul" : "ol", { start: node.start }, inside(node));
    case "link":
      return outLink(node.href, inside(node));
    case "checkbox":
      return h("input", { type: "checkbox", checked: node.checked, disabled: true, "aria-label": "Done" });
    case "codeBlock": {
      const text = (node.children ?? []).join("");
      return h(
        "div",
        { class: "code", "data-language": node.language || false },
        h("pre", { tabindex: 0 }, text),
        beside?.(text),
      );
    }
    case "table": {
      const row = (/** @type {any} */ each) =>
        h(
          "tr",
          null,
          /** @type {Block[]} */ (each.children).map((cell, at) =>
            h(each.type === "head" ? "th" : "td", { "data-align": node.align[at] }, inside(cell)),
          ),
        );
      return h("div", { class: "grid", tabindex: 0 }, h("table", null, node.children?.map(row)));
    }
    case "omitted":
      return h(
        "p",
        { "data-omitted": true },
        h("em", null, "This part is too large to show until the reply is finished."),
      );
    default:
      return h(PLAIN.get(node.type) ?? "span", null, inside(node));
  }
}

/**
 * Applies an `assistant.blocks` event. Finished blocks are left alone, and so keep any selection.
 * @param {HTMLElement} element
 * @param {{from: number, blocks: Block[]}} update
 * @param {CodeExtra} [beside]
 */
export function patch(element, { from, blocks }, beside) {
  for (const stale of [...element.childNodes].slice(from)) stale.remove();
  for (const block of blocks) element.append(render(block, beside));
}
