/** The panel of one node. */
/** @import { Field } from "../parts/fields.js" */
/** @import { Schemas } from "../types/api" */
/** @import { Canvas } from "./canvas.js" */
/** @import { Draft } from "./draft.js" */
/** @import { GraphNode } from "./graph.js" */
/** @import { View } from "./panel.js" */
import { formDialog } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { button } from "../parts/page.js";
import { configFields, toolGuide, variables } from "./controls.js";
import { add, changeId, connect, disconnect, edgeOf, nodeOf, reach, remove, titleOf } from "./graph.js";
import { stepView } from "./runs.js";
import { branchName } from "./shapes.js";

/** @typedef {{label: string, config?: Record<string, unknown>, next?: Record<string, string>}} Values */

/**
 * @param {Canvas} canvas
 * @param {GraphNode} node
 * @param {Schemas["ToolView"][]} tools
 * @param {AbortSignal} signal
 * @returns {View}
 */
export function inspector({ draft, checks, watch }, node, tools, signal) {
  const { meta, graph } = draft;
  const { id } = node;
  const type = meta.types[node.type];
  const earlier = reach(graph, id, true);
  const exits = type.branches.map((branch) => ({ from: id, branch }));
  const targets = graph.nodes
    .filter((each) => each.type !== "input" && !earlier.has(each.id))
    .map((each) => ({ value: each.id, label: `${titleOf(meta, each)} (${each.id})` }));
  /** @type {Field[]} */
  const onward = exits.map(({ branch }, at) => ({
    name: `next.${at}`,
    label: branch ? `Next step: ${branchName(type.branches, branch)}` : "Next step",
    kind: "select",
    options: [{ value: "", label: "None" }, ...targets],
  }));

  /** @param {Values} values */
  function change({ label, config = {}, next = {} }) {
    const filled = Object.fromEntries(Object.entries(config).filter(([, value]) => value !== ""));
    draft.edit(
      (graph) => {
        Object.assign(nodeOf(graph, id) ?? {}, { label, config: filled });
        for (const [at, exit] of exits.entries()) {
          if (!next[at]) disconnect(graph, exit);
          else if (next[at] !== edgeOf(graph, exit)?.to) connect(graph, exit, next[at]);
        }
      },
      { key: document.activeElement?.id, isTyped: true },
    );
    explain();
  }

  const fields = form({
    fields: [
      ...configFields(type, tools),
      ...onward,
      { name: "label", attributes: { placeholder: type.title, maxlength: 120 } },
    ],
    values: { ...node, next: exits.map((exit) => edgeOf(graph, exit)?.to) },
    change,
  });
  const guide = h("div", { class: "guide stack tight" });
  function explain() {
    const tool = node.type === "tool" && tools.find((each) => each.name === nodeOf(draft.graph, id)?.config.name);
    fill(guide, tool && toolGuide(tool));
  }
  const isInLoop = graph.edges.some((edge) => edge.branch === "body" && reach(graph, edge.to).has(id));
  const outputs = [...earlier].filter((each) => each !== id && nodeOf(graph, each)?.type !== "input");
  const chips = variables(fields, ["input", "prev", ...(isInLoop ? ["item", "index"] : []), ...outputs]);
  fields.children[Object.keys(type.config).length].before(
    fill(h("div", { class: "wide stack" }), chips, chips && guide),
  );

  const blame = () => fields.showFaults(checks.of(id));
  checks.addEventListener("change", blame, { signal });
  blame();
  explain();
  const step = watch.steps.findLast((each) => each.nodeId === id);
  const content = [
    h("p", { class: "muted" }, type.description),
    h("fieldset", { disabled: !draft.isOwn }, fields),
    draft.isOwn && actions(draft, id),
    step && h("div", { class: "stack tight" }, h("h3", null, "In this run"), stepView(draft, step, true)),
  ];
  return { title: `${type.title} · ${id}`, content };
}

/** @type {(draft: Draft, id: string) => HTMLElement} */
function actions(draft, id) {
  const { meta } = draft;
  /** @param {{id: string}} values */
  function submit(values) {
    draft.edit((graph) => changeId(graph, meta, id, values.id.trim()), { isTyped: true });
    draft.select(values.id.trim());
  }
  const about = "Other steps use this one's output by its id. Their templates are changed to match.";
  const fields = [{ name: "id", required: true }];
  const rename = () => formDialog({ title: "Change the id", about, fields, values: { id }, submit, action: "Change" });
  function copy() {
    const node = nodeOf(draft.graph, id);
    if (!node) return;
    const { type, position, label, config } = node;
    draft.select(draft.edit((graph) => Object.assign(add(graph, meta, type, position), { label, config })).id);
  }
  return h(
    "div",
    { class: "row" },
    button("Change id", rename),
    button("Copy step", copy),
    button("Remove", () => draft.edit((graph) => remove(graph, id)), { kind: "danger" }),
  );
}
