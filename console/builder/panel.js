/** @import { Child } from "../parts/dom.js" */
/** @import { Schemas } from "../types/api" */
/** @import { Canvas } from "./canvas.js" */
import { fill, h } from "../parts/dom.js";
import { button } from "../parts/page.js";
import { report } from "../parts/toast.js";
import { inspector } from "./inspector.js";
import { oneRun, pastRuns } from "./runs.js";
import { problems, settings } from "./settings.js";

/** @typedef {{title: string, content: Child}} View */
/** @typedef {"node" | "settings" | "problems" | "runs" | "run" | null} Mode */

/**
 * The place beside the canvas, which shows one thing at a time.
 * @param {Canvas} canvas
 * @param {Schemas["ToolView"][]} tools
 */
export function panel(canvas, tools) {
  const { draft, watch, view } = canvas;
  const element = h("section", { class: "panel", hidden: true, tabindex: -1, "aria-label": "Details" });
  /** @type {Mode} */
  let mode = null;
  let showing = new AbortController();

  /** @type {Record<NonNullable<Mode>, (signal: AbortSignal) => View | undefined>} */
  const views = {
    node: (signal) => draft.selected && inspector(canvas, draft.selected, tools, signal),
    settings: (signal) => settings(canvas, signal),
    problems: (signal) => problems(canvas, signal, (id) => (id ? open(id, true) : show("settings", true))),
    runs: () => pastRuns(canvas, (id) => watch.open(id).then(() => show("run", true), report)),
    run: (signal) => oneRun(canvas, signal),
  };

  /** @param {Mode} wanted */
  function show(wanted, takesFocus = false) {
    const title = element.querySelector("h2")?.textContent;
    const hadFocus = element.contains(document.activeElement);
    showing.abort();
    showing = new AbortController();
    const shown = wanted && views[wanted](showing.signal);
    mode = shown ? wanted : null;
    element.hidden = !shown;
    const back = mode === "run" && button("All runs", () => show("runs"), { icon: "back", isBare: true });
    const close = button("Close the panel", () => show(null), { icon: "close", isBare: true });
    const head =
      shown && h("header", { class: "row whole" }, back, h("h2", { class: "grow clipped" }, shown.title), close);
    fill(element, head, shown && h("div", { class: "stack" }, shown.content));
    if (shown && shown.title !== title) element.scrollTo(0, 0);
    if (mode === "node" && draft.selected) view.reveal(draft.selected);
    /** @type {HTMLElement | null} */
    const first = takesFocus ? element.querySelector("form :is(input, textarea, select):enabled") : null;
    if (shown && (takesFocus || hadFocus)) (first ?? element).focus();
    else if (hadFocus && draft.selected) canvas.focus(draft.selected.id);
    else if (hadFocus) canvas.element.focus();
  }

  /** @param {string | null} id */
  function open(id, takesFocus = false) {
    draft.select(id);
    if (id || mode === "node") show("node", takesFocus);
  }

  draft.addEventListener("select", () => mode === "node" && show(mode));
  draft.addEventListener("replace", () => (mode === "node" || mode === "settings") && show(mode));
  // A finished run's marks are of the workflow as it was.
  draft.addEventListener(
    "change",
    () => mode !== "run" && watch.run && watch.run.status !== "running" && watch.show(null),
  );
  element.addEventListener("keydown", (event) => event.key === "Escape" && show(null));
  return { element, show, open, toggle: (/** @type {Mode} */ wanted) => show(mode === wanted ? null : wanted, true) };
}
