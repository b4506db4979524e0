/** @import { Schemas } from "../types/api" */
import { finderButton } from "../abilities/finder.js";
import { deleteButton } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { editMemory, MEMORY_KINDS, ORIGINS, showHistory } from "../memory/editing.js";
import { memoryOff } from "../memory/off.js";
import { confirm } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { counted, number, when } from "../parts/format.js";
import { badge, button, card, page } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { toast } from "../parts/toast.js";

const HEAD = { title: "Memory", about: "Short notes about you, recalled when they bear on a message." };

export default function memory() {
  const off = memoryOff();
  if (off) return page(HEAD, off);

  /** @param {Schemas["Memory"]} [which] */
  async function edit(which) {
    if (await editMemory(which)) await list.reload();
  }

  /** @param {Schemas["Memory"]} row */
  const actions = (row) => [
    button("Edit", () => edit(row), { icon: "edit", isBare: true }),
    button("History", () => showHistory(row, list.reload), { icon: "history", isBare: true }),
    deleteButton({ title: "Delete this memory and its history?", text: row.content }, () =>
      call("DELETE /api/memories/{id}", { id: row.id }).then(list.reload),
    ),
  ];

  async function forget() {
    const text = "All your memories and their history are deleted for good. Your conversations stay.";
    if (!(await confirm({ title: "Forget everything about you?", text, action: "Forget me" }))) return;
    const { deleted } = await call("DELETE /api/memories", { query: { confirm: true } });
    toast(`Forgot ${counted(deleted, "memory", "memories")}.`);
    await list.reload();
  }

  /** @type {ReturnType<typeof pagedTable>} */
  const list = pagedTable({
    load: (query) => call("GET /api/memories", { query }),
    search: "Search memories",
    filters: [{ name: "kind", all: "All kinds", options: MEMORY_KINDS }],
    columns: [
      {
        title: "Memory",
        cell: (row) =>
          h(
            "div",
            { class: "row written" },
            row.content,
            row.tags.map((tag) => badge(tag)),
          ),
      },
      { title: "Origin", cell: (row) => badge(ORIGINS[row.origin], row.origin === "auto" ? "info" : "plain") },
      { title: "Recalled", cell: (row) => number(row.useCount), isNumber: true },
      { title: "Changed", cell: (row) => when(row.updatedAt) },
      { title: "", cell: actions },
    ],
    empty: { icon: "memory", title: "No memories yet", text: "Tell Fiko about yourself in a chat, or add one here." },
  });

  const finder = finderButton({
    about: "See which memories best match a message.",
    async search(body) {
      const { items } = await call("POST /api/memories/search", { body });
      return items.map(({ score, content }) => ({ score, title: content }));
    },
  });
  return page(
    { ...HEAD, actions: [finder, button("Add a memory", () => edit(), { icon: "plus", kind: "primary" })] },
    list,
    card({
      title: "Start afresh",
      about: "Delete all your memories. Nothing that you said before is learned again.",
      actions: button("Forget me", forget, { kind: "danger" }),
    }),
  );
}
