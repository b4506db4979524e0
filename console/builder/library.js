/** What the list and the builder both do with a whole workflow. */
/** @import { Graph } from "./graph.js" */
import { call, save } from "../app/api.js";
import { confirm } from "../parts/dialog.js";
import { toast } from "../parts/toast.js";

const MAX_FILE_BYTES = 5_000_000;

/** @param {Graph} graph */
export function exportFile(graph) {
  save(new Blob([JSON.stringify(graph, null, 2)], { type: "application/json" }), `${graph.name || "workflow"}.json`);
}

/** @param {File} file Gives the new id. What a file says does not share it, nor make it run by itself. */
export async function importFile(file) {
  if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is too large to be a workflow.`);
  const given = await new Response(file).json().catch(() => null);
  if (!Array.isArray(given?.nodes)) throw new Error(`${file.name} is not a workflow: it must be JSON with "nodes".`);
  const body = { ...given, shared: false, schedule: given.schedule && { ...given.schedule, enabled: false } };
  const [fault] = (await call("POST /api/workflows/validate", { body })).errors;
  if (fault) throw new Error(`${file.name} cannot be imported. ${fault.field}: ${fault.message}`);
  const { workflow } = await call("POST /api/workflows", { body });
  toast(given.schedule || given.shared ? "Imported, with sharing and any schedule off." : "Imported.");
  return workflow.id;
}

/** @param {string} id Gives the copy's id. */
export async function duplicate(id) {
  const { workflow } = await call("POST /api/workflows/{id}/duplicate", { id });
  toast("Duplicated.");
  return workflow.id;
}

/** @type {(id: string, name: string) => Promise<boolean>} */
export async function discard(id, name) {
  const text = `“${name}” and all of its runs will be deleted.`;
  if (!(await confirm({ title: "Delete this workflow?", text, action: "Delete" }))) return false;
  await call("DELETE /api/workflows/{id}", { id });
  return true;
}
