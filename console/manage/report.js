/** @import { Schemas } from "../types/api" */
import { call, everything } from "../app/api.js";
import { h } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { number } from "../parts/format.js";
import { card, empty, loaded, notice } from "../parts/page.js";
import { table } from "../parts/table.js";
import { chart, dayName, sum } from "./chart.js";

/** @typedef {Schemas["Counts"]} Counts */
/** @typedef {{range: string, from: string, to: string, agentId: string, measure: keyof typeof MEASURES}} Choice */

const DAY_MS = 86_400_000;
const MOST_DAYS = 366;
const TITLES = { promptTokens: "Prompt tokens", completionTokens: "Reply tokens", toolCalls: "Tool calls" };
const COUNTS = /** @type {(keyof Counts)[]} */ (Object.keys(TITLES));
const MEASURES = { Tokens: COUNTS.slice(0, 2), "Tool calls": COUNTS.slice(2) };
const RANGES = [
  ...[7, 30, 90, 365].map((days) => ({ value: `${days}`, label: `Last ${days} days` })),
  { value: "other", label: "Other dates" },
];

/** @param {number} moment */
export const dayOf = (moment) => new Date(moment).toISOString().slice(0, 10);
/** @param {number} days */
const lastDays = (days) => ({ from: dayOf(Date.now() - (days - 1) * DAY_MS), to: dayOf(Date.now()) });

/**
 * @param {Schemas["Day"][]} items
 * @param {(item: Schemas["Day"]) => string} key
 */
function totalsBy(items, key) {
  /** @type {Map<string, Counts>} */
  const totals = new Map();
  for (const item of items) {
    const total = totals.get(key(item)) ?? { promptTokens: 0, completionTokens: 0, toolCalls: 0 };
    for (const name of COUNTS) total[name] += item[name];
    totals.set(key(item), total);
  }
  return totals;
}

/**
 * @param {string} title
 * @param {Map<string, Counts>} totals
 * @param {(key: string) => string} spell
 */
function totalsTable(title, totals, spell) {
  const figures = COUNTS.map((name) => ({
    title: TITLES[name],
    cell: (/** @type {[string, Counts]} */ [, counts]) => number(counts[name]),
    order: (/** @type {[string, Counts]} */ [, counts]) => counts[name],
    isNumber: true,
  }));
  return table([{ title, cell: ([key]) => spell(key) }, ...figures], [...totals]);
}

/**
 * @param {Choice} choice
 * @param {Map<string, string>} agents
 */
async function report({ range, agentId, measure, ...dates }, agents) {
  const { from, to } = range === "other" ? dates : lastDays(Number(range));
  const span = (Date.parse(to) - Date.parse(from)) / DAY_MS;
  // A year that is half typed is a valid date too.
  if (!(span >= 0 && span <= MOST_DAYS && to.length === 10)) {
    return notice(`Choose a first day and a last one, at most ${MOST_DAYS} days apart.`, "warn");
  }
  const { items, totals } = await call("GET /api/usage", { query: { from, to, agentId } });
  if (!items.length) {
    return empty({
      icon: "chart",
      title: "Nothing was used in these days",
      text: "Chats and tool calls are counted here.",
    });
  }
  const days = totalsBy(items, (item) => item.day);
  const bars = Array.from({ length: span + 1 }, (_, at) => {
    const day = dayOf(Date.parse(from) + at * DAY_MS);
    return { day, values: MEASURES[measure].map((name) => days.get(day)?.[name] ?? 0) };
  });
  /** @type {[string, number][]} */
  const figures = [["All tokens", sum(MEASURES.Tokens.map((name) => totals[name]))]];
  for (const name of COUNTS) figures.push([TITLES[name], totals[name]]);
  return [
    h(
      "dl",
      { class: "metrics totals" },
      figures.map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, number(value)))),
    ),
    chart(
      `${measure} by day`,
      MEASURES[measure].map((name) => TITLES[name]),
      bars,
    ),
    totalsTable(
      "Agent",
      totalsBy(items, (item) => item.agentId ?? ""),
      (id) => agents.get(id) ?? "A deleted agent",
    ),
    h("details", null, h("summary", { class: "muted" }, "By day, as a table"), totalsTable("Day", days, dayName)),
  ];
}

export async function reportCard() {
  const all = await everything((query) => call("GET /api/agents", { query }));
  const agents = all.map(({ id, name }) => ({ value: id, label: name }));
  const names = new Map([["", "No agent"]]);
  for (const { value, label } of agents) names.set(value, label);
  const filters = form({
    fields: [
      { name: "range", kind: "select", options: RANGES, isHalf: true },
      { name: "from", kind: "date", isHalf: true },
      { name: "to", kind: "date", isHalf: true },
      {
        name: "agentId",
        label: "Agent",
        kind: "select",
        options: [{ value: "", label: "All" }, ...agents],
        isHalf: true,
      },
      { name: "measure", label: "Chart", kind: "select", options: Object.keys(MEASURES), isHalf: true },
    ],
    values: { range: "30", ...lastDays(30) },
    change: () => content.reload(),
  });
  filters.classList.add("usage-filters");
  /** @type {ReturnType<typeof loaded>} */
  const content = loaded(() => report(filters.read(), names));
  return card({}, filters, content);
}
