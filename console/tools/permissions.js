/** @import { Field } from "../parts/fields.js" */
/** @import { Schemas } from "../types/api" */
import { headed } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { formDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { badge, button, card, facts, loaded } from "../parts/page.js";
import { table } from "../parts/table.js";
import { toast } from "../parts/toast.js";
import { GRANTS } from "./terms.js";

/** @type {Field[]} */
const FIELDS = [
  { name: "grants", kind: "choices", options: GRANTS },
  { name: "allowHighRisk", label: "Allow high-risk tools", kind: "checkbox" },
  { name: "allowCritical", label: "Allow critical tools", kind: "checkbox" },
];

/** @param {Schemas["Policy"]} policy */
const badges = ({ grants, allowHighRisk, allowCritical }) =>
  h(
    "div",
    { class: "row" },
    grants.length ? grants.map((grant) => badge(grant)) : "No tools",
    allowHighRisk && badge("high risk", "warn"),
    allowCritical && badge("critical risk", "bad"),
  );

function others() {
  /** @param {Schemas["UserRow"]} user */
  async function edit({ id, username, policy }) {
    const isSaved = await formDialog({
      title: `Permissions of ${username}`,
      fields: FIELDS,
      values: policy,
      submit: (body) => call("PUT /api/admin/users/{id}/permissions", { id, body }),
    });
    if (isSaved) await list.reload();
  }
  /** @type {ReturnType<typeof loaded>} */
  const list = loaded(async () => {
    const users = (await call("GET /api/admin/users")).users.filter(({ id }) => id !== session.user?.id);
    if (!users.length) return h("p", { class: "muted" }, "Nobody else has an account yet.");
    return table(
      [
        { title: "Person", cell: (row) => headed(row.username, row.displayName), order: (row) => row.username },
        { title: "Allowed", cell: (row) => badges(row.policy) },
        { title: "", cell: (row) => button("Edit", () => edit(row), { icon: "edit", isBare: true }) },
      ],
      users,
    );
  });
  return card({ title: "Other people" }, list);
}

export async function permissions() {
  const { policy } = await call("GET /api/permissions");
  const title = "Your permissions";
  const about = "A tool runs for you only if these cover it, whether you, the model, an agent or a workflow calls it.";
  if (!session.isAdmin) {
    const note = h("p", { class: "muted" }, "An administrator can change them.");
    return [card({ title, about }, facts([["Allowed", badges(policy)]]), note)];
  }
  /** @param {Schemas["Policy"]} body */
  const submit = (body) => call("PUT /api/permissions", { body }).then(() => toast("Saved."));
  return [card({ title, about }, form({ fields: FIELDS, values: policy, submit })), session.user && others()];
}
