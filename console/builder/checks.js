/** @import { Draft } from "./draft.js" */
import { call } from "../app/api.js";
import { socket } from "../app/connection.js";
import { debounced } from "../parts/dom.js";

/** @typedef {{nodeId?: string, field: string, message: string, blocksSaving: boolean}} Problem */

/** The server's verdict on the draft, kept up to date. It tells of each as `change`. */
export class Checks extends EventTarget {
  /** @type {Problem[] | undefined} Undefined until the first verdict. */
  problems;
  #asked = "";

  /**
   * @param {Draft} draft
   * @param {AbortSignal} signal
   */
  constructor(draft, signal) {
    super();
    this.draft = draft;
    // A check that fails is made again at the next change or connection, and saving reports what is wrong.
    const recheck = () => signal.aborted || this.#gist() === this.#asked || this.now().catch(() => {});
    draft.addEventListener("change", debounced(250, recheck));
    socket.listen(({ type }) => type === "open" && recheck(), signal);
    recheck();
  }

  /** @param {string | undefined} nodeId */
  of(nodeId) {
    return (this.problems ?? []).filter((problem) => problem.nodeId === nodeId);
  }

  async now() {
    const { graph } = this.draft;
    const gist = this.#gist();
    const verdict = await call("POST /api/workflows/validate", { body: graph });
    if (gist !== this.#gist()) return verdict;
    this.#asked = gist;
    this.problems = [...verdict.errors, ...verdict.runErrors].map(({ field, message }, at) => {
      const [, place, within] = field.match(/^nodes\[(\d+)\]\.?(.*)/) ?? [];
      const nodeId = graph.nodes[Number(place)]?.id;
      const named = within ?? (/^(nodes|edges)/.test(field) ? "" : field);
      return { nodeId, field: named, message, blocksSaving: at < verdict.errors.length };
    });
    this.dispatchEvent(new Event("change"));
    return verdict;
  }

  /** Moving a node changes no verdict. */
  #gist() {
    const { graph } = this.draft;
    return JSON.stringify({ ...graph, nodes: graph.nodes.map((node) => ({ ...node, position: null })) });
  }
}

/** @type {(problems: Problem[]) => "bad" | "warn"} */
export const toneOf = (problems) => (problems.some((problem) => problem.blocksSaving) ? "bad" : "warn");
