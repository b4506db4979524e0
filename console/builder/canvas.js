/** @import { Checks } from "./checks.js" */
/** @import { Draft } from "./draft.js" */
/** @import { Edge, Exit, GraphNode, Point } from "./graph.js" */
/** @import { Watch } from "./watch.js" */
import { fill, h, svg } from "../parts/dom.js";
import { button } from "../parts/page.js";
import { report } from "../parts/toast.js";
import { connect, disconnect, edgeOf, nodeOf } from "./graph.js";
import { curve, entryOf, nodeShape, portOf } from "./shapes.js";
import { Viewport } from "./viewport.js";

/** Draws the draft, with its problems and the run on show. */
export class Canvas {
  /** @type {{id: string, position: Point} | null} A node on its way, which the draft learns of when it is dropped. */
  dragged = null;
  /** @type {(Exit & {tip?: Point}) | null} An edge that has no end yet. */
  loose = null;
  /** @type {Exit | null} The edge that was clicked. */
  picked = null;
  /** @type {Map<string, {look: string, element: HTMLElement}>} */
  #shapes = new Map();
  #wires = svg("svg", { class: "wires", "aria-hidden": "true" });
  #nodes = h("div");
  #hint = h("div", { class: "hint", role: "status" });
  #cut = button("Remove the connection", () => this.cut(this.picked), {
    icon: "close",
    isBare: true,
    "data-own": true,
  });

  /**
   * @param {Draft} draft
   * @param {Checks} checks
   * @param {Watch} watch
   */
  constructor(draft, checks, watch) {
    this.draft = draft;
    this.checks = checks;
    this.watch = watch;
    const world = h("div", { class: "world" }, this.#wires, this.#nodes, this.#cut);
    this.element = h(
      "div",
      { class: "canvas", tabindex: 0, role: "application", "aria-label": "Canvas" },
      world,
      this.#hint,
    );
    this.view = new Viewport(this.element, world);
    for (const source of [draft, checks, watch]) source.addEventListener("change", () => this.draw());
    draft.addEventListener("select", () => this.draw());
    this.draw();
  }

  /** @param {string} id */
  focus(id) {
    this.#shapes.get(id)?.element.querySelector("button")?.focus({ preventScroll: true });
  }

  /** @param {string | undefined} to Ends the loose edge there, or drops it. */
  attach(to) {
    const { loose } = this;
    this.loose = null;
    try {
      if (loose && to && nodeOf(this.draft.graph, loose.from)) this.draft.edit((graph) => connect(graph, loose, to));
    } catch (error) {
      report(error);
    }
    this.draw();
  }

  /** @param {Exit | null} exit */
  cut(exit) {
    this.picked = null;
    if (exit) this.draft.edit((graph) => disconnect(graph, exit));
  }

  draw() {
    const { graph } = this.draft;
    const hadFocus = this.element.contains(document.activeElement);
    const nodes = graph.nodes.map((node) => (node.id === this.dragged?.id ? { ...node, ...this.dragged } : node));
    const byId = new Map(nodes.map((node) => [node.id, node]));
    for (const [id, { element }] of this.#shapes) {
      if (byId.has(id)) continue;
      element.remove();
      this.#shapes.delete(id);
    }
    for (const node of nodes) this.#drawNode(node);
    this.#drawEdges(byId);
    fill(this.#hint, this.loose && !this.loose.tip && "Now choose the step that comes next. Escape cancels.");
    if (hadFocus && !this.element.contains(document.activeElement)) this.element.focus();
  }

  /** @param {GraphNode} node It is made anew only when it looks different, and then keeps the focus. */
  #drawNode(node) {
    const { meta, isOwn, selected } = this.draft;
    const steps = this.watch.steps.filter((step) => step.nodeId === node.id);
    const state = { problems: this.checks.of(node.id), status: steps.at(-1)?.status, times: steps.length, isOwn };
    const look = JSON.stringify([node.type, node.label, node.config, state]);
    let shape = this.#shapes.get(node.id);
    if (shape?.look !== look) {
      const element = nodeShape(meta, node, state);
      const focused = [...(shape?.element.children ?? [])].findIndex((each) => each.matches(":focus"));
      if (shape) shape.element.replaceWith(element);
      else this.#nodes.append(element);
      element.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
      shape = { look, element };
      this.#shapes.set(node.id, shape);
    }
    shape.element.style.translate = `${node.position.x}px ${node.position.y}px`;
    shape.element.ariaCurrent = node.id === selected?.id ? "true" : null;
  }

  /** @param {Map<string, GraphNode>} nodes */
  #drawEdges(nodes) {
    const { meta, graph } = this.draft;
    const [picked, taken] = [this.picked && edgeOf(graph, this.picked), this.#taken()];
    this.#cut.hidden = !picked;
    const wires = graph.edges.map((edge) => {
      const [source, target] = [nodes.get(edge.from), nodes.get(edge.to)];
      if (!source || !target) return null;
      const [from, to] = [portOf(meta, source, edge.branch), entryOf(target)];
      if (edge === picked) this.#cut.style.translate = `${(from.x + to.x) / 2}px ${(from.y + to.y) / 2}px`;
      const d = curve(from, to);
      const state = edge === picked ? "picked" : taken.has(edge) && "taken";
      const names = { "data-from": edge.from, "data-branch": edge.branch };
      return svg("g", { class: state, ...names }, svg("path", { d, class: "reach" }), svg("path", { d }));
    });
    const { loose } = this;
    const source = loose && nodes.get(loose.from);
    const tail = source && loose.tip && curve(portOf(meta, source, loose.branch), loose.tip);
    fill(this.#wires, wires, tail && svg("path", { class: "loose", d: tail }));
  }

  /** The edge into each step is from the latest earlier step that has one, which after a loop's body is the loop. */
  #taken() {
    /** @type {Set<Edge | undefined>} */
    const taken = new Set();
    /** @type {Map<string, number>} */
    const latest = new Map();
    for (const { nodeId, index } of this.watch.steps) {
      const into = this.draft.graph.edges.filter((edge) => edge.to === nodeId && latest.has(edge.from));
      taken.add(into.sort((a, b) => Number(latest.get(b.from)) - Number(latest.get(a.from)))[0]);
      latest.set(nodeId, index);
    }
    return taken;
  }
}
