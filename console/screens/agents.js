/** @import { Visit } from "../app/router.js" */
/** @import { Child } from "../parts/dom.js" */
import { handsTab } from "../agents/hands.js";
import { heartbeatTab } from "../agents/heartbeat.js";
import { agentList, chatButton } from "../agents/list.js";
import { manageTab } from "../agents/manage.js";
import { activityTab, notesTab, promptsTab } from "../agents/records.js";
import { soulTab } from "../agents/soul.js";
import { writtenTab } from "../agents/written.js";
import { call } from "../app/api.js";
import { href } from "../app/router.js";
import { session } from "../app/session.js";
import { channelsTab } from "../channels/tab.js";
import { badge, page, tabs } from "../parts/page.js";
import { secretsCard } from "../parts/secrets.js";

/** @param {string} id */
const secretsTab = (id) =>
  secretsCard({
    list: () => call("GET /api/agents/{id}/secrets", { id }),
    put: (values) => call("PUT /api/agents/{id}/secrets", { id, body: { values } }),
    remove: (name) => call("DELETE /api/agents/{id}/secrets/{name}", { id, name }),
    canEdit: session.managesTeam,
    about: "Its tools get these before the team's. Nobody can read a value back.",
  });

/** @param {Visit} visit */
export default async function agents({ parts: [id, wanted] }) {
  if (!id) return agentList();
  const [{ agent }, { types, limits }] = await Promise.all([
    call("GET /api/agents/{id}", { id }),
    call("GET /api/agents/meta"),
  ]);
  const abilities = types[agent.type];
  const { actions, editable, tools } = abilities;
  /** @type {[name: string, title: string, isOffered: boolean, build: () => Child | Promise<Child>][]} */
  const all = [
    ["soul", "Soul and grants", true, () => soulTab(agent, abilities)],
    ["heartbeat", "Heartbeat", actions.includes("heartbeat"), () => heartbeatTab(agent, limits.floorMinutes)],
    ["hands", "Hands", editable.includes("hands"), () => handsTab(agent)],
    ["channels", "Channels", actions.includes("channels"), () => channelsTab(agent, abilities)],
    ["activity", "Activity", true, () => activityTab(agent, limits.activityDays)],
    ["prompts", "Prompts", editable.includes("recordPrompts"), () => promptsTab(agent, limits.promptDays)],
    ["notes", "Notes", tools.includes("memory.save"), () => notesTab(agent)],
    ["skills", "Its skills", tools.includes("agent.write_skill"), () => writtenTab(agent)],
    ["secrets", "Secrets", editable.includes("tools"), () => secretsTab(agent.id)],
    ["manage", "Manage", true, () => manageTab(agent, abilities)],
  ];
  const offered = all.filter(([, , isOffered]) => isOffered);
  const [current, , , build] = offered.find(([name]) => name === wanted) ?? offered[0];
  const bar = tabs(
    offered.map(([name, title]) => ({ title, href: href("agents", id, name), isCurrent: name === current })),
  );
  const content = await build();
  // On a phone the present tab may lie past the edge.
  requestAnimationFrame(() =>
    bar.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" }),
  );
  const about = agent.status === "archived" && [badge("Archived", "warn"), " It can be restored under “Manage”."];
  return page({ title: agent.name, about, actions: chatButton(agent, "primary"), back: href("agents") }, bar, content);
}
