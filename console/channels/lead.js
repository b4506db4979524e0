/** One lead: their merges, and their conversations to read. */
/** @import { Schemas } from "../types/api" */
import { deleteButton } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { go, href, refresh } from "../app/router.js";
import { session } from "../app/session.js";
import { Reply } from "../chat/reply.js";
import { h, stylesheet } from "../parts/dom.js";
import { when } from "../parts/format.js";
import { button, card, loaded, notice, page } from "../parts/page.js";
import { table } from "../parts/table.js";
import { mergeColumns } from "./merges.js";

await stylesheet("chat");

/** @param {Schemas["Lead"]} lead A stranger is named as a merge's record names them. */
export const nameOf = ({ id, externalId }) => externalId ?? `Visitor ${id.slice(-6)}`;

/** @param {Schemas["Message"]} message */
function shown(message) {
  if (message.role !== "user") return new Reply().settle(message, document.createDocumentFragment());
  return h(
    "article",
    { class: "question", "aria-label": "Their message" },
    h("p", null, message.content),
    h("small", { class: "muted" }, when(message.createdAt)),
    message.error && notice(message.error.message, "bad"),
  );
}

/**
 * @param {string} id
 * @param {string} thread
 */
async function transcript(id, thread) {
  /** @type {string | undefined} */
  let cursor;
  const messages = h("div", { class: "messages" });
  const older = button("Show earlier messages", read, { kind: "quiet" });
  async function read() {
    const query = { limit: 30, blocks: true, cursor };
    const { items, nextCursor } = await call("GET /api/leads/{id}/threads/{thread}/messages", { id, thread, query });
    messages.prepend(...items.map(shown));
    cursor = nextCursor;
    older.hidden = !cursor;
  }
  await read();
  return messages.firstChild ? [older, messages] : h("p", { class: "muted" }, "There are no messages.");
}

/** @param {string} id */
export async function leadPage(id) {
  const { lead, conversations, merges } = await call("GET /api/leads/{id}", { id });
  const question = {
    title: "Delete this lead?",
    text: "All that they wrote goes too, with the records of their merges.",
  };
  const remove = () => call("DELETE /api/leads/{id}", { id }).then(() => go("leads"));
  return page(
    {
      title: nameOf(lead),
      about: ["First wrote ", when(lead.createdAt), ", last seen ", when(lead.lastSeenAt), "."],
      actions: session.managesTeam && deleteButton(question, remove),
      back: href("leads"),
    },
    merges.length > 0 && table(mergeColumns(refresh), merges),
    conversations.map((thread) =>
      card(
        { title: `With ${thread.agentName}` },
        loaded(() => transcript(id, thread.id)),
      ),
    ),
  );
}
