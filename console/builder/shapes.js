/** How a node and an edge look. */
/** @import { IconName } from "../parts/icons.js" */
/** @import { Schemas } from "../types/api" */
/** @import { Problem } from "./checks.js" */
/** @import { GraphNode, Meta, Point } from "./graph.js" */
import { h } from "../parts/dom.js";
import { icon } from "../parts/icons.js";
import { toneOf } from "./checks.js";
import { NODE, titleOf } from "./graph.js";

/** @type {Record<string, IconName>} */
const ICONS = {
  input: "play",
  output: "leave",
  transform: "edit",
  condition: "workflow",
  loop: "retry",
  llm: "agent",
  tool: "tool",
  rag: "file",
  memory: "memory",
  skill: "skill",
};

/** @param {string} type */
export const iconOf = (type) => icon(ICONS[type] ?? "plug");

/** @type {(branches: string[], branch: string) => string} A lone branch needs no name. */
export const branchName = (branches, branch) => branch || (branches.length > 1 ? "then" : "");

/** @type {(branches: string[], branch: string) => number} The plain branch is on top, as it goes straight on. */
function portHeight(branches, branch) {
  const place = branches.toSorted((a, b) => Number(Boolean(a)) - Number(Boolean(b))).indexOf(branch);
  return (NODE.height * (place + 0.5)) / branches.length;
}

/** @type {(meta: Meta, node: GraphNode, branch: string) => Point} */
export const portOf = (meta, { type, position }, branch) => ({
  x: position.x + NODE.width,
  y: position.y + portHeight(meta.types[type].branches, branch),
});

/** @type {(node: GraphNode) => Point} */
export const entryOf = ({ position }) => ({ x: position.x, y: position.y + NODE.height / 2 });

/** @type {(from: Point, to: Point) => string} With an arrow's head. */
export function curve(from, to) {
  const bend = Math.min(160, Math.max(36, Math.abs(to.x - from.x) / 2));
  return `M${from.x} ${from.y}C${from.x + bend} ${from.y} ${to.x - bend} ${to.y} ${to.x - 2} ${to.y}m-7-5l7 5-7 5`;
}

/** @type {(meta: Meta, node: GraphNode | undefined, problem: Problem) => string} */
export function spell(meta, node, { field, message }) {
  const property = node && /** @type {{title?: string}} */ (meta.types[node.type].config[field.replace("config.", "")]);
  return field ? `${property?.title ?? field}: ${message}` : message.charAt(0).toUpperCase() + message.slice(1);
}

/**
 * @param {Meta} meta
 * @param {GraphNode} node
 * @param {{problems: Problem[], status?: Schemas["Step"]["status"], times: number, isOwn: boolean}} state
 */
export function nodeShape(meta, node, { problems, status, times, isOwn }) {
  const { branches, required } = meta.types[node.type];
  const title = titleOf(meta, node);
  const gist = node.config[required[0]] ?? node.config.template;
  const faults = problems.map((problem) => spell(meta, node, problem)).join("\n");
  const name = [`${title} (${node.id})`, status, faults].filter(Boolean).join(", ");
  const face = h(
    "button",
    { type: "button", class: "face", "aria-label": name, title: faults || false },
    h("span", { class: "row whole" }, iconOf(node.type), h("strong", { class: "clipped" }, title)),
    h("small", { class: "muted clipped" }, node.id, typeof gist === "string" && gist && ` · ${gist.slice(0, 60)}`),
  );
  const ports = branches.map((branch) => {
    const word = branchName(branches, branch);
    const label = `Connect ${node.id} ${word}`.trim();
    const attributes = { type: "button", class: "port", "data-branch": branch, "aria-label": label, disabled: !isOwn };
    const port = h("button", attributes, h("small", null, word));
    port.style.top = `${portHeight(branches, branch)}px`;
    return port;
  });
  const sign = status === "running" ? h("span", { class: "spinner" }) : icon(status === "ok" ? "check" : "close");
  const marks = h(
    "span",
    { class: "marks", "aria-hidden": "true" },
    faults && h("span", { class: toneOf(problems) }, "!"),
    status && h("span", { class: "outcome" }, sign, times > 1 && `×${times}`),
  );
  const state = { "data-status": status, "data-problem": faults ? toneOf(problems) : false };
  const element = h("div", { class: "node", "data-node": node.id, ...state }, face, ports, marks);
  Object.assign(element.style, { width: `${NODE.width}px`, height: `${NODE.height}px` });
  return element;
}
