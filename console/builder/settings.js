/** The panels about the whole workflow. */
/** @import { Canvas } from "./canvas.js" */
/** @import { Graph } from "./graph.js" */
/** @import { View } from "./panel.js" */
import { go } from "../app/router.js";
import { fill, h } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { when } from "../parts/format.js";
import { button, empty, notice } from "../parts/page.js";
import { toneOf } from "./checks.js";
import { nodeOf, titleOf } from "./graph.js";
import { discard, duplicate, exportFile } from "./library.js";
import { spell } from "./shapes.js";

/** @type {(canvas: Canvas, signal: AbortSignal) => View} */
export function settings({ draft, checks }, signal) {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  /** @param {Pick<Graph, "name" | "description" | "shared" | "schedule">} values */
  function change({ schedule, ...values }) {
    const changed = { ...values, schedule: schedule?.cron.trim() ? schedule : null };
    draft.edit((graph) => Object.assign(graph, changed), { key: document.activeElement?.id, isTyped: true });
  }
  const fields = form({
    fields: [
      { name: "name", required: true },
      { name: "description", kind: "textarea", attributes: { rows: 2 } },
      {
        name: "shared",
        kind: "checkbox",
        label: "Share with the team",
        hint: "They can run it, copy it, and read its runs with what its tools returned.",
      },
      {
        name: "schedule.cron",
        label: "Schedule",
        hint: "Minute, hour, day, month and weekday. For 8:30 on weekdays: 30 8 * * 1-5",
        attributes: { class: "mono cron", placeholder: "None" },
      },
      { name: "schedule.timezone", label: "Time zone", kind: "select", options: Intl.supportedValuesOf("timeZone") },
      { name: "schedule.input", label: "Input of scheduled runs", kind: "textarea", attributes: { rows: 2 } },
      { name: "schedule.enabled", label: "The schedule is on", kind: "checkbox" },
    ],
    values: { ...draft.graph, schedule: draft.graph.schedule ?? { timezone, enabled: true } },
    change,
  });
  const rest = h("div", { class: "stack" });
  function update() {
    const { stored, isOwn } = draft;
    const next = stored?.schedule?.nextRunAt;
    /** @param {string} id */
    const gone = async (id) => (await discard(id, draft.graph.name)) && draft.dispatchEvent(new Event("delete"));
    const buttons = [
      button("Export", () => exportFile(draft.graph)),
      stored && button("Duplicate", async () => go("workflows", await duplicate(stored.id))),
      stored && isOwn && button("Delete", () => gone(stored.id), { kind: "danger" }),
    ];
    fill(rest, next && notice(["Next run: ", when(next)]), h("div", { class: "row" }, buttons));
  }
  const blame = () => fields.showFaults(checks.of(undefined).filter((problem) => problem.field));
  checks.addEventListener("change", blame, { signal });
  draft.addEventListener("save", update, { signal });
  blame();
  update();
  return { title: "Workflow settings", content: [h("fieldset", { disabled: !draft.isOwn }, fields), rest] };
}

/** @type {(canvas: Canvas, signal: AbortSignal, mend: (nodeId: string | undefined) => void) => View} */
export function problems({ draft, checks }, signal, mend) {
  const content = h("div", { class: "stack tight" });
  function update() {
    const rows = (checks.problems ?? []).map((problem) => {
      const node = nodeOf(draft.graph, problem.nodeId);
      const words = [
        node && h("strong", null, `${titleOf(draft.meta, node)} (${node.id})`),
        spell(draft.meta, node, problem),
      ];
      const tone = toneOf([problem]);
      if (!node && !problem.field) return notice(words, tone);
      return h("button", { type: "button", class: `notice problem ${tone}`, onclick: () => mend(node?.id) }, words);
    });
    fill(content, rows.length ? rows : empty({ icon: "check", title: "Ready to run", text: "Nothing needs mending." }));
  }
  checks.addEventListener("change", update, { signal });
  update();
  return { title: "Problems", content };
}
