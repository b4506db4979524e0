/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { leaving, restart, session, switchTeam } from "../app/session.js";
import { confirm, formDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { badge, button, card } from "../parts/page.js";
import { table } from "../parts/table.js";
import { roleBadge } from "./members.js";

/** @typedef {Schemas["Team"]} Team */

// It holds the shared key's data, and the server does not delete it.
const FIRST_TEAM = "team_default";
const NAME = { name: "name", required: true, attributes: { maxlength: 80 } };

/** @param {Team} team */
export async function renameTeam({ id, name }) {
  const isSaved = await formDialog({
    title: "Rename the team",
    fields: [NAME],
    values: { name },
    submit: (body) => call("PUT /api/teams/{id}", { id, body }),
  });
  if (isSaved) restart("team");
}

async function create() {
  let id = "";
  await formDialog({
    title: "New team",
    about: "It starts empty, and you own it.",
    fields: [NAME],
    async submit(body) {
      ({ id } = (await call("POST /api/teams", { body })).team);
    },
    action: "Create",
  });
  if (id) await switchTeam(id, "team");
}

/** @param {Team} team */
async function leave({ id, name }) {
  const text = "You will need an invitation to come back. Your conversations there are kept until you do.";
  if (!(await confirm({ title: `Leave ${name}?`, text, action: "Leave" }))) return;
  await leaving(call("DELETE /api/teams/{id}/members/{user}", { id, user: session.userId }));
  await goOnWithout(id);
}

/** @param {Team} team */
async function erase({ id, name }) {
  const text = "All that it has is deleted for good, every member's conversations included.";
  if (!(await confirm({ title: `Delete ${name}?`, text, action: "Delete", typed: name }))) return;
  await leaving(call("DELETE /api/teams/{id}", { id }));
  await goOnWithout(id);
}

/** @param {string} id */
const goOnWithout = (id) => (id === session.team?.id ? switchTeam(null, "team", "all") : restart("team", "all"));

/** @param {Team} team */
function actions(team) {
  const mayDelete = team.role === "owner" && team.id !== FIRST_TEAM;
  const mayLeave = team.role !== "owner" || team.owners > 1;
  return [
    team.id !== session.team?.id && button("Switch", () => switchTeam(team.id, "team"), { kind: "quiet" }),
    mayLeave && button(`Leave ${team.name}`, () => leave(team), { icon: "leave", isBare: true }),
    mayDelete && button(`Delete ${team.name}`, () => erase(team), { icon: "trash", isBare: true }),
  ];
}

export async function teamsCard() {
  const { items } = await call("GET /api/teams", { query: { limit: 200 } });
  const name = (/** @type {Team} */ team) => [
    h("strong", null, team.name),
    " ",
    team.id === session.team?.id && badge("Current", "good"),
  ];
  const columns = [
    { title: "Team", cell: name },
    { title: "Your role", cell: (/** @type {Team} */ team) => roleBadge(team.role) },
    { title: "", cell: actions },
  ];
  const about = "Each has its own agents, workflows, knowledge and secrets.";
  return card(
    { title: "Your teams", about, actions: button("New team", create, { icon: "plus" }) },
    table(columns, items),
  );
}
