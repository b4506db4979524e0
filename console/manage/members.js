/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { feature, restart, session } from "../app/session.js";
import { confirm, formDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { label, labelled, when } from "../parts/format.js";
import { badge, button, card, notice } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { showOnce } from "./access.js";

/** @typedef {Schemas["Team"]} Team */
/** @typedef {Schemas["Member"]} Member */

const DAY = 86400;
const EMAIL_FIELD = {
  name: "email",
  label: "E-mail",
  hint: "Fiko sends the link there. Leave it empty to pass the link on yourself.",
  attributes: { inputmode: "email", maxlength: 254 },
};

/** @param {Team["role"]} role */
export const roleBadge = (role) => badge(label(role), role === "member" ? "plain" : "info");

/** @param {{displayName: string, username: string}} person */
export function personCell({ displayName, username }) {
  const notes = [displayName !== username && username, username === session.user?.username && "you"];
  return [h("strong", null, displayName), " ", h("span", { class: "muted" }, notes.filter(Boolean).join(" · "))];
}

/**
 * @param {Team} team
 * @returns {import("../parts/fields.js").Field}
 */
function roleField(team) {
  const roles = team.role === "owner" ? ["member", "admin", "owner"] : ["member", "admin"];
  return {
    name: "role",
    kind: "select",
    options: labelled(roles),
    hint: "Members use what the team has. Admins also change it, and invite. Owners can also delete the team.",
  };
}

/** @param {Team} team */
export function membersCard(team) {
  const { id } = team;
  /** @param {Member} member */
  async function changeRole(member) {
    const isSaved = await formDialog({
      title: `Role of ${member.username}`,
      fields: [roleField(team)],
      values: member,
      submit: (body) => call("PUT /api/teams/{id}/members/{user}", { id, user: member.userId, body }),
      isFleeting: true,
    });
    if (isSaved) await (member.userId === session.userId ? restart("team") : list.reload());
  }
  /** @param {Member} member */
  async function remove({ userId, username }) {
    const text = "Their keys for this team stop working. Their conversations come back if they do.";
    if (!(await confirm({ title: `Remove ${username}?`, text, action: "Remove" }))) return;
    await call("DELETE /api/teams/{id}/members/{user}", { id, user: userId });
    await list.reload();
  }
  /** @param {Member} member */
  function actions(member) {
    if (!session.managesTeam || (member.role === "owner" && team.role !== "owner")) return null;
    return [
      button(`Change the role of ${member.username}`, () => changeRole(member), { icon: "edit", isBare: true }),
      member.userId !== session.userId &&
        button(`Remove ${member.username}`, () => remove(member), { icon: "trash", isBare: true }),
    ];
  }
  const list = pagedTable({
    load: (query) => call("GET /api/teams/{id}/members", { id, query }),
    columns: [
      { title: "Person", cell: (member) => personCell(member) },
      { title: "Role", cell: (member) => roleBadge(member.role) },
      { title: "Joined", cell: (member) => when(member.joinedAt) },
      { title: "", cell: (member) => actions(member) },
    ],
    empty: { icon: "team", title: "No members" },
  });
  return card({ title: "Members" }, list);
}

/** @param {Team} team */
export function invitationsCard(team) {
  const { id } = team;
  async function invite() {
    let issued = /** @type {Schemas["IssuedInvitation"] | null} */ (null);
    const lasting = [1, 7, 30].map((days) => ({ value: `${days}`, label: days === 1 ? "1 day" : `${days} days` }));
    await formDialog({
      title: "Invite somebody",
      fields: [
        feature("email").isOn && EMAIL_FIELD,
        roleField(team),
        { name: "days", label: "The link lasts", kind: "select", options: lasting },
      ],
      values: { days: "7" },
      async submit({ role, days, email }) {
        const body = { role, ttlSeconds: days * DAY, email: email?.trim() || null };
        issued = await call("POST /api/teams/{id}/invitations", { id, body });
      },
      action: "Make the link",
      isFleeting: true,
    });
    if (!issued) return;
    const { url, invitation, emailError } = issued;
    showOnce("Invitation link", url, [
      emailError && notice(`The e-mail failed, so pass the link on yourself. ${emailError}`, "bad"),
      invitation.emailSent && `It was sent to ${invitation.email}. `,
      "It lets one person in, who can make an account with it.",
    ]);
    await list.reload();
  }
  /** @param {string} invitation */
  async function withdraw(invitation) {
    const text = "Its link stops working.";
    if (!(await confirm({ title: "Withdraw this invitation?", text, action: "Withdraw" }))) return;
    await call("DELETE /api/teams/{id}/invitations/{invitation}", { id, invitation });
    await list.reload();
  }
  const list = pagedTable({
    load: (query) => call("GET /api/teams/{id}/invitations", { id, query }),
    columns: [
      { title: "Role", cell: (each) => roleBadge(each.role) },
      {
        title: "E-mail",
        cell: (each) => [each.email ?? "—", " ", each.emailSent === false && badge("Not sent", "bad")],
      },
      { title: "Made", cell: (each) => when(each.createdAt) },
      { title: "Expires", cell: (each) => when(each.expiresAt) },
      { title: "", cell: (each) => button("Withdraw", () => withdraw(each.id), { icon: "trash", isBare: true }) },
    ],
    empty: { icon: "person", title: "No open invitations", text: "Make a link, and send it to one person." },
  });
  return card({ title: "Invitations", actions: button("Invite", invite, { icon: "plus", kind: "primary" }) }, list);
}
