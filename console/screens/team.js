import { href } from "../app/router.js";
import { session } from "../app/session.js";
import { needsAccounts } from "../manage/access.js";
import { accountsCard } from "../manage/accounts.js";
import { invitationsCard, membersCard } from "../manage/members.js";
import { renameTeam, teamsCard } from "../manage/teams.js";
import { stylesheet } from "../parts/dom.js";
import { button, page, tabs } from "../parts/page.js";

await stylesheet("manage");

/** @param {import("../app/router.js").Visit} visit */
export default async function show({ parts }) {
  const { team, isAdmin, managesTeam } = session;
  if (!team) {
    const about = "Everybody who gets in shares one team, as an administrator. Accounts add sign-in, teams and roles.";
    return page({ title: "Team" }, needsAccounts("Accounts are off", about));
  }
  const sections = [
    { name: "members", title: "Members", build: () => [membersCard(team), managesTeam && invitationsCard(team)] },
    { name: "all", title: "Your teams", build: teamsCard },
    ...(isAdmin ? [{ name: "accounts", title: "Accounts", build: accountsCard }] : []),
  ];
  const shown = sections.find(({ name }) => name === parts[0]) ?? sections[0];
  return page(
    {
      title: team.name,
      about: `You are ${team.role === "member" ? "a" : "an"} ${team.role} of this team.`,
      actions: managesTeam && button("Rename", () => renameTeam(team), { icon: "edit" }),
    },
    tabs(sections.map(({ name, title }) => ({ title, href: href("team", name), isCurrent: name === shown.name }))),
    await shown.build(),
  );
}
