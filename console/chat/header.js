/** Whom a conversation is with, and what can be done to it. */
/** @import { Schemas } from "../types/api" */
/** @import { Thread } from "./thread.js" */
import { call, everything, request, save } from "../app/api.js";
import { go, mayLeave, refresh } from "../app/router.js";
import { confirm, formDialog } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { KINDS } from "../parts/fields.js";
import { button } from "../parts/page.js";
import { report } from "../parts/toast.js";
import { listChanged } from "./list.js";

/** @typedef {Schemas["Conversation"]} Conversation */

/**
 * @param {string} label
 * @param {string} value
 * @param {import("../parts/fields.js").Option[]} options
 * @param {(value: string) => Promise<unknown>} pick
 */
function picker(label, value, options, pick) {
  const { element, read } = KINDS.select(value, options);
  element.ariaLabel = label;
  element.addEventListener("change", () => pick(read()).catch(report));
  return element;
}

/** @param {Conversation | undefined} conversation */
async function agentPicker(conversation) {
  const agents = await everything((query) => call("GET /api/agents", { query }));
  const offered = agents.filter((agent) => agent.status === "active" || agent.id === conversation?.agentId);
  const options = [{ value: "", label: "Assistant" }, ...offered.map(({ id, name }) => ({ value: id, label: name }))];
  return picker("Agent", conversation?.agentId ?? "", options, async (id) =>
    id ? go("chat", (await call("GET /api/agents/{id}/thread", { id })).conversation.id) : go("chat"),
  );
}

/** @param {Thread} thread */
async function modelPicker(thread) {
  const chosen = sessionStorage.getItem("fiko.model") ?? "";
  // A message may be sent before the list comes.
  thread.model = chosen;
  const { models, defaultModel } = await call("GET /api/models");
  const others = models
    .filter(({ kind }) => kind === "chat")
    .map(({ name }) => name)
    .filter((name) => ![defaultModel, `${defaultModel}:latest`].includes(name));
  thread.model = others.includes(chosen) ? chosen : "";
  const options = [{ value: "", label: defaultModel ?? "Default model" }, ...others];
  return (
    others.length > 0 &&
    picker("Model", thread.model, options, async (name) => {
      thread.model = name;
      sessionStorage.setItem("fiko.model", name);
    })
  );
}

/**
 * A long conversation comes in parts.
 * @param {Conversation} conversation
 * @param {"markdown" | "json"} format
 */
async function exportAs({ id, title }, format) {
  /** @type {string[]} */
  const parts = [];
  /** @type {string | null} */
  let cursor = null;
  do {
    const response = await request("GET /api/conversations/{id}/export", { id, query: { format, cursor } });
    parts.push(await response.text());
    cursor = response.headers.get("X-Next-Cursor");
  } while (cursor);
  if (format === "markdown") return save(new Blob(parts), `${title}.md`);
  const read = parts.map((part) => JSON.parse(part));
  save(
    new Blob([JSON.stringify({ ...read[0], messages: read.flatMap((part) => part.messages) }, null, 2)]),
    `${title}.json`,
  );
}

/**
 * @param {Conversation} conversation Its title may change.
 * @param {() => unknown} changed
 */
function menu(conversation, changed) {
  const { id, agentId } = conversation;
  async function rename() {
    const { title } = conversation;
    const submit = (/** @type {{title: string}} */ body) => call("PUT /api/conversations/{id}", { id, body });
    if (await formDialog({ title: "Rename", fields: [{ name: "title", required: true }], values: { title }, submit }))
      changed();
  }
  async function afresh() {
    if (!(await mayLeave())) return;
    await call("POST /api/agents/{id}/thread/reset", { id: agentId ?? "" });
    refresh();
  }
  async function remove() {
    if (
      !(await confirm({
        title: "Delete this chat?",
        text: `“${conversation.title}” and all its messages go for good.`,
        action: "Delete",
      }))
    )
      return;
    await call("DELETE /api/conversations/{id}", { id });
    listChanged();
    go("chat");
  }
  const items = h(
    "div",
    { id: "chat-menu", class: "menu", popover: "auto" },
    agentId
      ? button("Start afresh", afresh, { icon: "retry", kind: "quiet" })
      : button("Rename", rename, { icon: "edit", kind: "quiet" }),
    button("Export as Markdown", () => exportAs(conversation, "markdown"), { icon: "download", kind: "quiet" }),
    button("Export as JSON", () => exportAs(conversation, "json"), { icon: "download", kind: "quiet" }),
    button("Delete", remove, { icon: "trash", kind: "quiet" }),
  );
  items.addEventListener("click", () => items.togglePopover(false));
  return [button("More", () => {}, { icon: "more", isBare: true, popovertarget: items.id }), items];
}

/**
 * @param {Thread} thread
 * @param {Conversation | undefined} opened
 */
export function header(thread, opened) {
  const title = h("h1", { class: "grow clipped" });
  const actions = h("span");
  const pickers = h("span", { class: "row whole pickers" });
  /** @type {Conversation | undefined} */
  let known;

  /** @param {Conversation | undefined} conversation */
  function show(conversation) {
    // The menu is made once, since it may be open.
    if (known) Object.assign(known, conversation);
    else if (conversation) {
      known = conversation;
      fill(
        actions,
        menu(known, () => reread().then(listChanged)),
      );
    }
    fill(title, h("span", { class: (!known || known.agentId) && "unseen" }, known?.title ?? "New chat"));
    document.title = `${known?.title ?? "New chat"} · Fiko`;
  }
  const reread = () =>
    call("GET /api/conversations/{id}", { id: thread.id ?? "" }).then(
      (read) => title.isConnected && show(read.conversation),
      report,
    );

  // Its first message gives it a title, and editing that message changes the title.
  const firstId = () => thread.transcript.messages[0]?.id;
  let namedBy = firstId();
  thread.addEventListener("change", () => {
    if (namedBy === firstId()) return;
    namedBy = firstId();
    reread();
  });
  show(opened);
  agentPicker(opened).then((element) => pickers.prepend(element), report);
  // With the model server down there is nothing to pick, and sending says why.
  if (!opened?.agentId)
    modelPicker(thread).then(
      (element) => element && pickers.append(element),
      () => {},
    );
  return h("header", { class: "row whole" }, pickers, title, actions);
}
