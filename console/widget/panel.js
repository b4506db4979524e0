/** The open chat. It is connected only while somebody can see it. */
import { fill, h } from "../parts/dom.js";
import { icon } from "../parts/icons.js";
import { Thread } from "./thread.js";
import { Transcript } from "./transcript.js";

const FULL_SCREEN = "(width < 520px), (height < 480px)";

/**
 * @param {string} label
 * @param {import("../parts/icons.js").IconName} picture
 * @param {import("../parts/dom.js").Attributes} attributes
 */
const iconButton = (label, picture, attributes) =>
  h("button", { "aria-label": label, title: label, ...attributes }, icon(picture));

/** @param {import("./launcher.js").Setting} setting */
export function panel(setting) {
  const { title, greeting } = setting.options;
  let maxText = Number.POSITIVE_INFINITY;

  const transcript = new Transcript(greeting, (cursor) => thread.older(cursor));
  const heading = h("h2", { id: "title", dir: "auto" }, title || "Chat");
  const status = h("p", { class: "status", role: "status" });
  const problem = h("p", { class: "problem", role: "alert" });
  const box = h("textarea", { rows: 1, dir: "auto", placeholder: "Write a message", "aria-label": "Message" });
  const send = iconButton("Send", "send", { class: "round", onclick: submit });
  const stop = iconButton("Stop", "stop", { class: "round", hidden: true, onclick: () => thread.stop() });
  /** @type {HTMLDialogElement} */
  const element = h(
    "dialog",
    { "aria-labelledby": "title" },
    h("header", null, heading, iconButton("Close the chat", "close", { onclick: () => element.close() })),
    transcript.element,
    status,
    problem,
    h("footer", null, box, send, stop),
  );

  /** @type {Thread} */
  const thread = new Thread(setting, {
    transcript,
    describe(about) {
      fill(heading, title || about.agentName);
      maxText = about.maxText;
    },
    connection(state) {
      const retry = h("button", { class: "link", onclick: () => thread.resume() }, "Try again");
      const words = {
        ready: "",
        connecting: "Connecting…",
        failing: "The chat cannot be reached. Still trying…",
        unavailable: ["The chat is not available now. ", retry],
      };
      if (status.matches(":focus-within")) box.focus();
      status.dataset.state = state;
      fill(status, words[state]);
    },
    busy(isBusy) {
      if ((isBusy ? send : stop).matches(":focus")) box.focus();
      send.hidden = isBusy;
      stop.hidden = !isBusy;
    },
    veil: (isVeiled) => element.classList.toggle("veiled", isVeiled),
    giveBack(text, why) {
      box.value = [text, box.value].filter(Boolean).join("\n");
      fill(problem, why);
    },
    dropDraft() {
      box.value = "";
      fill(problem);
    },
  });

  function submit() {
    const text = box.value.trim();
    if (!text || send.hidden) return;
    const { length } = [...text];
    fill(problem, length > maxText && `A message may have ${maxText} characters; this one has ${length}.`);
    if (length > maxText) return;
    box.value = "";
    thread.say(text);
  }

  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  });
  element.addEventListener("keydown", (event) => event.key === "Escape" && !event.isComposing && element.close());

  const refresh = () => (element.open && !document.hidden ? thread.resume() : thread.pause());
  element.addEventListener("close", refresh);
  document.addEventListener("visibilitychange", refresh);
  for (const type of ["fiko:identity", "online"]) addEventListener(type, refresh);
  addEventListener("fiko:close", () => element.close());
  setting.tabs.addEventListener("message", ({ data }) => (data === "spoke" ? thread.follow() : refresh()));

  function open() {
    if (!element.open) {
      // Where it covers the page, the keyboard must not wander behind it.
      if (matchMedia(FULL_SCREEN).matches) element.showModal();
      else element.show();
      refresh();
    }
    box.focus();
  }
  return { element, open };
}
