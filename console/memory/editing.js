/** @import { Body, Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { dialog, formDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { when } from "../parts/format.js";
import { button, empty, loaded } from "../parts/page.js";
import { toast } from "../parts/toast.js";

export const MEMORY_KINDS = [
  { value: "long_term", label: "Long term" },
  { value: "semantic", label: "Fact" },
  { value: "episodic", label: "Event" },
];
export const ORIGINS = { user: "Written", auto: "Learned" };

/**
 * Adds one if none is given. Gives whether it was saved.
 * @param {Schemas["Memory"]} [memory]
 */
export function editMemory(memory) {
  /** @param {Body<"POST /api/memories">} body */
  async function submit(body) {
    if (memory) return call("PUT /api/memories/{id}", { id: memory.id, body });
    const { outcome } = await call("POST /api/memories", { body });
    if (outcome !== "created") toast("Fiko knew that already.");
  }
  return formDialog({
    title: memory ? "Edit memory" : "Add a memory",
    about: memory?.origin === "auto" && "Once you edit it, nothing that Fiko learns will replace it.",
    values: memory,
    fields: [
      { name: "content", label: "Memory", kind: "textarea", required: true, hint: "One fact, in 4 to 400 characters." },
      { name: "kind", kind: "select", options: MEMORY_KINDS, isHalf: true },
      { name: "tags", kind: "list", hint: "With commas between.", isHalf: true },
    ],
    submit,
  });
}

/**
 * @param {Schemas["Memory"]} memory
 * @param {() => unknown} onRestore
 */
export function showHistory({ id, content }, onRestore) {
  /** @param {Schemas["EarlierText"]} earlier */
  function entry(earlier) {
    async function restore() {
      await call("POST /api/memories/{id}/history/{text}/restore", { id, text: earlier.id });
      opened.close();
      toast("Restored.");
      onRestore();
    }
    const note = h("small", { class: "muted" }, `${ORIGINS[earlier.origin]}, replaced `, when(earlier.replacedAt));
    const words = h("div", { class: "grow" }, h("p", null, earlier.content), note);
    return h("li", { class: "row whole" }, words, button("Restore", restore));
  }
  const texts = loaded(async () => {
    const { items } = await call("GET /api/memories/{id}/history", { id });
    if (items.length) return h("ul", { class: "entries" }, items.map(entry));
    return empty({ icon: "history", title: "No earlier texts", text: "They are kept when it is edited or replaced." });
  });
  const opened = dialog({ title: "History" }, h("p", null, h("strong", null, "Now: "), content), texts);
}
