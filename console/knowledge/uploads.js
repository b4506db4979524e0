import { droppedFiles } from "../abilities/picking.js";
import { fill, h } from "../parts/dom.js";
import { bytes } from "../parts/format.js";
import { button } from "../parts/page.js";
import { messageOf, report, toast } from "../parts/toast.js";
import { sendFile } from "./adding.js";

const AT_ONCE = 3;

/**
 * The files that are on their way, and those that were refused. They go on after the screen is left.
 * @param {() => unknown} onSent
 */
export function uploads(onSent) {
  const element = h("ul", { class: "entries uploads", "aria-label": "Uploads" });
  /** @type {(() => Promise<void>)[]} */
  const waiting = [];
  let running = 0;

  async function work() {
    running++;
    while (waiting.length) await waiting.shift()?.();
    running--;
  }

  /**
   * @param {File} file
   * @param {string} [id] The document that it replaces.
   */
  function add(file, id) {
    const bar = h("progress", { value: 0, "aria-label": `Uploading ${file.name}` });
    const size = h("small", { class: "muted" }, bytes(file.size));
    const row = h("li", { class: "row whole" }, h("span", { class: "grow clipped" }, file.name), size, bar);
    element.append(row);

    /** @param {string} reason */
    function refused(reason) {
      if (!row.isConnected) return toast(`${file.name}: ${reason}`, "bad");
      const words = h("div", { class: "grow" }, file.name, h("div", { class: "fault", role: "alert" }, reason));
      function retry() {
        row.remove();
        add(file, id);
      }
      const again = button("Try again", retry, { icon: "retry", isBare: true });
      const dismiss = button("Dismiss", () => row.remove(), { icon: "close", isBare: true });
      fill(row, words, again, dismiss);
    }

    waiting.push(async () => {
      try {
        await sendFile(file, (share) => bar.setAttribute("value", String(share)), id);
        row.remove();
        onSent();
      } catch (error) {
        refused(messageOf(error));
      }
    });
    if (running < AT_ONCE) work();
  }

  return { element, add, isBusy: () => running > 0 };
}

/**
 * The whole window takes them, since a file that misses would be opened in the console's place.
 * @param {HTMLElement} marked Has the class `dragging` meanwhile.
 * @param {(files: File[]) => unknown} take
 * @param {AbortSignal} signal
 */
export function acceptDrops(marked, take, signal) {
  for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) {
    /** @param {DragEvent} event */
    const handle = (event) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      marked.classList.toggle("dragging", type === "dragover");
      if (type === "drop") droppedFiles(event.dataTransfer).then(take).catch(report);
    };
    addEventListener(type, handle, { signal });
  }
}
