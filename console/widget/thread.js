/** Keeps the panel in step with the visitor's thread, through lost connections and changes of person. */
/** @import { Frame } from "../parts/socket.js" */
/** @import { Pass } from "./passes.js" */
/** @import { Page, Transcript } from "./transcript.js" */
import { Line } from "./line.js";

const QUIET_FAILURES = 3;

/**
 * @typedef {object} View
 * @property {Transcript} transcript
 * @property {(about: {agentName: string, maxText: number}) => void} describe
 * @property {(state: "connecting" | "failing" | "ready" | "unavailable") => void} connection
 * @property {(isBusy: boolean) => void} busy
 * @property {(isVeiled: boolean) => void} veil
 * @property {(text: string, why: string) => void} giveBack
 * @property {() => void} dropDraft
 */

export class Thread {
  /** @type {Pass | undefined} */
  #pass;
  /** @type {{text: string, frameId: string | null, known: Set<string>} | undefined} A message with no answer yet. */
  #sending;
  #isRunning = false;
  #isStopping = false;
  /** @type {{latest?: string | null, older?: string | null}} Answers may overtake each other. */
  #asked = {};

  /**
   * @param {import("./launcher.js").Setting} setting
   * @param {View} view
   */
  constructor(setting, view) {
    this.view = view;
    this.tabs = setting.tabs;
    this.line = new Line(setting, {
      identified: (pass) => this.#identified(pass),
      hear: (frame) => this.#hear(frame),
      lost: (failures) => view.connection(failures > QUIET_FAILURES ? "failing" : "connecting"),
      gaveUp: (isRefused) => this.#gaveUp(isRefused),
    });
  }

  resume() {
    this.pause();
    this.view.connection("connecting");
    this.line.start();
  }

  /** A reply goes on meanwhile. A known person may sign out, so nothing of theirs shows until the site names them again. */
  pause() {
    this.line.stop();
    this.view.veil(Boolean(this.#pass?.isKnown));
  }

  /** @param {string} text It waits for the connection, if there is none. */
  say(text) {
    this.#sending = { text, frameId: null, known: new Set() };
    this.view.transcript.showPending(text);
    this.view.busy(true);
    if (this.line.isStarted) this.#transmit();
    else this.resume();
  }

  stop() {
    if (this.#sending && !this.#sending.frameId) this.#giveBack("");
    // Sent before the turn has begun, it could overtake the message.
    else this.#isStopping = Boolean(this.#sending) || !this.line.send("conversation.cancel");
  }

  follow() {
    this.line.send("conversation.subscribe", { blocks: true });
  }

  /** @param {string} cursor */
  older(cursor) {
    this.#asked.older = this.line.send("channel.history", { cursor });
  }

  #transmit() {
    if (!this.#sending) return;
    this.#sending.known = new Set(this.view.transcript.ids);
    this.#sending.frameId = this.line.send("text.message", { text: this.#sending.text, blocks: true, detach: true });
  }

  /** @param {Pass} pass */
  #identified(pass) {
    const before = this.#pass;
    this.#pass = pass;
    if (before && before.person !== pass.person) {
      if (before.isKnown) {
        this.#sending = undefined;
        this.view.dropDraft();
      }
      this.#isRunning = this.#isStopping = false;
      this.view.transcript.clear();
      this.view.busy(Boolean(this.#sending));
    }
    // Not from one stranger to the next: with a site that ignores `renew`, two tabs would set each other off for ever.
    if (before?.person !== pass.person && (pass.isKnown || before?.isKnown)) this.tabs.postMessage("person");
    this.view.veil(false);
  }

  /** @param {Frame} frame */
  #hear({ type, payload, replyTo }) {
    const isAnswer = replyTo !== undefined && replyTo === this.#sending?.frameId;
    if (type === "channel.opened") this.#opened(payload);
    else if (type === "channel.history" && replyTo === this.#asked.latest) this.#show(payload);
    else if (type === "channel.history" && replyTo === this.#asked.older) this.view.transcript.showOlder(payload);
    else if (type === "assistant.blocks") this.view.transcript.stream(payload);
    else if (type === "error" && isAnswer && !payload.messageId) this.#refused(payload);
    else if (type === "assistant.thinking" || type === "conversation.state") {
      if (isAnswer) {
        this.#sending = undefined;
        this.tabs.postMessage("spoke");
      }
      this.#isRunning = type === "assistant.thinking";
      if (this.#isRunning) this.#begin(payload.messageId);
      else if (!this.#sending) this.#isStopping = false;
      this.#asked.latest = this.line.send("channel.history");
    }
  }

  /** @param {string} messageId */
  #begin(messageId) {
    this.view.transcript.beginReply(messageId);
    this.view.busy(true);
    if (this.#isStopping) this.stop();
  }

  /** @param {Page & {agentName: string, maxText: number}} opened */
  #opened(opened) {
    this.view.describe(opened);
    this.view.connection("ready");
    const sending = this.#sending;
    if (sending?.frameId) {
      // Its answer was lost with the connection, so the history tells whether it arrived.
      const hasArrived = opened.messages.some(({ id, content }) => content === sending.text && !sending.known.has(id));
      if (hasArrived) this.#sending = undefined;
      else this.#giveBack("The connection was lost before your message arrived. Send it again.");
    }
    // A merge may have been undone meanwhile, and its messages may be in the older pages that are shown.
    this.#show(opened, !this.#pass?.isKnown);
    if (this.#sending) this.#transmit();
    else this.follow();
  }

  /** @param {Page} page */
  #show(page, keepsOlder = true) {
    const { transcript } = this.view;
    transcript.showLatest(page, keepsOlder);
    if (!this.#sending) transcript.showPending(null);
    if (!this.#isRunning) transcript.endReply();
    this.view.busy(this.#isRunning || Boolean(this.#sending));
  }

  /** @param {{code: string, message: string}} error */
  #refused({ code, message }) {
    // The line is about to renew its token, and the message then goes again.
    if (code === "unauthorized" && this.#sending) this.#sending.frameId = null;
    else {
      this.#giveBack(code === "conflict" ? "A reply is still being written. Send this when it has ended." : message);
      this.follow();
    }
  }

  /** @param {boolean} isRefused */
  #gaveUp(isRefused) {
    if (isRefused) this.pause();
    this.#isRunning = false;
    this.#giveBack("");
    this.view.connection("unavailable");
  }

  /** @param {string} why */
  #giveBack(why) {
    if (this.#sending) this.view.giveBack(this.#sending.text, why);
    this.#sending = undefined;
    this.#isStopping = false;
    this.view.transcript.showPending(null);
    this.view.busy(this.#isRunning);
  }
}
