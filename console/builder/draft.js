/** @import { Schemas } from "../types/api" */
/** @import { Graph, Meta } from "./graph.js" */
import { call } from "../app/api.js";
import { rename } from "../app/router.js";
import { session } from "../app/session.js";
import { confirm } from "../parts/dialog.js";
import { arrange, definitionOf, nodeOf, starter } from "./graph.js";

const UNDOABLE = 200;
const PAUSE_MS = 1500;

/**
 * The workflow being edited, with its history. `change` tells of any edit, and `replace` also of one that an open form
 * did not make itself, and so does not show yet. `select` and `save` are the other events.
 */
export class Draft extends EventTarget {
  /** @type {Graph[]} */
  past = [];
  /** @type {Graph[]} */
  future = [];
  /** @type {string | null} */
  #selected = null;
  #last = { key: "", at: 0 };
  #saved;
  /** Offered again at the next run. */
  lastInput = "";

  /**
   * @param {Meta} meta
   * @param {Schemas["Workflow"]} [stored]
   */
  constructor(meta, stored) {
    super();
    this.meta = meta;
    this.stored = stored;
    this.isOwn = !stored || stored.userId === session.userId;
    this.graph = stored ? definitionOf(stored) : starter();
    // One that was written by hand may have no positions.
    if (this.graph.nodes.every(({ position }) => !position.x && !position.y)) arrange(this.graph);
    this.#saved = JSON.stringify(this.graph);
    if (!stored) this.#selected = this.graph.nodes[0].id;
  }

  get isUnsaved() {
    return JSON.stringify(this.graph) !== this.#saved;
  }

  get selected() {
    return nodeOf(this.graph, this.#selected);
  }

  /** @param {string | null} id */
  select(id) {
    if (id === this.#selected) return;
    this.#selected = id;
    this.#tell("select");
  }

  /**
   * A change that throws leaves all as it was. Changes in a row with the same `key` are undone as one.
   * @template T
   * @param {(graph: Graph) => T} change
   * @param {{key?: string, isTyped?: boolean}} [options]
   */
  edit(change, { key = "", isTyped = false } = {}) {
    const graph = structuredClone(this.graph);
    const result = change(graph);
    if (!this.isOwn || JSON.stringify(graph) === JSON.stringify(this.graph)) return result;
    const goesOn = key && key === this.#last.key && Date.now() - this.#last.at < PAUSE_MS;
    if (!goesOn) this.past = [...this.past.slice(1 - UNDOABLE), this.graph];
    this.#last = { key, at: Date.now() };
    this.future = [];
    this.graph = graph;
    this.#tell("change");
    if (!isTyped) this.#tell("replace");
    return result;
  }

  undo = () => this.#travel(this.past, this.future);
  redo = () => this.#travel(this.future, this.past);

  /** Gives whether it is saved now. */
  async save() {
    const { graph: body, stored } = this;
    if (stored && !(await mayReplace(stored))) return false;
    const { workflow } = await (stored
      ? call("PUT /api/workflows/{id}", { id: stored.id, body })
      : call("POST /api/workflows", { body }));
    if (!stored && location.hash.endsWith("/workflows/new")) rename("workflows", workflow.id);
    this.stored = workflow;
    this.#saved = JSON.stringify(body);
    this.#tell("save");
    return true;
  }

  /**
   * @param {Graph[]} from
   * @param {Graph[]} to
   */
  #travel(from, to) {
    const graph = from.pop();
    if (!graph) return;
    to.push(this.graph);
    this.graph = graph;
    this.#last.key = "";
    this.#tell("change");
    this.#tell("replace");
  }

  /** @param {string} name */
  #tell(name) {
    this.dispatchEvent(new Event(name));
  }
}

/** @param {Schemas["Workflow"]} known */
async function mayReplace(known) {
  const { workflow } = await call("GET /api/workflows/{id}", { id: known.id });
  if (JSON.stringify(definitionOf(workflow)) === JSON.stringify(definitionOf(known))) return true;
  const text = "It was changed elsewhere since you opened it. Saving replaces those changes with yours.";
  return confirm({ title: "Replace the newer version?", text, action: "Replace" });
}
