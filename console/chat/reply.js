/** An assistant's message, filled from a turn's events or from what was stored. */
/** @import { Frame } from "../parts/socket.js" */
/** @import { Schemas } from "../types/api" */
import { fill, h } from "../parts/dom.js";
import { counted, duration } from "../parts/format.js";
import { icon } from "../parts/icons.js";
import { patch } from "../parts/markdown.js";
import { badge, code, copyButton, notice } from "../parts/page.js";
import { outputView } from "../parts/views.js";

const ENDINGS = { complete: "", stopped: "Stopped", truncated: "Cut short by the token limit" };

/** @param {string} text */
const copier = (text) => copyButton(() => text, "Copy code");

/** @param {Partial<Schemas["ToolRun"]> & {step?: string}} run */
function toolRun({ name, status, ui, input, output, error, durationMs, step }) {
  const mark = status ? icon(status === "success" ? "check" : "warning") : h("span", { class: "spinner" });
  const note = status ? `${status === "error" ? "failed · " : ""}${duration(durationMs ?? 0)}` : step;
  const head = h(
    "summary",
    { class: status === "error" ? "bad" : "good" },
    mark,
    h("code", null, name),
    h("small", { class: "muted" }, note),
  );
  const element = h("details", { class: "fold tool" }, head);
  // Built when it is opened: a long history has many.
  element.addEventListener(
    "toggle",
    () => {
      const result = error ? notice(error, "bad") : status && outputView(ui ?? "json", output);
      const given = h("details", null, h("summary", { class: "muted" }, "Input"), code(input));
      element.append(h("div", { class: "stack tight" }, result, given));
    },
    { once: true },
  );
  return element;
}

/** @param {NonNullable<Schemas["Message"]["sources"]>} hits */
function sources(hits) {
  const titles = [...new Set(hits.map((hit) => hit.title))];
  const passage = (/** @type {(typeof hits)[0]} */ { title, page, text }) =>
    h("blockquote", null, h("strong", null, title, page ? `, page ${page}` : ""), h("p", { class: "muted" }, text));
  const head = h(
    "summary",
    null,
    icon("file"),
    h("span", { class: "clipped" }, `${counted(titles.length, "source")}: ${titles.join(", ")}`),
  );
  return h("details", { class: "fold sources" }, head, h("div", { class: "stack tight" }, hits.map(passage)));
}

export class Reply {
  text = "";
  #status = h("div", { class: "row muted", role: "status" }, h("span", { class: "spinner" }), "Thinking…");
  #thought = h("p", { class: "muted" });
  #reasoning = h("details", { class: "fold", hidden: true }, h("summary", null, "Reasoning"), this.#thought);
  #tools = h("div", { class: "stack tight" });
  #prose = h("div", { class: "prose" });
  /** @type {Map<string, {run: object, element: HTMLElement}>} */
  #runs = new Map();
  #isWhole = false;
  element = h(
    "article",
    { class: "reply", "aria-label": "Reply", "aria-busy": "true" },
    this.#reasoning,
    this.#tools,
    this.#prose,
    this.#status,
  );

  /** @param {Frame} frame */
  hear({ type, payload }) {
    if (type === "assistant.waiting") {
      fill(
        this.#status,
        h("span", { class: "spinner" }),
        payload.position > 1
          ? `Waiting for the model: number ${payload.position} in line`
          : "Waiting for the model: you are next",
      );
    } else if (type === "assistant.reasoning.delta") {
      this.#reasoning.hidden = false;
      this.#thought.append(payload.delta);
    } else if (type === "assistant.text.delta") {
      this.text += payload.delta;
    } else if (type === "assistant.blocks") {
      fill(this.#status, h("span", { class: "spinner" }));
      patch(this.#prose, payload, copier);
    } else if (type.startsWith("tool.")) {
      this.#showRun(payload);
    } else if (type === "assistant.text.final" || type === "assistant.interrupted") {
      this.#isWhole = !payload.contentInDeltas && !this.#prose.querySelector("[data-omitted]");
    }
  }

  /** @param {Schemas["ToolRun"]} news */
  #showRun(news) {
    const known = this.#runs.get(news.callId);
    const run = { ...known?.run, ...news };
    const element = toolRun(run);
    element.open = known?.element.hasAttribute("open") ?? false;
    if (known) known.element.replaceWith(element);
    else this.#tools.append(element);
    this.#runs.set(news.callId, { run, element });
  }

  /**
   * What was streamed whole stays as it is, and so keeps any selection.
   * @param {Schemas["Message"]} stored
   * @param {Node} retry
   */
  settle(stored, retry) {
    if (!this.#isWhole) {
      const blocks = stored.blocks ?? [{ type: "paragraph", children: [stored.content] }];
      this.#prose.classList.toggle("verbatim", !stored.blocks);
      patch(this.#prose, { from: 0, blocks }, copier);
      for (const run of stored.toolRuns ?? []) this.#showRun(run);
    }
    const ending = ENDINGS[stored.status];
    const model = h("small", { class: "muted", title: new Date(stored.createdAt).toLocaleString() }, stored.model);
    const footer = h(
      "footer",
      { class: "row" },
      copyButton(() => stored.content),
      retry,
      model,
      ending && badge(ending, "warn"),
    );
    this.#status.replaceWith(...(stored.sources?.length ? [sources(stored.sources)] : []), footer);
    this.element.ariaBusy = null;
    return this.element;
  }
}
