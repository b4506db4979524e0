/** @import { Visit } from "../app/router.js" */
import { call } from "../app/api.js";
import { go, href } from "../app/router.js";
import { session } from "../app/session.js";
import { button, page, tabs } from "../parts/page.js";
import { toolPage } from "../tools/detail.js";
import { toolEditor } from "../tools/editor.js";
import { toolList } from "../tools/list.js";
import { permissions } from "../tools/permissions.js";
import { mayEdit } from "../tools/terms.js";

/** @param {Visit} visit */
export default async function tools({ parts: [id, action] }) {
  if (id === "new" && session.managesTeam) return toolEditor();
  if (id && id !== "permissions") {
    const { tool } = await call("GET /api/tools/{id}", { id });
    return action === "edit" && mayEdit(tool) ? toolEditor(tool) : toolPage(tool);
  }
  const actions =
    session.managesTeam && button("New tool", () => go("tools", "new"), { icon: "plus", kind: "primary" });
  return page(
    {
      title: "Tools",
      about: "What the model can do: built-in tools, and HTTP requests that the team defines.",
      actions,
    },
    tabs([
      { title: "Tools", href: href("tools"), isCurrent: !id },
      { title: "Permissions", href: href("tools", "permissions"), isCurrent: Boolean(id) },
    ]),
    id ? await permissions() : toolList(),
  );
}
