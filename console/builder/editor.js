/** The builder's screen: a toolbar, the palette, the canvas and the panel. */
/** @import { Visit } from "../app/router.js" */
import { call, everything } from "../app/api.js";
import { go, href } from "../app/router.js";
import { formDialog } from "../parts/dialog.js";
import { fill, h, stylesheet } from "../parts/dom.js";
import { counted } from "../parts/format.js";
import { icon } from "../parts/icons.js";
import { badge, button } from "../parts/page.js";
import { toast } from "../parts/toast.js";
import { Canvas } from "./canvas.js";
import { Checks, toneOf } from "./checks.js";
import { Draft } from "./draft.js";
import { arrange } from "./graph.js";
import { showKeys, useKeyboard, ZOOM_STEP } from "./keyboard.js";
import { palette } from "./palette.js";
import { panel } from "./panel.js";
import { usePointer } from "./pointer.js";
import { Watch } from "./watch.js";

/** @typedef {ReturnType<typeof panel>} Panel */

const READABLE_SCALE = 0.6;

/** @param {Visit} visit */
export async function editor({ parts: [id], signal, guard }) {
  const [meta, stored, tools] = await Promise.all([
    call("GET /api/workflows/meta"),
    id === "new" ? undefined : call("GET /api/workflows/{id}", { id }),
    everything((query) => call("GET /api/tools", { query })),
    stylesheet("builder"),
  ]);
  const draft = new Draft(meta, stored?.workflow);
  const canvas = new Canvas(draft, new Checks(draft, signal), new Watch(signal));
  const side = panel(
    canvas,
    tools.filter((tool) => tool.executable),
  );
  usePointer(canvas, side.open);
  useKeyboard(canvas, side.open);

  let isDeleted = false;
  guard(() => !isDeleted && draft.isUnsaved);
  draft.addEventListener("delete", () => {
    isDeleted = true;
    go("workflows");
  });
  const sized = new ResizeObserver(() => {
    canvas.view.fit(draft.graph.nodes, READABLE_SCALE);
    sized.disconnect();
  });
  sized.observe(canvas.element);

  const stage = h("div", { class: "stage" }, canvas.element, viewButtons(canvas));
  return h(
    "div",
    { class: "builder" },
    toolbar(canvas, side, signal),
    draft.isOwn && palette(canvas, side.open),
    h("div", { class: "bench" }, stage, side.element),
  );
}

/** @param {Canvas} canvas */
function viewButtons({ draft, view }) {
  const fit = () => view.fit(draft.graph.nodes);
  function tidy() {
    draft.edit(arrange);
    fit();
  }
  return h(
    "div",
    { class: "corner" },
    button("−", () => view.zoom(1 / ZOOM_STEP), { kind: "quiet", "aria-label": "Zoom out" }),
    button("+", () => view.zoom(ZOOM_STEP), { kind: "quiet", "aria-label": "Zoom in" }),
    button("Fit", fit, { kind: "quiet" }),
    draft.isOwn && button("Tidy", tidy, { kind: "quiet" }),
    button("?", showKeys, { kind: "quiet", "aria-label": "Help" }),
  );
}

/** @type {(canvas: Canvas, side: Panel, signal: AbortSignal) => HTMLElement} */
function toolbar(canvas, side, signal) {
  const { draft, checks } = canvas;
  const [name, state] = [
    h("button", { type: "button", class: "clipped", onclick: () => side.show("settings", true) }),
    h("small", { class: "muted", role: "status" }),
  ];
  const verdict = button("", () => side.toggle("problems"), { kind: "quiet" });
  const undo = button("Undo", draft.undo, { icon: "undo", isBare: true });
  const redo = button("Redo", draft.redo, { icon: "redo", isBare: true });
  const save = button("Save", async () => (await passes(canvas, side, "valid")) && draft.save());
  const run = button("Run", () => start(canvas, side), { icon: "play", kind: "primary" });

  function update() {
    const { problems } = checks;
    const own = draft.isUnsaved ? "Unsaved changes" : draft.stored ? "Saved" : "Not saved yet";
    fill(name, draft.graph.name.trim() || "No name");
    const words = draft.isOwn ? own : "Shared with you. Duplicate it in the settings to change it.";
    if (state.textContent !== words) fill(state, words);
    verdict.hidden = !problems;
    fill(
      verdict,
      problems?.length ? badge(counted(problems.length, "problem"), toneOf(problems)) : badge("Ready", "good"),
    );
    undo.ariaDisabled = String(!draft.past.length);
    redo.ariaDisabled = String(!draft.future.length);
  }
  for (const event of ["change", "save"]) draft.addEventListener(event, update);
  checks.addEventListener("change", update);
  update();

  /** @param {KeyboardEvent} event */
  function shortcut(event) {
    if (!(event.ctrlKey || event.metaKey) || event.altKey || document.querySelector("dialog[open]")) return;
    const isTyping = event.target instanceof Element && event.target.matches("textarea, input:not([type=checkbox])");
    /** @type {Record<string, HTMLElement | false>} */
    const keys = {
      s: draft.isOwn && save,
      enter: run,
      z: !isTyping && (event.shiftKey ? redo : undo),
      y: !isTyping && redo,
    };
    const pressed = keys[event.key.toLowerCase()];
    if (!pressed) return;
    event.preventDefault();
    pressed.click();
  }
  addEventListener("keydown", shortcut, { signal });

  const back = h("a", { class: "button quiet square", href: href("workflows"), "aria-label": "Back" }, icon("back"));
  return h(
    "header",
    { class: "row" },
    h("div", { class: "row whole grow" }, back, h("div", { class: "grow" }, h("h1", null, name), state), verdict),
    h(
      "div",
      { class: "row whole" },
      draft.isOwn && [undo, redo],
      button("Past runs", () => side.toggle("runs"), { icon: "history", isBare: true }),
      button("Workflow settings", () => side.toggle("settings"), { icon: "settings", isBare: true }),
      draft.isOwn && save,
      run,
    ),
  );
}

/** @type {(canvas: Canvas, side: Panel, test: "valid" | "runnable") => Promise<boolean>} */
async function passes({ checks }, side, test) {
  if ((await checks.now())[test]) return true;
  side.show("problems", true);
  toast(test === "valid" ? "It cannot be saved yet." : "It cannot run yet.", "bad");
  return false;
}

/** @type {(canvas: Canvas, side: Panel) => Promise<void>} */
async function start(canvas, side) {
  const { draft, watch, view } = canvas;
  if (!(await passes(canvas, side, "runnable"))) return;
  const mustSave = draft.isUnsaved || !draft.stored;
  /** @param {{input: string}} body */
  async function submit(body) {
    draft.lastInput = body.input;
    if ((mustSave && !(await draft.save())) || !draft.stored) return;
    watch.show((await call("POST /api/workflows/{id}/run", { id: draft.stored.id, body })).execution);
    side.show("run");
    view.fit(draft.graph.nodes);
  }
  await formDialog({
    title: "Run the workflow",
    fields: [{ name: "input", kind: "textarea", hint: "Steps read this as {{input}}." }],
    values: { input: watch.run?.input ?? draft.lastInput },
    action: mustSave ? "Save and run" : "Run",
    submit,
    isFleeting: true,
  });
}
