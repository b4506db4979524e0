/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { dialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { label, labelled, when } from "../parts/format.js";
import { badge, button, code, page } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";

/** @typedef {Schemas["AuditRecord"]} Entry */

const TONES = /** @type {const} */ ({ success: "good", error: "bad", denied: "warn" });

async function usernames() {
  const { user, isAdmin } = session;
  const people = user && isAdmin ? (await call("GET /api/admin/users")).users : user ? [user] : [];
  return new Map(people.map(({ id, username }) => [id, username]));
}

/** @param {Entry} entry */
function details(entry) {
  return button("Details", () => dialog({ title: entry.action }, code(entry)), { kind: "quiet" });
}

export default async function show() {
  const names = await usernames();
  /** @param {Entry} entry */
  const who = ({ userId, actor }) => [
    names.get(userId) ?? (userId || "Unknown"),
    " ",
    actor !== "user" && badge(actor),
  ];
  const results = labelled(Object.keys(TONES));
  const list = pagedTable({
    load: (query) => call("GET /api/audit", { query }),
    search: "Action, such as auth",
    filters: [{ name: "result", all: "Any result", options: results }],
    columns: [
      { title: "Action", cell: (entry) => h("code", null, entry.action) },
      { title: "Result", cell: (entry) => badge(label(entry.result), TONES[entry.result]) },
      { title: "By", cell: (entry) => who(entry) },
      { title: "When", cell: (entry) => when(entry.at) },
      {
        title: "About",
        cell: ({ detail, target }) => (detail ?? target) && h("small", { class: "muted" }, detail ?? target),
      },
      { title: "", cell: (entry) => details(entry) },
    ],
    empty: { icon: "audit", title: "Nothing is recorded yet", text: "Each sign-in and each change leaves a record." },
  });
  const about = `${session.isAdmin ? "Everybody's" : "Your"} sign-ins and changes, newest first. No record holds a message's text.`;
  return page({ title: "Audit", about, actions: button("Refresh", list.reload, { icon: "retry" }) }, list);
}
