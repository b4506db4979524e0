/** The sidebar's conversations. */
/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { socket } from "../app/connection.js";
import { href } from "../app/router.js";
import { debounced, fill, h } from "../parts/dom.js";
import { button } from "../parts/page.js";
import { messageOf } from "../parts/toast.js";

const PAGE = 50;
const AGES = /** @type {const} */ ([
  ["Today", 0],
  ["Yesterday", 1],
  ["Last 7 days", 7],
  ["Last 30 days", 30],
]);

export const listChanged = () => dispatchEvent(new Event("fiko:conversations"));

/** @param {Schemas["Conversation"]} conversation */
function age({ updatedAt }) {
  const days = Math.ceil((new Date().setHours(0, 0, 0, 0) - Date.parse(updatedAt)) / 86_400_000);
  return AGES.find(([, most]) => days <= most)?.[0] ?? "Older";
}

/** @param {Schemas["Conversation"]} conversation */
function entry({ id, title, state, match }) {
  const words = h(
    "span",
    { class: "grow clipped" },
    title,
    match && h("small", { class: "muted clipped" }, match.snippet),
  );
  const busy = state === "busy" && h("span", { class: "spinner", role: "img", "aria-label": "Replying" });
  const isCurrent = location.hash.split("/")[2] === id;
  const address = match ? href("chat", id, match.messageId) : href("chat", id);
  return h(
    "a",
    { href: address, class: "place", title, "data-id": id, "aria-current": isCurrent && "page" },
    words,
    busy,
  );
}

export function conversationList() {
  const search = h("input", {
    type: "search",
    placeholder: "Search chats",
    "aria-label": "Search chats",
    maxlength: 500,
  });
  const list = h("nav", { "aria-label": "Conversations" });
  /** @type {Schemas["Conversation"][]} */
  let items = [];
  let newest = 0;
  const more = button("Show more", () => load(items.length), { kind: "quiet" });
  new IntersectionObserver(([seen]) => seen.isIntersecting && more.click()).observe(more);

  /** @param {number} offset */
  async function load(offset) {
    const mine = ++newest;
    const limit = offset ? PAGE : Math.min(200, Math.max(PAGE, items.length));
    const query = { q: search.value.trim(), offset, limit };
    const page = await call("GET /api/conversations", { query }).catch(messageOf);
    if (mine !== newest) return;
    if (typeof page === "string") {
      if (!items.length) fill(list, h("p", { class: "muted" }, page));
      return;
    }
    items = [...new Map([...items.slice(0, offset), ...page.items].map((each) => [each.id, each])).values()];
    const focused = list.querySelector(":focus")?.getAttribute("data-id");
    const rows = items.map((each, at) => [
      (!at || age(items[at - 1]) !== age(each)) && h("h2", null, age(each)),
      entry(each),
    ]);
    const nothing = h("p", { class: "muted" }, query.q ? "No chat has those words." : "Your chats will appear here.");
    fill(list, rows.length ? rows : nothing, page.count === limit && more);
    if (focused) /** @type {HTMLElement | null} */ (list.querySelector(`[data-id="${CSS.escape(focused)}"]`))?.focus();
  }

  const reload = debounced(150, () => load(0));
  search.addEventListener("input", () => {
    items = [];
    reload();
  });
  addEventListener("fiko:conversations", reload);
  addEventListener("focus", reload);
  addEventListener("fiko:moved", () => {
    for (const link of list.querySelectorAll("a"))
      link.ariaCurrent = location.hash.split("/")[2] === link.dataset.id ? "page" : null;
  });
  socket.listen(({ type }) => ["open", "assistant.thinking", "conversation.state"].includes(type) && reload());
  load(0);
  return h("div", { class: "conversations" }, search, list);
}
