/** Where a message is typed. A draft is kept for its conversation until the server has it. */
/** @import { Thread } from "./thread.js" */
import { session } from "../app/session.js";
import { fill, h } from "../parts/dom.js";
import { button } from "../parts/page.js";
import { report } from "../parts/toast.js";
import { Draft } from "./draft.js";
import { microphoneButton } from "./microphone.js";
import { silence, speakerButton } from "./speaker.js";

/**
 * @param {Thread} thread
 * @param {string} name Whom it is to.
 * @param {import("../app/router.js").Visit} visit
 */
export function composer(thread, name, visit) {
  const draft = new Draft(thread);
  visit.guard(() => !draft.isKept);
  const box = h("textarea", { rows: 1, placeholder: `Message ${name}`, "aria-label": "Message", "data-first": true });
  const status = h("small", { class: "muted grow", role: "status" });
  let unconfirmed = "";

  function save() {
    draft.write(box.value, unconfirmed);
    box.style.height = "auto";
    if (box.value && box.isConnected) box.style.height = `${box.scrollHeight}px`;
  }

  /** @param {string} text */
  function keep(text) {
    box.value = [text, box.value].filter(Boolean).join("\n");
    save();
  }

  async function send() {
    const text = box.value;
    if (!text.trim() || thread.isRunning) return;
    [unconfirmed, box.value] = [text, ""];
    save();
    fill(status);
    silence();
    const error = await thread.send(text).catch((error) => error);
    unconfirmed = "";
    keep(error ? text : "");
    if (error) report(error);
  }

  /** @param {FileList | null | undefined} files */
  async function attach(files) {
    for (const file of [...(files ?? [])]) {
      fill(status, `Reading ${file.name}…`);
      try {
        const { addFile } = await import("../knowledge/adding.js");
        await addFile(file, () => {});
        fill(status, `${file.name} is in ${session.user ? "the team's" : "your"} knowledge. Ask about it.`);
      } catch (error) {
        fill(status);
        report(error);
      }
    }
  }

  box.value = draft.read();
  requestAnimationFrame(save);
  box.addEventListener("input", save);
  thread.addEventListener("created", save);
  // The button that was pressed is about to be hidden.
  thread.addEventListener("asked", () => matchMedia("(pointer: fine)").matches && box.focus());
  box.addEventListener("keydown", (event) => {
    // On a phone Enter makes a new line, and the button sends.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    send();
  });
  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.addEventListener("change", () => attach(picker.files).then(() => Object.assign(picker, { value: "" })));
  const add =
    session.managesTeam && button("Add files to the knowledge", () => picker.click(), { icon: "plus", isBare: true });
  const go = button("Send", () => void send(), { icon: "send", isBare: true, kind: "primary" });
  const stop = button("Stop", () => thread.stop(), { icon: "stop", isBare: true, kind: "primary", hidden: true });
  thread.addEventListener("change", () => {
    if (document.activeElement === stop && !thread.isRunning) box.focus();
    [go.hidden, stop.hidden] = [thread.isRunning, !thread.isRunning];
  });
  const microphone = microphoneButton(thread, { say: (text) => fill(status, text), keep }, visit);
  return h(
    "div",
    { class: "composer" },
    box,
    picker,
    h("div", { class: "row whole" }, add, status, speakerButton(), microphone, go, stop),
  );
}
