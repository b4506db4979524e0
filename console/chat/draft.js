/** What was typed for a conversation, kept in the tab until the server has it. */
/** @import { Thread } from "./thread.js" */
import { session } from "../app/session.js";

export class Draft {
  /** False while it is more than the browser will store. */
  isKept = true;
  #thread;
  #key;

  /** @param {Thread} thread */
  constructor(thread) {
    this.#thread = thread;
    this.#key = this.#currentKey();
  }

  /** A message that was on its way when the screen was left comes back only if it did not arrive. */
  read() {
    const { typed = "", sent = "" } = JSON.parse(sessionStorage.getItem(this.#key) ?? "{}");
    const last = this.#thread.transcript.messages.filter(({ role }) => role === "user").at(-1);
    return [sent !== last?.content && sent, typed].filter(Boolean).join("\n");
  }

  /**
   * @param {string} typed
   * @param {string} sent On its way to the server.
   */
  write(typed, sent) {
    sessionStorage.removeItem(this.#key);
    this.#key = this.#currentKey();
    try {
      if (typed || sent) sessionStorage.setItem(this.#key, JSON.stringify({ typed, sent }));
      this.isKept = true;
    } catch {
      this.isKept = false;
    }
  }

  #currentKey() {
    return `fiko.draft ${session.userId} ${session.team?.id} ${this.#thread.id}`;
  }
}
