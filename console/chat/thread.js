/** Keeps one conversation's screen in step with the server, through lost connections too. */
/** @import { Frame } from "../parts/socket.js" */
/** @import { Reply } from "./reply.js" */
import { ApiError, call } from "../app/api.js";
import { socket } from "../app/connection.js";
import { report } from "../parts/toast.js";
import { Transcript } from "./transcript.js";

// A detached turn goes on when the socket drops, and is followed again from its start.
export const FOLLOWING = { blocks: true, detach: true };

/** @typedef {{resolve: (value?: unknown) => void, reject: (error: Error) => void, text?: string, known: Set<string>}} Sending */

/** Dispatches `change` when `isRunning` or the messages do. */
export class Thread extends EventTarget {
  isRunning = false;
  model = "";
  transcript = new Transcript({
    regenerate: () => this.#start("conversation.regenerate", {}),
    resend: (text, replaces) => this.#start("text.message", { text, replaces }),
  });
  /** @type {string | null} The frame whose answers are shown. Those of an earlier subscription may still come. */
  #followed = null;
  /** @type {Reply | undefined} */
  #reply;
  /** @type {Sending | undefined} */
  #sending;
  /** @type {ApiError | undefined} */
  #failure;

  /**
   * @param {string | undefined} id None until the first message.
   * @param {AbortSignal} signal
   */
  constructor(id, signal) {
    super();
    this.id = id;
    socket.listen((frame) => this.#hear(frame), signal);
    // An agent may have spoken by itself, or another tab.
    addEventListener("focus", () => this.isRunning || this.follow(), { signal });
  }

  async ensure() {
    if (!this.id) {
      this.id = (await call("POST /api/conversations", { body: {} })).conversation.id;
      this.dispatchEvent(new Event("created"));
    }
    return this.id;
  }

  /**
   * Settles once the server has stored it, or has not.
   * @param {string} text
   */
  async send(text) {
    this.transcript.addPending(text);
    this.#set(true);
    try {
      await this.ensure();
      await this.#start("text.message", { text });
    } catch (error) {
      this.transcript.dropPending();
      this.#set(false);
      this.follow();
      throw error;
    }
  }

  async stop() {
    if (this.id) await call("POST /api/conversations/{id}/cancel", { id: this.id, body: {} });
  }

  /** @param {string | null} [frameId] One that will start a turn by itself, as a recording does. */
  follow(frameId) {
    if (this.id) this.#followed = frameId ?? socket.send("conversation.subscribe", { blocks: true }, this.id);
  }

  async sync() {
    if (this.id && (await this.transcript.sync(this.id, () => this.isRunning))) this.#set(this.isRunning);
  }

  /**
   * @param {string} type
   * @param {{text?: string, replaces?: string}} payload
   */
  #start(type, payload) {
    const sent = socket.send(type, { ...payload, ...FOLLOWING, model: this.model || null }, this.id);
    if (!sent) throw new Error("There is no connection, so nothing was sent.");
    this.#followed = sent;
    const known = new Set(this.transcript.messages.map(({ id }) => id));
    return new Promise((resolve, reject) => {
      this.#sending = { resolve, reject, text: payload.text, known };
    });
  }

  /** @param {Frame} frame */
  #hear(frame) {
    const { type, payload, replyTo } = frame;
    if (type === "open") this.#resume().catch(report);
    if (replyTo !== this.#followed || frame.conversationId !== this.id) return;
    if (type === "assistant.thinking") {
      this.#answered()?.resolve();
      this.#reply = this.transcript.beginReply(payload.messageId);
      this.#set(true);
      this.sync().catch(report);
    } else if (type === "conversation.state") {
      this.#answered()?.resolve();
      this.isRunning = false;
      this.#settle().catch(report);
    } else if (type === "error" && !payload.messageId && !payload.source) {
      (this.#answered()?.reject ?? report)(new ApiError(payload));
    } else if (type === "error" && payload.messageId) {
      this.#failure = new ApiError(payload);
    } else this.#reply?.hear(frame);
  }

  async #settle() {
    const failure = this.#failure;
    this.#failure = undefined;
    await this.sync();
    // When a regeneration fails the earlier reply is back, and no message carries the cause.
    if (failure && !this.transcript.messages.at(-1)?.error) throw failure;
  }

  #answered() {
    const sending = this.#sending;
    this.#sending = undefined;
    return sending;
  }

  /** A message whose answer was lost with the connection may or may not have arrived. The history tells. */
  async #resume() {
    const sending = this.#answered();
    try {
      if (sending) await this.sync();
    } finally {
      const isNew = (/** @type {{id: string, content: string}} */ each) =>
        each.content === sending?.text && !sending.known.has(each.id);
      if (sending?.text === undefined || this.transcript.messages.some(isNew)) sending?.resolve();
      else sending.reject(new Error("The connection was lost before your message arrived. Send it again."));
      this.follow();
    }
  }

  /** @param {boolean} isRunning */
  #set(isRunning) {
    this.isRunning = isRunning;
    this.transcript.element.classList.toggle("running", isRunning);
    this.dispatchEvent(new Event("change"));
  }
}
