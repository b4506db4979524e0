/** @import { Child } from "../parts/dom.js" */
/** @import { Options, Schemas } from "../types/api" */
import { headed } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { h } from "../parts/dom.js";
import { bytes, number, when } from "../parts/format.js";
import { badge } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { isPending } from "./adding.js";

const POLL_MS = 800;
const STATES = /** @type {const} */ ({
  queued: ["Waiting", "plain"],
  processing: ["Reading", "info"],
  ready: ["Ready", "good"],
  failed: ["Failed", "bad"],
});

const COPIES = /** @type {const} */ ({
  queued: ["Waiting for LightRAG", "plain"],
  processing: ["LightRAG is indexing", "info"],
  ready: ["In LightRAG", "good"],
  failed: ["Not in LightRAG", "warn"],
});

/** @param {Schemas["KnowledgeDocument"]} row */
const isChanging = (row) => isPending(row) || Boolean(row.lightrag && isPending(row.lightrag));

/** @param {Schemas["KnowledgeDocument"]} row */
const badges = ({ status, lightrag }) => [
  badge(STATES[status][0], STATES[status][1]),
  lightrag && [" ", badge(COPIES[lightrag.status][0], COPIES[lightrag.status][1])],
];

/**
 * The team's documents. It follows those that are being read.
 * @param {((row: Schemas["KnowledgeDocument"]) => Child) | null} actions
 * @param {AbortSignal} signal
 */
export function documentTable(actions, signal) {
  let newest = 0;

  /** @param {Options<"GET /api/knowledge">["query"]} query */
  async function load(query) {
    const mine = ++newest;
    const read = () => call("GET /api/knowledge", { query });
    const shown = await read();
    const isCurrent = () => mine === newest && !signal.aborted;
    // Drawn again only on a change, since that takes the focus from its buttons.
    async function poll() {
      if (!isCurrent()) return;
      const now = await read().catch(() => shown);
      if (JSON.stringify(now) === JSON.stringify(shown)) setTimeout(poll, POLL_MS);
      else if (isCurrent()) list.reload();
    }
    if (shown.items.some(isChanging)) setTimeout(poll, POLL_MS);
    return shown;
  }

  const options = Object.entries(STATES).map(([value, [label]]) => ({ value, label }));
  const text = session.managesTeam
    ? "Add some, and Fiko answers from them and names its sources."
    : "The team's owners and admins add them.";
  /** @type {ReturnType<typeof pagedTable>} */
  const list = pagedTable({
    load,
    search: "Search titles",
    filters: [{ name: "status", all: "Any status", options }],
    columns: [
      {
        title: "Document",
        cell: (row) => [
          ...headed(row.title, row.filename !== row.title && row.filename),
          row.error && h("div", { class: "fault" }, row.error),
          row.warning && h("div", { class: "fault" }, row.warning),
          row.lightrag?.error && h("div", { class: "fault" }, row.lightrag.error),
        ],
      },
      { title: "Status", cell: badges },
      { title: "Passages", cell: (row) => number(row.passages), isNumber: true },
      { title: "Size", cell: (row) => bytes(row.sizeBytes), isNumber: true },
      { title: "Changed", cell: (row) => when(row.updatedAt) },
      ...(actions ? [{ title: "", cell: actions }] : []),
    ],
    empty: { icon: "file", title: "No documents yet", text },
  });
  return list;
}
