/** @import { Schemas } from "../types/api" */
import { headed } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { href } from "../app/router.js";
import { h } from "../parts/dom.js";
import { labelled } from "../parts/format.js";
import { badge } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { report, toast } from "../parts/toast.js";
import { KIND_NAMES, lacking, maySwitch, RISKS, riskBadge } from "./terms.js";

/**
 * @param {Schemas["ToolView"]} tool
 * @param {boolean} isOn
 */
export async function switchTool({ id, name, builtin }, isOn) {
  const status = isOn ? "enabled" : "disabled";
  await call("PUT /api/tools/{id}/status", { id, body: { status } });
  toast(`${name} is ${status} for ${builtin ? "everybody" : "the team"}.`);
}

/** @param {Schemas["ToolView"]} tool */
function enabled(tool) {
  const checked = tool.status === "enabled";
  if (!maySwitch(tool)) return checked ? "Yes" : "No";
  const box = h("input", { type: "checkbox", checked, "aria-label": `Enable ${tool.name}` });
  box.addEventListener("change", () => {
    const isOn = box.checked;
    switchTool(tool, isOn).catch((error) => {
      box.checked = !isOn;
      report(error);
    });
  });
  return box;
}

export function toolList() {
  const kinds = Object.entries(KIND_NAMES).map(([value, label]) => ({ value, label }));
  return pagedTable({
    load: (query) => call("GET /api/tools", { query }),
    search: "Search tools",
    filters: [
      { name: "kind", all: "All kinds", options: kinds },
      { name: "risk", all: "Any risk", options: labelled(RISKS) },
      { name: "status", all: "Any status", options: labelled(["enabled", "disabled"]) },
    ],
    columns: [
      {
        title: "Tool",
        cell: (row) =>
          headed(
            [h("a", { href: href("tools", row.id) }, row.name), !row.allowed && badge(`Needs ${lacking(row)}`, "warn")],
            row.description || row.title,
          ),
      },
      { title: "Kind", cell: (row) => KIND_NAMES[row.kind] },
      { title: "Risk", cell: riskBadge },
      { title: "Enabled", cell: enabled },
    ],
    empty: { icon: "tool", title: "No tools" },
  });
}
