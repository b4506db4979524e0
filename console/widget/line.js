/** A visitor's connection. Each attempt asks the site who they are, so starting again also renews the token. */
/** @import { Frame } from "../parts/socket.js" */
/** @import { Pass } from "./passes.js" */
import { Socket } from "../parts/socket.js";
import { Passes, Refused } from "./passes.js";

const RENEW_AT = 0.7;
// About half a minute. A channel that is off must not have every visitor's page asking for tokens for ever.
const ATTEMPTS = 10;

/**
 * @typedef {object} Owner
 * @property {(pass: Pass) => void} identified
 * @property {(frame: Frame) => void} hear
 * @property {(failures: number) => void} lost
 * @property {(isRefused: boolean) => void} gaveUp `isRefused` if the site would give no token.
 */

export class Line {
  /** @type {Socket | undefined} */
  #socket;
  #isReady = false;
  #renewal = 0;

  /**
   * @param {import("./launcher.js").Setting} setting
   * @param {Owner} owner
   */
  constructor(setting, owner) {
    this.passes = new Passes(setting);
    this.url = setting.socketUrl;
    this.owner = owner;
  }

  get isStarted() {
    return this.#socket !== undefined;
  }

  start() {
    this.stop();
    /** @type {Pass} */
    let pass;
    /** @type {string | null} */
    let opening = null;
    let failures = 0;
    const socket = new Socket(async () => {
      pass = await this.passes.obtain().catch((error) => {
        if (error instanceof Refused && socket === this.#socket) {
          console.error(`Fiko's widget: ${error.message}`);
          this.#giveUp(true);
        }
        throw error;
      });
      if (socket === this.#socket) this.owner.identified(pass);
      const url = new URL(this.url);
      url.searchParams.set("token", pass.token);
      return url.href;
    });
    socket.listen((frame) => {
      const { type, payload, replyTo } = frame;
      if (type === "open") {
        opening = socket.send("channel.open", { previous: pass.previous });
        return;
      }
      if (type === "error" && replyTo === opening) return this.#giveUp(false);
      if (type === "close") {
        this.#isReady = false;
        clearTimeout(this.#renewal);
        return ++failures === ATTEMPTS ? this.#giveUp(false) : this.owner.lost(failures);
      }
      if (type === "channel.opened") {
        failures = 0;
        this.#isReady = true;
        this.passes.presented(pass);
        this.#renewal = setTimeout(() => this.start(), pass.lifeMs * RENEW_AT);
      }
      this.owner.hear(frame);
      // Timers stand still while a computer sleeps.
      if (type === "error" && payload.code === "unauthorized") this.start();
    });
    this.#socket = socket;
    socket.start();
  }

  stop() {
    clearTimeout(this.#renewal);
    this.#socket?.stop();
    this.#socket = undefined;
    this.#isReady = false;
  }

  /**
   * Gives the frame's id, or null if the thread is not open.
   * @param {string} type
   * @param {object} [payload]
   */
  send(type, payload) {
    return (this.#isReady && this.#socket?.send(type, payload)) || null;
  }

  /** @param {boolean} isRefused */
  #giveUp(isRefused) {
    this.stop();
    this.owner.gaveUp(isRefused);
  }
}
