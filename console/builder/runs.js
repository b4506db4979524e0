/** The panel of past runs, and of one run with its steps. */
/** @import { Schemas } from "../types/api" */
/** @import { Canvas } from "./canvas.js" */
/** @import { Draft } from "./draft.js" */
/** @import { View } from "./panel.js" */
/** @import { Run, Watch } from "./watch.js" */
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { fill, h } from "../parts/dom.js";
import { counted, duration, when } from "../parts/format.js";
import { badge, button, code, empty, notice } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { nodeOf, titleOf } from "./graph.js";

const TONES = /** @type {const} */ ({
  running: "info",
  succeeded: "good",
  ok: "good",
  failed: "bad",
  error: "bad",
  cancelled: "plain",
});
const NO_RUNS = /** @type {const} */ ({
  icon: "history",
  title: "No runs yet",
  text: "Each run is kept here, with its steps.",
});

/** @type {(title: string, text: string | undefined) => HTMLElement | null} */
const part = (title, text) => (text ? h("div", null, h("small", { class: "muted" }, title), code(text)) : null);

/** @type {(draft: Draft, step: Schemas["Step"], isOpen?: boolean) => HTMLElement} */
export function stepView({ graph, meta }, step, isOpen = false) {
  const node = nodeOf(graph, step.nodeId);
  const summary = h(
    "summary",
    { class: "row whole" },
    h(
      "span",
      { class: "grow clipped" },
      node && `${titleOf(meta, node)} `,
      h("small", { class: "muted" }, step.nodeId),
    ),
    step.durationMs !== undefined && h("small", { class: "muted" }, duration(step.durationMs)),
    badge(step.status, TONES[step.status]),
  );
  const more = [part("Given", step.input), part("Gave", step.output), step.error && notice(step.error, "bad")];
  return h("details", { class: "step", open: isOpen }, summary, h("div", { class: "stack tight" }, more));
}

/** @type {(canvas: Canvas, open: (id: string) => unknown) => View} */
export function pastRuns({ draft: { stored } }, open) {
  if (!stored) return { title: "Runs", content: empty(NO_RUNS) };
  const line = (/** @type {Run} */ run) =>
    h(
      "button",
      { type: "button", class: "past", onclick: () => open(run.id) },
      h(
        "span",
        { class: "row" },
        badge(run.status, TONES[run.status]),
        when(run.startedAt),
        h("small", { class: "muted" }, starter(run)),
      ),
      h("small", { class: "muted clipped" }, run.input.slice(0, 100) || "No input"),
    );
  const content = pagedTable({
    load: (query) => call("GET /api/workflows/runs", { query: { ...query, workflowId: stored.id } }),
    columns: [{ title: "Run", cell: line }],
    filters: [{ name: "status", all: "Any status", options: ["running", "succeeded", "failed", "cancelled"] }],
    empty: NO_RUNS,
  });
  return { title: "Runs", content };
}

/** @param {Run} run */
const starter = (run) =>
  run.trigger === "schedule" ? "on schedule" : run.userId === session.userId ? "" : "by a teammate";

/** @type {(canvas: Canvas, signal: AbortSignal) => View} */
export function oneRun({ draft, watch }, signal) {
  const [head, list] = [h("div", { class: "stack tight", "aria-live": "polite" }), h("div")];
  /** @type {Run | null} */
  let headed = null;
  /** @type {Schemas["Step"][]} */
  let listed = [];
  function update() {
    const { run, steps } = watch;
    if (run !== headed) fill(head, run && outcome(draft, watch, run));
    // A step that has not changed stays as the person opened it.
    for (const [at, step] of steps.entries()) {
      if (step === listed[at]) continue;
      const old = list.children.item(at);
      const view = stepView(draft, step, old?.hasAttribute("open"));
      if (old) old.replaceWith(view);
      else list.append(view);
    }
    for (const stale of [...list.children].slice(steps.length)) stale.remove();
    [headed, listed] = [run, steps];
  }
  watch.addEventListener("change", update, { signal });
  update();
  return { title: "Run", content: [head, h("h3", null, "Steps"), list] };
}

/**
 * @param {Draft} draft
 * @param {Watch} watch
 * @param {Run} run
 */
function outcome(draft, watch, run) {
  const cancel = async () => watch.show((await call("POST /api/workflows/runs/{id}/cancel", { id: run.id })).execution);
  const mayCancel = run.status === "running" && (draft.isOwn || run.userId === session.userId);
  const tokens = run.promptTokens + run.completionTokens;
  const cost = [run.latencyMs !== undefined && duration(run.latencyMs), tokens && counted(tokens, "token")];
  const figures = h(
    "small",
    { class: "muted grow" },
    when(run.startedAt),
    cost.map((each) => each && ` · ${each}`).filter(Boolean),
  );
  return [
    h(
      "div",
      { class: "row" },
      badge(run.status, TONES[run.status]),
      figures,
      mayCancel && button("Cancel run", cancel, { icon: "stop" }),
    ),
    run.error && notice(run.error, run.status === "failed" ? "bad" : "plain"),
    part("Input", run.input),
    part("Output", run.output),
  ];
}
