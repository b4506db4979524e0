/** @import { Schemas } from "../types/api" */
import { finderButton } from "../abilities/finder.js";
import { deleteButton, headed } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { go, href } from "../app/router.js";
import { session } from "../app/session.js";
import { h } from "../parts/dom.js";
import { labelled, when } from "../parts/format.js";
import { button, page } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { authorMarks, STATUSES, statusBadge } from "./marks.js";

/** @param {Schemas["Skill"]} skill */
const link = ({ id, name }) => h("a", { href: href("skills", id) }, name);

function finder() {
  const options = [
    { value: "hybrid", label: "Meaning and words" },
    { value: "semantic", label: "Meaning" },
    { value: "keyword", label: "Words" },
  ];
  return finderButton({
    about: "See which active skills best match a message.",
    fields: [{ name: "mode", label: "Match by", kind: "select", options }],
    async search(body) {
      const { items } = await call("POST /api/skills/search", { body });
      return items.map(({ score, skill }) => ({ score, title: link(skill), text: skill.description }));
    },
  });
}

export function skillList() {
  /** @param {Schemas["Skill"]} skill */
  function actions({ id, name, status }) {
    const isActive = status === "active";
    const flip = () =>
      call("PUT /api/skills/{id}/status", { id, body: { status: isActive ? "disabled" : "active" } }).then(list.reload);
    const duplicate = async () => go("skills", (await call("POST /api/skills/{id}/duplicate", { id })).skill.id);
    return [
      button(isActive ? "Disable" : "Activate", flip, { kind: "quiet" }),
      button("Duplicate", duplicate, { icon: "copy", isBare: true }),
      deleteButton({ title: `Delete ${name}?`, text: "Agents that have it lose it too." }, () =>
        call("DELETE /api/skills/{id}", { id }).then(list.reload),
      ),
    ];
  }

  /** @type {ReturnType<typeof pagedTable>} */
  const list = pagedTable({
    async load(query) {
      const { items } = await call("GET /api/skills", { query });
      const mark = await authorMarks(items);
      return { items: items.map((skill) => ({ ...skill, mark: mark(skill) })) };
    },
    search: "Search skills",
    filters: [{ name: "status", all: "Any status", options: labelled(STATUSES) }],
    columns: [
      { title: "Skill", cell: (row) => headed([link(row), row.mark], row.description) },
      {
        title: "Uses",
        cell: (row) => (row.executorType === "llm" ? "Instructions" : `${row.executorConfig.tool || "—"}`),
      },
      { title: "Status", cell: statusBadge },
      { title: "Changed", cell: (row) => when(row.updatedAt) },
      ...(session.managesTeam ? [{ title: "", cell: actions }] : []),
    ],
    empty: {
      icon: "skill",
      title: "No skills yet",
      text: "A skill might say how your weekly report is laid out, or when to look a customer up.",
    },
  });
  const add = session.managesTeam && button("New skill", () => go("skills", "new"), { icon: "plus", kind: "primary" });
  const about = "They tell the model how to do a kind of task, or when to use a tool.";
  return page({ title: "Skills", about, actions: [finder(), add] }, list);
}
