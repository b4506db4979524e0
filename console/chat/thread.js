/** Keeps one conversation's screen in step with the server, through lost connections too. */
/** @import { Frame } from "../parts/socket.js" */
/** @import { Reply } from "./reply.js" */
import { ApiError, call } from "../app/api.js";
import { socket } from "../app/connection.js";
import { report } from "../parts/toast.js";
import { Transcript } from "./transcript.js";

// A detached turn goes on when the socket drops, and is followed again from its start.
export const FOLLOWING = { blocks: true, detach: true };
// API Gateway closes a socket on a frame of more than 32 KB, and a page cannot split one.
const FRAME_BYTES = 30_000;

/**
 * A frame that asks for a turn, and has no answer yet.
 * @typedef {object} Sending
 * @property {string} frameId
 * @property {(value?: unknown) => void} resolve
 * @property {(error: Error) => void} reject
 * @property {() => boolean} hasArrived Whether the history shows it.
 */

/** Dispatches `change` when `isRunning` or the messages do, `asked` when a turn is, and `created` when it gets an id. */
export class Thread extends EventTarget {
  isRunning = false;
  model = "";
  transcript = new Transcript({
    regenerate: () => this.#start("conversation.regenerate", {}),
    resend: (text, replaces) => this.#start("text.message", { text, replaces }),
  });
  #isAsking = false;
  /** @type {string | null | undefined} The frame whose answers are shown. Those of an earlier subscription may still come. */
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
    await this.#start("text.message", { text });
  }

  async stop() {
    if (this.id) await call("POST /api/conversations/{id}/cancel", { id: this.id, body: {} });
  }

  follow() {
    if (this.id) this.#followed = socket.send("conversation.subscribe", { blocks: true }, this.id);
  }

  async sync() {
    if (!this.id) return;
    await this.transcript.sync(this.id, () => this.isRunning);
    this.#set(this.isRunning);
  }

  /**
   * @param {string} type
   * @param {{text?: string, replaces?: string}} payload
   */
  async #start(type, payload) {
    if (this.isRunning) throw new Error("A reply is still being written. Wait for it, or stop it.");
    this.#set(true);
    this.dispatchEvent(new Event("asked"));
    this.#isAsking = true;
    try {
      await socket.opened();
      await this.ensure();
      const isLong = new Blob([JSON.stringify(payload)]).size > FRAME_BYTES;
      await (isLong ? this.#post(payload) : this.#ask(type, payload));
    } catch (error) {
      this.transcript.dropPending();
      this.#set(false);
      this.follow();
      throw error;
    } finally {
      this.#isAsking = false;
    }
  }

  /**
   * @param {string} type
   * @param {{text?: string, replaces?: string}} payload
   */
  #ask(type, payload) {
    const frameId = socket.send(type, { ...payload, ...FOLLOWING, model: this.model || null }, this.id);
    if (!frameId) throw new Error("There is no connection, so nothing was sent.");
    this.#followed = frameId;
    const known = new Set(this.transcript.messages.map(({ id }) => id));
    const hasArrived = () =>
      payload.text === undefined ||
      this.transcript.messages.some(({ id, content }) => content === payload.text && !known.has(id));
    return new Promise((resolve, reject) => {
      this.#sending = { frameId, resolve, reject, hasArrived };
    });
  }

  /** @param {{text?: string, replaces?: string}} payload */
  async #post({ text = "", replaces }) {
    const body = { text, replaces, model: this.model || null };
    await call("POST /api/conversations/{id}/messages", { id: this.id ?? "new", body });
    this.follow();
    await this.sync().catch(report);
  }

  /** @param {Frame} frame */
  #hear(frame) {
    const { type, payload, replyTo } = frame;
    if (type === "open") this.#resume().catch(report);
    if (!this.id || frame.conversationId !== this.id) return;
    const isRefusal = type === "error" && !payload.messageId && !payload.source;
    if (this.#sending && replyTo === this.#sending.frameId) {
      if (isRefusal) return this.#answered()?.reject(new ApiError(payload));
      this.#answered()?.resolve();
    }
    // Frames may be handled out of order, so it is the server that says which subscription stands.
    if (type === "assistant.thinking") this.#followed = replyTo;
    if (replyTo !== this.#followed) return;
    if (type === "assistant.thinking") this.#begin(payload.messageId).catch(report);
    else if (type === "conversation.state") this.#settle().catch(report);
    else if (isRefusal) report(new ApiError(payload));
    else if (type === "error" && payload.messageId) this.#failure = new ApiError(payload);
    else this.#reply?.hear(frame);
  }

  /** @param {string} replyId */
  async #begin(replyId) {
    this.#reply = this.transcript.beginReply(replyId);
    this.#set(true);
    await this.#catchUp();
  }

  /** A request that is made during the reading waits for an answer of its own, which may be a refusal. */
  async #catchUp() {
    const sending = this.#sending;
    try {
      await this.sync();
    } finally {
      if (sending === this.#sending && sending?.hasArrived()) this.#answered()?.resolve();
    }
  }

  async #settle() {
    const failure = this.#failure;
    this.#failure = undefined;
    this.isRunning = false;
    try {
      await this.#catchUp();
    } finally {
      this.#set(this.isRunning);
    }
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
    // A request that was waiting for this connection will follow its own turn.
    if (!sending) return this.#isAsking || this.follow();
    try {
      await this.sync();
    } finally {
      if (sending.hasArrived()) sending.resolve();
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
