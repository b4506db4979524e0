/** @import { Schemas } from "../types/api" */
import { deleteButton } from "../abilities/pieces.js";
import { trial } from "../abilities/trial.js";
import { call } from "../app/api.js";
import { go, href, refresh } from "../app/router.js";
import { confirm } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { duration } from "../parts/format.js";
import { button, card, code, facts, notice, page } from "../parts/page.js";
import { switchTool } from "./list.js";
import { KIND_NAMES, lacking, mayEdit, maySwitch, riskBadge } from "./terms.js";

/** @param {Schemas["ToolView"]} tool */
function trying(tool) {
  if (tool.status === "disabled") return notice("It is disabled.", "warn");
  if (!tool.executable) return notice("It only describes an action, and cannot be run.");
  if (!tool.allowed) {
    const link = h("a", { href: href("tools", "permissions") }, "your permissions");
    return notice(["To run it, ", link, ` must also allow: ${lacking(tool)}.`], "warn");
  }
  const isRisky = ["high", "critical"].includes(tool.risk) || tool.permissions.includes("delete");
  const question = { title: `Run ${tool.name}?`, text: "What it does may be impossible to undo.", action: "Run" };
  return trial({
    schema: tool.inputSchema,
    run: async (input) =>
      isRisky && !(await confirm(question))
        ? null
        : call("POST /api/tools/{id}/execute", { id: tool.id, body: { input } }),
  });
}

/** @param {Schemas["ToolView"]} tool */
export function toolPage(tool) {
  const { id, name, config } = tool;
  const isOn = tool.status === "enabled";
  const actions = [
    maySwitch(tool) && button(isOn ? "Disable" : "Enable", () => switchTool(tool, !isOn).then(refresh)),
    tool.kind === "connector" &&
      button("Its connector", () => go("connectors", String(config.connectorId)), { icon: "plug" }),
    mayEdit(tool) && button("Edit", () => go("tools", id, "edit"), { icon: "edit" }),
    mayEdit(tool) &&
      deleteButton({ title: `Delete ${name}?`, text: "Skills, agents and workflows can no longer use it." }, () =>
        call("DELETE /api/tools/{id}", { id }).then(() => go("tools")),
      ),
  ];
  const details = facts([
    ["Kind", tool.kind === "http" ? h("code", null, `${config.method} ${config.url}`) : KIND_NAMES[tool.kind]],
    ["Risk", riskBadge(tool)],
    ["Permissions", tool.permissions.join(", ") || "execute"],
    ["Time limit", tool.timeoutMs ? duration(tool.timeoutMs) : "The default"],
    ["Attempts", tool.retry.maxAttempts],
    ["Tags", tool.tags.join(", ") || "—"],
  ]);
  const schema = h("details", null, h("summary", { class: "muted" }, "Input schema"), code(tool.inputSchema));
  return page(
    { title: name, about: tool.description || tool.title, actions, back: href("tools") },
    card({ title: "Try it", about: "This really runs it, with your permissions." }, trying(tool)),
    card({ title: "Details" }, details, schema),
  );
}
