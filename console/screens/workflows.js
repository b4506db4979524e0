/** @import { Visit } from "../app/router.js" */
/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { go, href } from "../app/router.js";
import { session } from "../app/session.js";
import { definitionOf } from "../builder/graph.js";
import { discard, duplicate, exportFile, importFile } from "../builder/library.js";
import { h } from "../parts/dom.js";
import { when } from "../parts/format.js";
import { badge, button, page } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { report } from "../parts/toast.js";

/** @typedef {Schemas["Workflow"]} Workflow */

/** @param {Visit} visit */
export default async function workflows(visit) {
  if (visit.parts[0]) return (await import("../builder/editor.js")).editor(visit);
  const create = button("New workflow", () => go("workflows", "new"), { icon: "plus", kind: "primary" });
  const picker = h("input", { type: "file", accept: ".json,application/json", hidden: true });
  picker.addEventListener("change", async () => {
    const file = picker.files?.[0];
    if (file) await importFile(file).then((id) => go("workflows", id), report);
    picker.value = "";
  });

  /** @type {(workflow: Workflow) => (HTMLElement | false)[]} */
  const actions = (workflow) => [
    button("Duplicate", () => duplicate(workflow.id).then(list.reload), { icon: "copy", isBare: true }),
    button("Export", () => exportFile(definitionOf(workflow)), { icon: "download", isBare: true }),
    workflow.userId === session.userId &&
      button("Delete", async () => (await discard(workflow.id, workflow.name)) && list.reload(), {
        icon: "trash",
        isBare: true,
      }),
  ];
  const list = pagedTable({
    load: (query) => call("GET /api/workflows", { query }),
    search: "Search workflows",
    columns: [
      { title: "Name", cell: heading },
      { title: "Steps", cell: (workflow) => workflow.nodes.length, isNumber: true },
      {
        title: "Next run",
        cell: ({ schedule }) => schedule && (schedule.enabled ? when(schedule.nextRunAt) : "Paused"),
      },
      { title: "Changed", cell: (workflow) => when(workflow.updatedAt) },
      { title: "", cell: actions },
    ],
    empty: {
      icon: "workflow",
      title: "No workflows yet",
      text: "Join the model, tools and your documents into steps that run the same way each time.",
    },
  });
  const importer = button("Import", () => picker.click(), { icon: "upload" });
  return page(
    { title: "Workflows", about: "Steps that run when you ask, or on a schedule.", actions: [importer, create] },
    list,
    picker,
  );
}

/** @param {Workflow} workflow */
function heading({ id, name, description, shared, userId }) {
  return [
    h("a", { href: href("workflows", id) }, name),
    shared && [" ", badge(userId === session.userId ? "Shared" : "Shared with you", "info")],
    description && h("p", { class: "muted" }, description),
  ];
}
