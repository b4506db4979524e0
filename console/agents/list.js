/** @import { Schemas } from "../types/api" */
import { pickFiles } from "../abilities/picking.js";
import { headed } from "../abilities/pieces.js";
import { call, upload } from "../app/api.js";
import { go, href } from "../app/router.js";
import { session } from "../app/session.js";
import { formDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { counted, labelled } from "../parts/format.js";
import { badge, button, page } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { SOUL } from "./soul.js";

/**
 * @param {Schemas["Agent"]} agent
 * @param {"primary"} [kind]
 */
export function chatButton({ id, status }, kind) {
  const open = async () => go("chat", (await call("GET /api/agents/{id}/thread", { id })).conversation.id);
  return status === "active" && button("Chat", open, { icon: "chat", kind });
}

async function create() {
  let id = "";
  await formDialog({
    title: "New agent",
    about: "It starts with no tools, skills or documents. You grant them next.",
    fields: [
      { name: "name", required: true },
      { ...SOUL, attributes: { rows: 6, placeholder: "You edit prose. Be brief." } },
    ],
    action: "Create",
    async submit(body) {
      id = (await call("POST /api/agents", { body })).agent.id;
    },
  });
  if (id) go("agents", id);
}

async function importPackage() {
  const [file] = await pickFiles({ accept: ".zip" });
  if (file) go("agents", (await call("POST /api/agents/import", { body: { fileId: await upload(file) } })).agent.id);
}

/** @param {Schemas["Agent"]} agent */
function grants({ type, tools, skills, knowledge }) {
  if (type === "concierge") return "Managing agents";
  const parts = [
    tools.length && counted(tools.length, "tool"),
    skills.length && counted(skills.length, "skill"),
    knowledge.length && (knowledge.includes("*") ? "all documents" : counted(knowledge.length, "document")),
  ];
  return parts.filter(Boolean).join(", ") || "None";
}

export function agentList() {
  const list = pagedTable({
    load: (query) => call("GET /api/agents", { query }),
    filters: [{ name: "status", all: "Any status", options: labelled(["active", "archived"]) }],
    columns: [
      {
        title: "Agent",
        cell: ({ id, name, status, soul }) =>
          headed(
            [h("a", { href: href("agents", id) }, name), status === "archived" && badge("Archived", "warn")],
            soul,
          ),
      },
      { title: "Grants", cell: grants },
      {
        title: "Heartbeat",
        cell: ({ heartbeat, status }) =>
          heartbeat.enabled && status === "active"
            ? `Every ${heartbeat.fasterMinutes ?? heartbeat.intervalMinutes} min`
            : "Off",
      },
      { title: "", cell: (row) => chatButton(row) },
    ],
    empty: { icon: "agent", title: "No agents yet" },
  });
  const actions = session.managesTeam && [
    button("Import", importPackage, { icon: "upload" }),
    button("New agent", create, { icon: "plus", kind: "primary" }),
  ];
  const about = "Named assistants, each with its own instructions, tools and notes.";
  return page({ title: "Agents", about, actions }, list);
}
