/** @import { Schemas } from "../types/api" */
import { deleteButton } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { go, href, refresh } from "../app/router.js";
import { session } from "../app/session.js";
import { h } from "../parts/dom.js";
import { counted, when } from "../parts/format.js";
import { button, card, facts, notice, page } from "../parts/page.js";
import { toast } from "../parts/toast.js";
import { statusBadge } from "./list.js";
import { toolsCard } from "./tools.js";

/** @param {Schemas["OneConnector"]} found */
export function connectorPage({ connector, tools }) {
  const { id, name, error } = connector;
  async function readAgain() {
    const now = (await call("POST /api/connectors/{id}/refresh", { id })).connector;
    toast(now.error ?? `It has ${counted(now.toolCount, "tool")}.`, now.error ? "bad" : "good");
    await refresh();
  }
  const actions = session.managesTeam && [
    button("Refresh", readAgain, { icon: "retry" }),
    button("Edit", () => go("connectors", id, "edit"), { icon: "edit" }),
    deleteButton({ title: `Delete ${name}?`, text: "Skills, agents and workflows can no longer use its tools." }, () =>
      call("DELETE /api/connectors/{id}", { id }).then(() => go("connectors")),
    ),
  ];
  const details = facts([
    ["Status", statusBadge(connector)],
    ["URL", h("code", { class: "written" }, connector.url)],
    ["Server", connector.server ?? "—"],
    ["MCP revision", connector.protocolVersion ?? "—"],
    ["Tools read", connector.checkedAt ? when(connector.checkedAt) : "Never"],
  ]);
  return page(
    { title: name, actions, back: href("connectors") },
    error && notice(error, "bad"),
    card({}, details),
    connector.checkedAt && toolsCard(id, tools),
  );
}
