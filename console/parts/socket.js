/** @typedef {{type: string, replyTo?: string, conversationId?: string, payload: any}} Frame */

// API Gateway closes a socket that is idle for ten minutes, and a dead one shows only when something is sent.
const PING_MS = 25_000;
const PATIENCE_MS = 5000;

/** A WebSocket that connects again by itself. Listeners hear every frame, and `open` and `close` as frames too. */
export class Socket {
  /** @type {WebSocket | undefined} */
  #raw;
  /** @type {Set<(frame: Frame) => void>} */
  #listeners = new Set();
  #sent = 0;
  #failures = 0;
  #isSilent = false;
  #isStopped = false;
  #pinging = 0;

  /** @param {() => Promise<string>} address Asked for at each attempt. */
  constructor(address) {
    this.address = address;
  }

  start() {
    this.#connect();
    this.#pinging = setInterval(() => this.#ping(), PING_MS);
  }

  /** For good, and its listeners hear no more. */
  stop() {
    this.#isStopped = true;
    this.#listeners.clear();
    clearInterval(this.#pinging);
    // Closing one that is still connecting would put a warning in the browser's console.
    if (this.isOpen) this.#raw?.close();
    else this.#raw?.addEventListener("open", () => this.#raw?.close());
  }

  get isOpen() {
    return this.#raw?.readyState === WebSocket.OPEN;
  }

  /** Waits a little for a connection, since a page that has just loaded has none yet. */
  async opened() {
    if (this.isOpen) return;
    const patience = AbortSignal.timeout(PATIENCE_MS);
    await new Promise((resolve, reject) => {
      this.listen(({ type }) => type === "open" && resolve(undefined), patience);
      patience.onabort = () => reject(new Error("There is no connection, so nothing was sent."));
    });
  }

  /**
   * @param {(frame: Frame) => void} listener
   * @param {AbortSignal} [signal] Ends the listening.
   */
  listen(listener, signal) {
    if (signal?.aborted) return;
    this.#listeners.add(listener);
    signal?.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  /**
   * Gives the id that its answers carry as `replyTo`, or null if there is no connection.
   * @param {string} type
   * @param {object} [payload]
   * @param {string} [conversationId]
   */
  send(type, payload = {}, conversationId = undefined) {
    if (!this.isOpen) return null;
    const id = `c${++this.#sent}`;
    this.#raw?.send(JSON.stringify({ type, id, conversationId, payload }));
    return id;
  }

  async #connect() {
    if (this.#isStopped) return;
    try {
      const address = await this.address();
      if (this.#isStopped) return;
      this.#raw = new WebSocket(address);
    } catch {
      this.#lost();
      return;
    }
    this.#raw.onopen = () => {
      this.#failures = 0;
      this.#tell({ type: "open", payload: {} });
    };
    this.#raw.onmessage = (event) => {
      this.#isSilent = false;
      this.#tell(JSON.parse(event.data));
    };
    this.#raw.onclose = () => this.#lost();
  }

  #ping() {
    if (this.#isSilent) this.#lost();
    else this.#isSilent = this.send("ping") !== null;
  }

  #lost() {
    if (this.#raw) Object.assign(this.#raw, { onclose: null, onmessage: null }).close();
    this.#raw = undefined;
    this.#isSilent = false;
    this.#tell({ type: "close", payload: {} });
    setTimeout(() => this.#connect(), Math.min(250 * 2 ** this.#failures++, 8000) * (0.5 + Math.random() / 2));
  }

  /** @param {Frame} frame */
  #tell(frame) {
    for (const listener of [...this.#listeners]) listener(frame);
  }
}
