/** @import { Schemas } from "../types/api" */
import { call, everything } from "../app/api.js";
import { session } from "../app/session.js";
import { needsAccounts, showOnce } from "../manage/access.js";
import { confirm, formDialog } from "../parts/dialog.js";
import { h, stylesheet } from "../parts/dom.js";
import { when } from "../parts/format.js";
import { badge, button, card, page } from "../parts/page.js";
import { secretsCard } from "../parts/secrets.js";
import { pagedTable } from "../parts/table.js";

await stylesheet("manage");

const DAY_MS = 86_400_000;
const LIFETIMES = [
  ...[7, 30, 90, 365].map((days) => ({ value: `${days}`, label: `In ${days} days` })),
  { value: "", label: "Never" },
];

/** @param {Schemas["ApiKey"]} key */
function expiry({ expiresAt }) {
  if (!expiresAt) return "Never";
  return Date.parse(expiresAt) < Date.now() ? badge("Expired", "bad") : when(expiresAt);
}

/** @param {string} teamId */
async function keysCard(teamId) {
  const members = await everything((query) => call("GET /api/teams/{id}/members", { id: teamId, query }));
  const names = new Map(members.map((member) => [member.userId, member.username]));
  async function create() {
    let token = "";
    await formDialog({
      title: "New API key",
      fields: [
        { name: "name", required: true, hint: "What will use it.", attributes: { maxlength: 80 } },
        { name: "days", label: "Expires", kind: "select", options: LIFETIMES },
      ],
      values: { days: "90" },
      async submit({ name, days }) {
        const expiresAt = days ? new Date(Date.now() + days * DAY_MS).toISOString() : null;
        ({ token } = await call("POST /api/keys", { body: { name, expiresAt } }));
      },
      action: "Create",
    });
    if (!token) return;
    showOnce("Your API key", token, ["Send it as ", h("code", null, "Authorization: Bearer <key>"), "."]);
    await list.reload();
  }
  /** @param {Schemas["ApiKey"]} key */
  async function revoke({ id, name }) {
    const text = "Whatever uses it is refused from now on.";
    if (!(await confirm({ title: `Revoke ${name}?`, text, action: "Revoke" }))) return;
    await call("DELETE /api/keys/{id}", { id });
    await list.reload();
  }
  const list = pagedTable({
    load: (query) => call("GET /api/keys", { query }),
    columns: [
      { title: "Name", cell: (key) => h("strong", null, key.name) },
      { title: "Acts as", cell: (key) => names.get(key.userId) ?? key.userId },
      { title: "Last used", cell: (key) => (key.lastUsedAt ? when(key.lastUsedAt) : "Never") },
      { title: "Expires", cell: (key) => expiry(key) },
      { title: "", cell: (key) => button(`Revoke ${key.name}`, () => revoke(key), { icon: "trash", isBare: true }) },
    ],
    empty: {
      icon: "api",
      title: "No API keys yet",
      text: session.managesTeam ? "Make one for each program that calls Fiko." : "Owners and admins can make them.",
    },
  });
  const actions = session.managesTeam && button("New key", create, { icon: "plus", kind: "primary" });
  return card({ title: "API keys", about: "A key acts as its maker, in this team only.", actions }, list);
}

export default async function show() {
  const secrets = secretsCard({
    list: () => call("GET /api/secrets"),
    put: (values) => call("PUT /api/secrets", { body: { values } }),
    remove: (name) => call("DELETE /api/secrets/{name}", { name }),
    canEdit: session.managesTeam,
  });
  const meanwhile = session.system.auth.enabled
    ? "For now, programs send the server's FIKO_API_KEY in X-Fiko-Auth."
    : "For now, programs on this machine need no key.";
  return page(
    { title: "Keys and secrets" },
    session.team
      ? [await keysCard(session.team.id), secrets]
      : [secrets, needsAccounts("API keys need accounts", meanwhile)],
  );
}
