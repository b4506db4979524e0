/** A visitor's messages on the page: the stored ones, then those of the turn in progress. */
/** @import { Block } from "../parts/markdown.js" */
import { fill, h, place } from "../parts/dom.js";
import { patch, render } from "../parts/markdown.js";

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {"user" | "assistant"} role
 * @property {string} content
 * @property {string} status
 * @property {Block[] | null} [blocks]
 * @property {boolean} [failed]
 * @property {boolean} [isCut]
 */
/** @typedef {{messages: Message[], nextCursor: string | null}} Page */

/** @param {Message} message */
function noteOn({ status, failed, isCut }) {
  if (failed) return "This got no reply. Try again in a moment.";
  if (status === "stopped") return "Stopped";
  return isCut || status === "truncated" ? "Cut short" : "";
}

/** @param {string} text */
const plain = (text) => h("p", { class: "verbatim", dir: "auto" }, text);

/** @param {Message} message */
function build(message) {
  const { role, content, blocks } = message;
  const nodes = blocks?.map((block) => render(block));
  return h(
    "article",
    role === "user" ? { class: "question", "aria-label": "Your message" } : { class: "reply", "aria-label": "Reply" },
    nodes ? h("div", { class: "prose", dir: "auto" }, nodes) : plain(content),
    h("small", null, noteOn(message)),
  );
}

export class Transcript {
  /** @type {Map<string, HTMLElement>} */
  #shown = new Map();
  /** @type {string | null} */
  #cursor = null;
  /** @type {{id: string, prose: HTMLElement} | undefined} */
  #reply;
  #older = h("button", { class: "link", hidden: true }, "Show earlier messages");
  #stored = h("div", { class: "messages" });
  #pending = h("div", { class: "messages" });
  #live = h("div", { class: "messages" });

  /**
   * @param {string | undefined} greeting
   * @param {(cursor: string) => void} askOlder
   */
  constructor(greeting, askOlder) {
    this.#older.addEventListener("click", () => this.#cursor && askOlder(this.#cursor));
    const hello = greeting && h("div", { class: "greeting" }, plain(greeting));
    const column = h("div", { class: "column" }, this.#older, hello, this.#stored, this.#pending, this.#live);
    this.element = h("div", { class: "transcript", role: "log", "aria-label": "Messages", tabindex: 0 }, column);
  }

  get ids() {
    return [...this.#shown.keys()];
  }

  clear() {
    this.showLatest({ messages: [], nextCursor: null });
    this.showPending(null);
    this.endReply();
  }

  /**
   * @param {Page} page
   * @param {boolean} keepsOlder Older pages then stay if it joins on to them.
   */
  showLatest({ messages, nextCursor }, keepsOlder = true) {
    const { ids } = this;
    const overlap = keepsOlder && nextCursor ? ids.indexOf(messages[0]?.id) : -1;
    if (overlap < 0) this.#cursor = nextCursor;
    this.#show([...ids.slice(0, Math.max(0, overlap)), ...messages.map(({ id }) => id)], messages);
    if (this.#reply && this.#shown.has(this.#reply.id)) this.endReply();
  }

  /** @param {Page} page */
  showOlder({ messages, nextCursor }) {
    this.#cursor = nextCursor;
    if (!nextCursor && this.#older.matches(":focus")) this.element.focus();
    this.#show([...messages.map(({ id }) => id), ...this.ids], messages);
  }

  /** @param {string | null} text Shown until the server has stored it. */
  showPending(text) {
    fill(this.#pending, text && h("article", { class: "question" }, plain(text)));
    if (text) this.element.scrollTop = 0;
  }

  /** @param {string} id After a new connection the same reply begins again, and its blocks are replaced. */
  beginReply(id) {
    if (this.#reply?.id === id || this.#shown.has(id)) return;
    this.#reply = { id, prose: h("div", { class: "prose", dir: "auto" }) };
    const writing = h("span", { class: "writing", role: "img", "aria-label": "Writing" });
    fill(this.#live, h("article", { class: "reply", "aria-busy": "true" }, this.#reply.prose, writing));
  }

  /** @param {{messageId: string, from: number, blocks: Block[]}} update */
  stream(update) {
    if (this.#reply?.id === update.messageId) patch(this.#reply.prose, update);
  }

  endReply() {
    this.#reply = undefined;
    fill(this.#live);
  }

  /**
   * What is there already is not touched, so it keeps any selection and is not read out again.
   * @param {string[]} ids
   * @param {Message[]} fresh
   */
  #show(ids, fresh) {
    for (const message of fresh) {
      const had = this.#shown.get(message.id);
      if (!had) this.#shown.set(message.id, build(message));
      else if (had.lastChild?.textContent !== noteOn(message))
        had.lastChild?.replaceWith(h("small", null, noteOn(message)));
    }
    const known = this.#shown;
    this.#shown = new Map(ids.map((id) => [id, /** @type {HTMLElement} */ (known.get(id))]));
    place(this.#stored, [...this.#shown.values()]);
    this.#older.hidden = !this.#cursor;
  }
}
