/** @import { Visit } from "../app/router.js" */
/** @import { Schemas } from "../types/api" */
import { finderButton } from "../abilities/finder.js";
import { pickFiles } from "../abilities/picking.js";
import { deleteButton } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { READABLE } from "../knowledge/adding.js";
import { documentTable } from "../knowledge/documents.js";
import { lightragCard } from "../knowledge/lightrag.js";
import { acceptDrops, uploads } from "../knowledge/uploads.js";
import { confirm, formDialog } from "../parts/dialog.js";
import { debounced, h } from "../parts/dom.js";
import { button, page } from "../parts/page.js";

const HEAD = {
  title: "Knowledge",
  about: "The team's documents, which Fiko answers from.",
};

function finder() {
  const how = session.system.features.find(({ key }) => key === "knowledge")?.detail;
  return finderButton({
    about: ["See which passages best match a question. ", how],
    async search(body) {
      const { items } = await call("POST /api/knowledge/search", { body });
      return items.map(({ score, title, page, text }) => ({
        score,
        text,
        title: page ? `${title}, page ${page}` : title,
      }));
    },
  });
}

/** @param {Schemas["KnowledgeDocument"]} [before] */
function pasteText(before) {
  /** @param {{title: string, content: string}} values */
  function submit({ title, content }) {
    const body = { title: title.trim() || null, content };
    return before ? call("PUT /api/knowledge/{id}", { id: before.id, body }) : call("POST /api/knowledge", { body });
  }
  return formDialog({
    title: before ? "Replace the text" : "Paste text",
    isWide: true,
    values: before,
    fields: [
      { name: "title", hint: before ? undefined : "Its first words, unless you give one." },
      { name: "content", label: "Text", kind: "textarea", required: true, attributes: { rows: 12 } },
    ],
    action: before ? "Replace" : "Add",
    submit,
  });
}

/** @param {Visit} visit */
export default function knowledge({ signal, guard }) {
  if (!session.managesTeam) {
    const table = documentTable(null, signal);
    return page({ ...HEAD, actions: finder() }, table, session.isAdmin && lightragCard(table.reload, signal));
  }

  const sending = uploads(debounced(100, () => signal.aborted || list.reload()));
  guard(sending.isBusy);

  /** @param {File[]} files */
  function take(files) {
    for (const file of files) sending.add(file);
  }

  /** @param {Schemas["KnowledgeDocument"]} [before] */
  async function paste(before) {
    if (await pasteText(before)) await list.reload();
  }

  /** @param {Schemas["KnowledgeDocument"]} row */
  async function replace(row) {
    if (!row.filename) return paste(row);
    const [file] = await pickFiles({ accept: READABLE });
    if (!file) return;
    const text = `${file.name} takes its place. The old content is found until the new one is ready.`;
    if (await confirm({ title: `Replace ${row.title}?`, text, action: "Replace" })) sending.add(file, row.id);
  }

  /** @type {ReturnType<typeof documentTable>} */
  const list = documentTable(
    (row) => [
      button("Replace", () => replace(row), { icon: "upload", isBare: true }),
      deleteButton({ title: `Delete ${row.title}?`, text: "Its file and its passages are deleted for good." }, () =>
        call("DELETE /api/knowledge/{id}", { id: row.id }).then(list.reload),
      ),
    ],
    signal,
  );

  const choose = () => pickFiles({ accept: READABLE, multiple: true }).then(take);
  const actions = [
    finder(),
    button("Paste text", () => paste()),
    button("Add files", choose, { icon: "upload", kind: "primary" }),
  ];
  const zone = h(
    "div",
    { class: "dropzone" },
    h("strong", null, "Drop files or folders here"),
    h("small", { class: "muted" }, "PDF, DOCX, Markdown, text, HTML, CSV or TSV, of up to 25 MiB each."),
  );
  const backend = session.isAdmin && lightragCard(list.reload, signal);
  const screen = page({ ...HEAD, actions }, zone, sending.element, list, backend);
  acceptDrops(screen, take, signal);
  return screen;
}
