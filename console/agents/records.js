/** What an agent did, was sent, and noted. */
/** @import { Schemas } from "../types/api" */
import { deleteButton } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { memoryOff } from "../memory/off.js";
import { dialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { duration, label, number, when } from "../parts/format.js";
import { badge, button, code, facts } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";

const OUTCOMES = /** @type {const} */ ({
  complete: "good",
  truncated: "warn",
  stopped: "plain",
  silent: "plain",
  failed: "bad",
  skipped: "plain",
});

/**
 * @param {Schemas["Agent"]} agent
 * @param {number} days
 */
export function activityTab({ id, recordActivity }, days) {
  const text = recordActivity ? `Its turns and ticks are listed for ${days} days.` : "“Record activity” is off.";
  return pagedTable({
    load: (query) => call("GET /api/agents/{id}/activity", { id, query }),
    columns: [
      { title: "When", cell: (row) => when(row.at) },
      { title: "Kind", cell: (row) => label(row.kind) },
      {
        title: "Outcome",
        cell: ({ outcome, error }) => [
          badge(label(outcome), OUTCOMES[outcome]),
          error && h("div", { class: "fault" }, error),
        ],
      },
      { title: "Tools", cell: (row) => row.tools.join(", ") || "—" },
      { title: "Tokens", cell: (row) => number(row.promptTokens + row.completionTokens), isNumber: true },
      { title: "Took", cell: (row) => duration(row.durationMs), isNumber: true },
    ],
    empty: { icon: "history", title: "No activity", text },
  });
}

/** @param {Record<string, number>} counts */
const byLayer = (counts) =>
  Object.entries(counts)
    .map(([layer, count]) => `${label(layer)} ${number(count)}`)
    .join(" · ") || "Nothing";

/** @param {Schemas["RecordedPrompt"]} prompt */
function showPrompt({ model, tools, spent, dropped, messages }) {
  const summary = facts([
    ["Model", model],
    ["Estimated tokens", byLayer(spent)],
    ["Items left out", byLayer(dropped)],
    ["Tools offered", tools.join(", ") || "None"],
  ]);
  const parts = messages.map(({ role, content, ...rest }) =>
    h(
      "div",
      { class: "stack tight" },
      h("h3", null, label(`${role}`)),
      Boolean(content) && code(content),
      Object.keys(rest).length > 0 && code(rest),
    ),
  );
  dialog({ title: "Recorded prompt", isWide: true }, summary, parts);
}

/**
 * @param {Schemas["Agent"]} agent
 * @param {number} days
 */
export function promptsTab({ id, recordPrompts }, days) {
  const text = recordPrompts
    ? `The prompts of your own turns are kept here for ${days} days.`
    : "Its owner can turn on “Record prompts”, under “Soul and grants”.";
  return pagedTable({
    load: (query) => call("GET /api/agents/{id}/prompts", { id, query }),
    columns: [
      { title: "When", cell: (row) => when(row.at) },
      { title: "Model", cell: (row) => row.model },
      { title: "Messages", cell: (row) => number(row.messages.length), isNumber: true },
      {
        title: "Tokens",
        cell: (row) => number(Object.values(row.spent).reduce((sum, each) => sum + each, 0)),
        isNumber: true,
      },
      { title: "", cell: (row) => button("Read", () => showPrompt(row)) },
    ],
    empty: { icon: "audit", title: "No recorded prompts", text },
  });
}

/** @param {Schemas["Agent"]} agent */
export function notesTab({ id }) {
  const off = memoryOff();
  if (off) return off;
  /** @type {ReturnType<typeof pagedTable>} */
  const list = pagedTable({
    load: (query) => call("GET /api/agents/{id}/memories", { id, query }),
    search: "Search notes",
    columns: [
      { title: "Its note on you", cell: (row) => row.content },
      { title: "Changed", cell: (row) => when(row.updatedAt) },
      {
        title: "",
        cell: (row) =>
          deleteButton({ title: "Delete this note?", text: row.content }, () =>
            call("DELETE /api/agents/{id}/memories/{note}", { id, note: row.id }).then(list.reload),
          ),
      },
    ],
    empty: { icon: "memory", title: "No notes on you", text: "What it remembers of you is apart from your memories." },
  });
  return list;
}
