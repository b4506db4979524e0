/** A connector's tools. All that the model would read of one is shown, since that is what a person approves. */
/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { href } from "../app/router.js";
import { session } from "../app/session.js";
import { confirm } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { contains } from "../parts/fields.js";
import { counted } from "../parts/format.js";
import { badge, button, card, code, empty } from "../parts/page.js";
import { table } from "../parts/table.js";
import { report } from "../parts/toast.js";

/** @typedef {Schemas["ConnectorTool"]} Tool */

const MANY = 8;

/** @param {Tool} tool */
function described(tool) {
  const name = tool.problem ? tool.name : h("a", { href: href("tools", tool.name) }, tool.name);
  return [
    h(
      "div",
      { class: "row headline" },
      name,
      tool.readOnly && badge("Says it only reads"),
      tool.status === "changed" && badge("Changed since it was enabled", "warn"),
      tool.problem && badge("Unusable", "bad"),
    ),
    h("div", { class: "written muted" }, tool.problem ?? (tool.description || tool.title)),
    !tool.problem && h("details", null, h("summary", { class: "muted" }, "Input schema"), code(tool.inputSchema)),
  ];
}

/**
 * @param {string} id
 * @param {Tool[]} tools
 */
export function toolsCard(id, tools) {
  if (!tools.length) return card({}, empty({ icon: "tool", title: "The server offers no tools" }));
  const place = h("div");
  const filter = h("input", {
    type: "search",
    placeholder: "Filter tools",
    "aria-label": "Filter tools",
    oninput: draw,
  });
  const shown = () => tools.filter((tool) => contains(`${tool.name} ${tool.description}`, filter.value));

  /**
   * @param {Tool[]} chosen
   * @param {boolean} isOn
   */
  async function switchTools(chosen, isOn) {
    const enable = Object.fromEntries(chosen.map(({ name, digest }) => [name, digest]));
    await call("PUT /api/connectors/{id}/tools", { id, body: isOn ? { enable } : { disable: Object.keys(enable) } });
    for (const tool of chosen) tool.status = isOn ? "enabled" : "disabled";
  }

  /** @param {Tool} tool */
  function enabled(tool) {
    const checked = tool.status === "enabled";
    if (tool.problem || !session.managesTeam) return checked ? "Yes" : "No";
    const box = h("input", { type: "checkbox", checked, "aria-label": `Enable ${tool.name}` });
    box.addEventListener("change", () =>
      switchTools([tool], box.checked).then(
        () => box.closest("tr")?.querySelector(".badge.warn")?.remove(),
        (error) => {
          box.checked = tool.status === "enabled";
          report(error);
        },
      ),
    );
    return box;
  }

  /** @param {boolean} isOn */
  async function switchShown(isOn) {
    const chosen = shown().filter((tool) => !tool.problem);
    const text = "The model will read their descriptions, and may send this server what is in a conversation.";
    if (isOn && !(await confirm({ title: `Enable ${counted(chosen.length, "tool")}?`, text, action: "Enable" })))
      return;
    await switchTools(chosen, isOn);
    draw();
  }

  function draw() {
    const columns = [
      { title: "Tool", cell: described },
      { title: "Enabled", cell: enabled },
    ];
    fill(place, shown().length ? table(columns, shown()) : empty({ icon: "search", title: "Nothing matches" }));
  }

  draw();
  const actions = session.managesTeam && [
    button("Enable all", () => switchShown(true)),
    button("Disable all", () => switchShown(false)),
  ];
  const about = "Read a tool before you enable it. If the server changes it later, it is disabled again.";
  return card({ title: "Tools", about, actions }, tools.length > MANY && filter, place);
}
