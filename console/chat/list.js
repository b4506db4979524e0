import { h } from "../parts/dom.js";

export function conversationList() {
  return h("div", { class: "conversations" });
}
