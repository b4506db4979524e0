/** @import { Schemas } from "../types/api" */
import { headed } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { href } from "../app/router.js";
import { session } from "../app/session.js";
import { h } from "../parts/dom.js";
import { when } from "../parts/format.js";
import { button } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { statusBadge } from "../skills/marks.js";

/**
 * The skills that it wrote.
 * @param {Schemas["Agent"]} agent
 */
export function writtenTab({ id, skills }) {
  let attached = skills;

  /** @param {Schemas["Skill"]} skill */
  function toggle(skill) {
    const isAttached = attached.includes(skill.id);
    async function flip() {
      // The whole list is sent, so it is read afresh.
      const others = (await call("GET /api/agents/{id}", { id })).agent.skills.filter((each) => each !== skill.id);
      const body = { skills: isAttached ? others : [...others, skill.id] };
      attached = (await call("PUT /api/agents/{id}", { id, body })).agent.skills;
      await list.reload();
    }
    return button(isAttached ? "Detach" : "Attach", flip);
  }

  /** @type {ReturnType<typeof pagedTable>} */
  const list = pagedTable({
    load: (query) => call("GET /api/skills", { query: { ...query, authorAgentId: id } }),
    columns: [
      { title: "Skill", cell: (row) => headed(h("a", { href: href("skills", row.id) }, row.name), row.description) },
      { title: "Status", cell: statusBadge },
      { title: "Attached", cell: (row) => (attached.includes(row.id) ? "Yes" : "No") },
      { title: "Written", cell: (row) => when(row.createdAt) },
      ...(session.managesTeam ? [{ title: "", cell: toggle }] : []),
    ],
    empty: { icon: "skill", title: "It has written no skills", text: "An owner or admin can ask it to, in a chat." },
  });
  const about = "The skills that it wrote. A draft affects nobody until it is attached, so read it first.";
  return [h("p", { class: "muted" }, about), list];
}
