/** @import { Schemas } from "../types/api" */
/** @import { Field } from "../parts/fields.js" */
import { call } from "../app/api.js";
import { refresh } from "../app/router.js";
import { session } from "../app/session.js";
import { formDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { number } from "../parts/format.js";
import { button, card, facts } from "../parts/page.js";
import { pagedTable, table } from "../parts/table.js";
import { dayOf } from "./report.js";

/** @typedef {Schemas["Plan"]} Plan */

const LIMITS = /** @type {const} */ ([
  ["dailyTokens", "Tokens a day"],
  ["dailyToolCalls", "Tool calls a day"],
  ["maxAgents", "Agents"],
]);

/** @param {number | null} most */
const limit = (most) => (most === null ? "No limit" : number(most));

/**
 * @param {string} name
 * @param {number} used
 * @param {number | null} most
 * @returns {[string, import("../parts/dom.js").Child]}
 */
function gauge(name, used, most) {
  if (most === null) return [name, `${number(used)}, with no limit`];
  const bar = h("progress", { value: most ? used : 1, max: most || 1, "aria-label": name });
  return [name, [`${number(used)} of ${number(most)}`, used >= most && ": used up", bar]];
}

/** The team's own. */
export async function planCard() {
  const today = dayOf(Date.now());
  const { plan, totals } = await call("GET /api/usage", { query: { from: today, to: today } });
  return card(
    { title: `Plan: ${plan.id}`, about: "Daily limits start anew at 00:00 UTC." },
    facts([
      gauge("Tokens today", totals.promptTokens + totals.completionTokens, plan.dailyTokens),
      gauge("Tool calls today", totals.toolCalls, plan.dailyToolCalls),
      ["Agents", plan.maxAgents === null ? "No limit" : `Up to ${number(plan.maxAgents)}`],
    ]),
  );
}

/**
 * @param {Plan[]} plans
 * @param {Plan} [plan]
 */
async function edit(plans, plan) {
  const attributes = { min: 0, step: 1, placeholder: "No limit" };
  const name = { name: "id", label: "Name", required: true, hint: "Of a-z, 0-9, _ and -." };
  const isSaved = await formDialog({
    title: plan ? `Plan: ${plan.id}` : "New plan",
    about: "An empty field is no limit, and 0 allows none.",
    fields: [
      !plan && { ...name, attributes: { pattern: "[a-z0-9_\\-]{1,64}", autocapitalize: "none" } },
      ...LIMITS.map(([name, label]) => /** @type {Field} */ ({ name, label, kind: "number", attributes })),
    ],
    values: plan,
    submit({ id, ...body }) {
      if (plans.some((each) => each.id === id)) throw new Error("There is a plan of that name.");
      return call("PUT /api/admin/plans/{id}", { id: plan?.id ?? id, body });
    },
  });
  if (isSaved) await refresh();
}

/**
 * @param {Plan[]} plans
 * @param {Schemas["TeamRow"]} team
 */
function assign(plans, { id, name, planId }) {
  return formDialog({
    title: `Plan of ${name}`,
    fields: [{ name: "planId", label: "Plan", kind: "select", options: plans.map((plan) => plan.id) }],
    values: { planId },
    submit: (body) => call("PUT /api/admin/teams/{id}/plan", { id, body }),
    isFleeting: true,
  });
}

/** With accounts off, the one team is in no list. */
async function onlyTeam() {
  const { teamId, plan } = await call("GET /api/usage");
  return { items: [{ id: teamId, name: "This team", members: 0, planId: plan.id }] };
}

/** Everybody's, for an administrator. */
export async function plansCards() {
  const { items: plans } = await call("GET /api/admin/plans");
  /** @type {import("../parts/table.js").Column<Plan>[]} */
  const columns = [
    { title: "Plan", cell: (plan) => h("strong", null, plan.id) },
    ...LIMITS.map(([name, title]) => ({
      title,
      cell: (/** @type {Plan} */ plan) => limit(plan[name]),
      isNumber: true,
    })),
    { title: "", cell: (plan) => button(`Edit ${plan.id}`, () => edit(plans, plan), { icon: "edit", isBare: true }) },
  ];
  /** @param {Schemas["TeamRow"]} team */
  async function change(team) {
    if (await assign(plans, team)) await teams.reload();
  }
  const teams = pagedTable({
    load: (query) => (session.user ? call("GET /api/admin/teams", { query }) : onlyTeam()),
    columns: [
      { title: "Team", cell: (team) => h("strong", null, team.name) },
      { title: "Members", cell: (team) => team.members || "—", isNumber: true },
      { title: "Plan", cell: (team) => team.planId },
      { title: "", cell: (team) => button("Change plan", () => change(team), { kind: "quiet" }) },
    ],
    empty: { icon: "team", title: "No teams" },
  });
  const about = "A team has the default plan until you give it another.";
  const actions = button("New plan", () => edit(plans), { icon: "plus" });
  return [card({ title: "Plans", about, actions }, table(columns, plans)), card({ title: "Teams" }, teams)];
}
