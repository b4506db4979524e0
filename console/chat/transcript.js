/** A conversation's messages on the page: the stored ones, then those of the turn in progress. */
/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { confirm } from "../parts/dialog.js";
import { fill, h, place } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { button, copyButton, notice } from "../parts/page.js";
import { Reply } from "./reply.js";

const PAGE = 30;
const NEAR_END = 60;

/** @typedef {Schemas["Message"]} Message */
/** @typedef {{regenerate: () => unknown, resend: (text: string, replaces: string) => unknown}} Actions */

export class Transcript {
  /** @type {string | null | undefined} Messages from before this are behind an agent's fresh start. */
  resetAt;
  /** @type {Map<string, {message: Message, element: HTMLElement}>} */
  #shown = new Map();
  /** @type {Map<string, Reply>} */
  #streamed = new Map();
  /** @type {string | undefined} */
  #cursor;
  #id = "";
  #reading = Promise.resolve();
  #isAtEnd = true;
  #older = button("Show earlier messages", () => this.#loadOlder(), { kind: "quiet", hidden: true });
  #line = h("div", { class: "line muted" }, "Started afresh");
  #stored = h("div", { class: "messages" });
  #live = h("div", { class: "messages live" });
  #column = h("div", { class: "column" }, this.#older, this.#stored, this.#live);
  #toEnd = button("Go to the end", () => this.toEnd(), { icon: "down", isBare: true, hidden: true });
  element = h(
    "div",
    { class: "transcript", tabindex: 0, role: "log", "aria-label": "Messages" },
    this.#column,
    h("div", { class: "to-end" }, this.#toEnd),
  );

  /** @param {Actions} actions */
  constructor(actions) {
    this.actions = actions;
    let top = 0;
    this.element.addEventListener("scroll", () => {
      const { scrollHeight, scrollTop, clientHeight } = this.element;
      // Text that grows below must not count as the reader's leaving the end; only scrolling up does.
      const left = scrollHeight - scrollTop - clientHeight;
      if (scrollTop < top && left > 2) this.#isAtEnd = false;
      else if (left < NEAR_END) this.#isAtEnd = true;
      top = scrollTop;
      this.#toEnd.hidden = this.#isAtEnd;
      if (scrollTop < clientHeight && this.#cursor) this.#older.click();
    });
    const follow = new ResizeObserver(() => this.#isAtEnd && this.toEnd());
    for (const each of [this.#column, this.element]) follow.observe(each);
  }

  get messages() {
    return [...this.#shown.values()].map(({ message }) => message);
  }

  toEnd() {
    this.#isAtEnd = true;
    this.element.scrollTop = this.element.scrollHeight;
  }

  /** @param {string} text Shown until the server has stored it. */
  addPending(text) {
    fill(this.#live, h("article", { class: "question" }, h("p", null, text)));
    this.toEnd();
  }

  dropPending() {
    this.#live.querySelector(".question")?.remove();
  }

  /** @param {string} messageId The turn starts again from nothing, as a subscription's events do. */
  beginReply(messageId) {
    const reply = new Reply();
    this.#live.querySelector(".reply")?.remove();
    this.#streamed = new Map([[messageId, reply]]);
    if (!this.#shown.has(messageId)) this.#live.append(reply.element);
    return reply;
  }

  /**
   * Reads the last page, and brings the screen in line with it.
   * A reading that a later one overtakes waits for that one, since callers go on to look at the messages.
   * @param {string} id
   * @param {() => boolean} isRunning
   */
  async sync(id, isRunning) {
    this.#id = id;
    const query = { limit: PAGE, blocks: true };
    /** @type {Promise<void>} */
    const reading = call("GET /api/conversations/{id}/messages", { id, query }).then(
      (page) => (reading === this.#reading ? this.#showLatest(page, isRunning()) : this.#reading),
      (error) => (reading === this.#reading ? Promise.reject(error) : this.#reading),
    );
    this.#reading = reading;
    await reading;
  }

  /**
   * @param {Schemas["Messages"]} page
   * @param {boolean} isRunning
   */
  #showLatest(page, isRunning) {
    const before = this.messages;
    const overlap = before.findIndex((each) => each.id === page.items[0]?.id);
    if (overlap < 0 || !page.hasMore) this.#cursor = page.nextCursor;
    this.#show([...before.slice(0, page.hasMore ? Math.max(0, overlap) : 0), ...page.items]);
    if (isRunning) this.dropPending();
    else fill(this.#live);
  }

  /** @param {string} messageId */
  async reveal(messageId) {
    while (!this.#shown.has(messageId) && this.#cursor) await this.#loadOlder();
    this.#isAtEnd = false;
    const element = this.#shown.get(messageId)?.element;
    element?.classList.add("found");
    requestAnimationFrame(() => element?.scrollIntoView({ block: "center" }));
  }

  async #loadOlder() {
    const cursor = this.#cursor;
    const page = await call("GET /api/conversations/{id}/messages", {
      id: this.#id,
      query: { limit: PAGE, blocks: true, cursor },
    });
    if (cursor !== this.#cursor) return;
    this.#cursor = page.nextCursor;
    const fromEnd = this.element.scrollHeight - this.element.scrollTop;
    this.#show([...page.items, ...this.messages]);
    this.element.scrollTop = this.element.scrollHeight - fromEnd;
  }

  /** @param {Message[]} messages */
  #show(messages) {
    const known = this.#shown;
    this.#shown = new Map();
    for (const message of messages) {
      const had = known.get(message.id);
      const isSame =
        had && had.message.content === message.content && had.message.error?.message === message.error?.message;
      this.#shown.set(message.id, { message, element: isSame ? had.element : this.#build(message) });
    }
    const elements = [...this.#shown.values()].map(({ element }) => element);
    const behind = messages.filter(
      (each) => this.resetAt && Date.parse(each.createdAt) < Date.parse(this.resetAt),
    ).length;
    if (behind) elements.splice(behind, 0, this.#line);
    place(this.#stored, elements);
    this.#older.hidden = !this.#cursor;
  }

  /** @param {Message} message */
  #build(message) {
    if (message.role === "user") return this.#question(message);
    const retry = button("Regenerate", this.actions.regenerate, { icon: "retry", isBare: true, "data-last": true });
    const reply = this.#streamed.get(message.id) ?? new Reply();
    this.#streamed.delete(message.id);
    return reply.settle(message, retry);
  }

  /** @param {Message} message */
  #question({ id, content, error }) {
    const element = h("article", { class: "question", "aria-label": "Your message" });
    const show = () => {
      const change = button("Edit and resend", edit, { icon: "edit", isBare: true, "data-last": true });
      const retry = button(error ? "Try again" : "Get a reply", this.actions.regenerate, {
        icon: "retry",
        "data-unanswered": true,
      });
      fill(
        element,
        h("p", null, content),
        h(
          "footer",
          { class: "row" },
          copyButton(() => content),
          change,
        ),
        error && notice(error.message, "bad"),
        retry,
      );
      return change;
    };
    const edit = () => {
      const submit = (/** @type {{text: string}} */ { text }) => this.actions.resend(text, id);
      const fields = [{ name: "text", label: "Your message", kind: /** @type {const} */ ("textarea"), required: true }];
      const cancel = () => show().focus();
      const editor = form({
        fields,
        values: { text: content },
        submit,
        action: "Resend",
        extra: button("Cancel", cancel),
      });
      editor.addEventListener("keydown", async (event) => {
        if (event.isComposing) return;
        if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.requestSubmit();
        if (event.key !== "Escape") return;
        // Or the same press would close the dialog that it opens.
        event.preventDefault();
        const isSafe = !editor.hasAttribute("data-unsaved");
        if (isSafe || (await confirm({ title: "Discard your changes?", action: "Discard" }))) cancel();
      });
      fill(element, editor);
      element.querySelector("textarea")?.focus();
    };
    show();
    return element;
  }
}
