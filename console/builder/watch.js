/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { socket } from "../app/connection.js";
import { report } from "../parts/toast.js";

/** @typedef {Schemas["OneExecution"]["execution"]} Run */

const RETRY_MS = 1000;

/** The run on show, followed until it ends. It tells of news as `change`. */
export class Watch extends EventTarget {
  /** @type {Run | null} */
  run = null;
  /** @type {Schemas["Step"][]} */
  steps = [];
  /** @type {string | null} */
  #request = null;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    super();
    socket.listen(({ type, payload, replyTo, conversationId }) => {
      if (this.run?.status !== "running") return;
      // A subscription ends with its socket, and a new one starts from the first step.
      if (type === "open") this.#subscribe();
      else if (type === "error" && !conversationId && (!replyTo || replyTo === this.#request)) {
        setTimeout(() => signal.aborted || this.#reread(), RETRY_MS);
      } else if (payload?.runId !== this.run.id) return;
      else if (type === "workflow.step") this.#take(payload.step);
      else if (type === "workflow.finished") this.#reread();
    }, signal);
  }

  /** @param {Run | null} run */
  show(run) {
    this.run = run;
    this.steps = run?.steps ?? [];
    this.#subscribe();
    this.dispatchEvent(new Event("change"));
  }

  /** @param {string} id */
  async open(id) {
    this.show((await call("GET /api/workflows/runs/{id}", { id })).execution);
  }

  #subscribe() {
    if (this.run?.status === "running") this.#request = socket.send("workflow.subscribe", { runId: this.run.id });
  }

  /** @param {Schemas["Step"]} step */
  #take(step) {
    const known = this.steps.find((each) => each.index === step.index);
    if (known && known.status !== "running") return;
    this.steps = [...this.steps.filter((each) => each !== known), step].sort((a, b) => a.index - b.index);
    this.dispatchEvent(new Event("change"));
  }

  /** Frames carry only the start of the output, and a loop's step is sent before it has its results. */
  #reread() {
    const id = this.run?.id;
    if (!id) return;
    const keep = (/** @type {{execution: Run}} */ { execution }) => this.run?.id === id && this.show(execution);
    call("GET /api/workflows/runs/{id}", { id }).then(keep, report);
  }
}
