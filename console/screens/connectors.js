/** @import { Visit } from "../app/router.js" */
import { call } from "../app/api.js";
import { go, href } from "../app/router.js";
import { session } from "../app/session.js";
import { connectorPage } from "../connectors/detail.js";
import { connectorEditor } from "../connectors/editor.js";
import { connectorList } from "../connectors/list.js";
import { serving } from "../connectors/serving.js";
import { button, page, tabs } from "../parts/page.js";

/** @param {Visit} visit */
export default async function connectors({ parts: [id, action] }) {
  if (id === "new" && session.managesTeam) return connectorEditor();
  if (id && id !== "clients") {
    const found = await call("GET /api/connectors/{id}", { id });
    return action === "edit" && session.managesTeam ? connectorEditor(found.connector) : connectorPage(found);
  }
  const actions =
    session.managesTeam && button("New connector", () => go("connectors", "new"), { icon: "plus", kind: "primary" });
  return page(
    { title: "Connectors", about: "Use the tools of other MCP servers, and let other assistants use Fiko's.", actions },
    tabs([
      { title: "Servers", href: href("connectors"), isCurrent: !id },
      { title: "Connect a client", href: href("connectors", "clients"), isCurrent: Boolean(id) },
    ]),
    id ? serving() : connectorList(),
  );
}
