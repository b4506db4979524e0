/** `#/chat`, `#/chat/<conversation>` and `#/chat/<conversation>/<message to show>`. */
import { call } from "../app/api.js";
import { href, rename } from "../app/router.js";
import { session } from "../app/session.js";
import { composer } from "../chat/composer.js";
import { header } from "../chat/header.js";
import { Thread } from "../chat/thread.js";
import { fill, h, stylesheet } from "../parts/dom.js";
import { empty, notice } from "../parts/page.js";

await stylesheet("chat");

/**
 * The first start downloads a model, which takes minutes.
 * @param {AbortSignal} signal
 */
function readiness(signal) {
  const element = h("div", { role: "status" });
  async function look() {
    const { state, detail, percent } = (await call("GET /api/health")).chatModel;
    const progress = state === "loading" && h("progress", { max: 100, value: percent, "aria-label": "Model" });
    fill(
      element,
      state !== "ready" && notice([detail ?? "The model is loading.", progress], state === "failed" ? "bad" : "info"),
    );
    if (state !== "ready") setTimeout(() => signal.aborted || look().catch(() => {}), 1500);
  }
  if (session.system.status !== "ok") look().catch(() => {});
  return element;
}

/** @param {string} id */
const find = (id) =>
  call("GET /api/conversations/{id}", { id }).then(
    ({ conversation }) => conversation,
    (error) => (error.status === 404 ? null : Promise.reject(error)),
  );

/** @param {import("../app/router.js").Visit} visit */
export default async function (visit) {
  const { parts, signal } = visit;
  const [id, messageId] = parts;
  const thread = new Thread(id || undefined, signal);
  const opened = id ? await find(id) : undefined;
  if (opened === null) {
    const action = h("a", { class: "button", href: href("chat") }, "Start a new one");
    return empty({
      icon: "chat",
      title: "There is no such chat",
      text: "It was deleted, or is in another team.",
      action,
    });
  }
  thread.transcript.resetAt = opened?.resetAt;
  await thread.sync();
  if (messageId) await thread.transcript.reveal(messageId);
  thread.follow();
  thread.addEventListener("created", () => signal.aborted || rename("chat", thread.id ?? ""));

  const name = opened?.agentId ? opened.title : "Fiko";
  const about = opened?.agentId
    ? "It keeps its own notes, and one thread with you."
    : "Fiko can use tools, your documents and what it remembers.";
  const welcome = h(
    "div",
    { class: "welcome" },
    h("h2", null, opened?.agentId ? `Talk to ${name}` : "How can I help?"),
    h("p", { class: "muted" }, about),
  );
  const foot = h("footer", { class: "column" }, readiness(signal), composer(thread, name, visit));
  return h("div", { class: "chat" }, header(thread, opened), thread.transcript.element, welcome, foot);
}
