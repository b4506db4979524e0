/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { confirm } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { contains } from "../parts/fields.js";
import { when } from "../parts/format.js";
import { badge, button, card } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { personCell } from "./members.js";

/** @typedef {Schemas["UserRow"]} Account */

/** @param {{q?: string, limit: number, offset: number}} query */
async function load({ q = "", limit, offset }) {
  const { users } = await call("GET /api/admin/users");
  const found = users.filter((user) => contains(`${user.displayName} ${user.username}`, q));
  return { items: found.slice(offset, offset + limit) };
}

export function accountsCard() {
  /** @param {Account} account */
  async function toggle({ id, username, disabled }) {
    const text = "They are signed out at once, and their keys stop working. Their data is kept.";
    if (!disabled && !(await confirm({ title: `Disable ${username}?`, text, action: "Disable" }))) return;
    await call("PUT /api/admin/users/{id}/status", { id, body: { disabled: !disabled } });
    await list.reload();
  }
  /** @param {Account} account */
  const action = (account) =>
    account.id !== session.userId &&
    button(account.disabled ? "Enable" : "Disable", () => toggle(account), { kind: "quiet" });
  const list = pagedTable({
    load,
    search: "Search accounts",
    columns: [
      { title: "Person", cell: (each) => personCell(each) },
      { title: "Role", cell: (each) => (each.role === "admin" ? badge("Administrator", "info") : badge("User")) },
      { title: "State", cell: (each) => (each.disabled ? badge("Disabled", "bad") : badge("Active", "good")) },
      { title: "Last sign-in", cell: (each) => when(each.lastLoginAt) },
      { title: "", cell: (each) => action(each) },
    ],
    empty: { icon: "person", title: "No accounts" },
  });
  const about = [
    "To reset a password or make an administrator, run ",
    h("code", null, "fiko admin"),
    " on the server.",
  ];
  return card({ title: "Every account", about }, list);
}
