/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { confirm } from "../parts/dialog.js";
import { button } from "../parts/page.js";
import { toast } from "../parts/toast.js";

/**
 * @param {() => unknown} changed
 * @returns {import("../parts/table.js").Column<Schemas["Merge"]>[]}
 */
export function mergeColumns(changed) {
  /** @param {Schemas["Merge"]} merge */
  async function undo({ id }) {
    const text = "The messages that moved go back to the anonymous visitor, and later ones stay. It cannot be redone.";
    if (!(await confirm({ title: "Undo this merge?", text, action: "Undo the merge" }))) return;
    await call("POST /api/leads/merges/{merge}/undo", { merge: id });
    toast("Undone.");
    await changed();
  }
  return [
    { title: "What happened", cell: (merge) => merge.text },
    { title: "", cell: (merge) => merge.state === "merged" && button("Undo", () => undo(merge), { icon: "undo" }) },
  ];
}
