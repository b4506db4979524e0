/** @import { Canvas } from "./canvas.js" */
/** @import { Point } from "./graph.js" */
import { h } from "../parts/dom.js";
import { report } from "../parts/toast.js";
import { add, addAfter, NODE, nodeOf } from "./graph.js";
import { isDrag, pointOf } from "./pointer.js";
import { iconOf } from "./shapes.js";

/**
 * @param {Canvas} canvas
 * @param {(id: string, takesFocus: boolean) => void} open
 */
export function palette({ draft, view, element: frame }, open) {
  const { meta } = draft;

  /** @type {(type: string, dropped: Point | null, byKey?: boolean) => void} */
  function place(type, dropped, byKey = false) {
    const { x, y } = view.toWorld(dropped ?? view.middle);
    try {
      const { id } = draft.edit((graph) => {
        const anchor = !dropped && nodeOf(graph, draft.selected?.id);
        if (anchor) return addAfter(graph, meta, type, anchor);
        return add(graph, meta, type, { x: x - NODE.width / 2, y: y - NODE.height / 2 });
      });
      open(id, byKey);
    } catch (error) {
      report(error);
    }
  }

  const entries = Object.entries(meta.types).map(([type, { title, description }]) => {
    const isOff = !meta.available[type];
    const about = { title: isOff ? "This is switched off on this server." : description, "aria-label": `Add ${title}` };
    const entry = h("button", { type: "button", class: "button", disabled: isOff, ...about }, iconOf(type), title);
    const ghost = h("div", { class: "button ghost" }, iconOf(type), title);
    /** @type {Point | null} */
    let start = null;
    let wasDragged = false;
    entry.addEventListener("pointerdown", (event) => {
      if (event.button || isOff) return;
      [start, wasDragged] = [pointOf(event), false];
      entry.setPointerCapture(event.pointerId);
    });
    entry.addEventListener("pointermove", (event) => {
      if (!start || !(wasDragged || isDrag(start, pointOf(event)))) return;
      if (!wasDragged) entry.closest(".builder")?.append(ghost);
      wasDragged = true;
      Object.assign(ghost.style, { left: `${event.clientX}px`, top: `${event.clientY}px` });
    });
    entry.addEventListener("pointerup", (event) => {
      const isOver = frame.contains(document.elementFromPoint(event.clientX, event.clientY));
      if (start && wasDragged && isOver) place(type, pointOf(event));
    });
    entry.addEventListener("lostpointercapture", () => {
      start = null;
      ghost.remove();
    });
    entry.addEventListener("click", ({ detail }) => (!detail || !wasDragged) && place(type, null, !detail));
    return entry;
  });
  return h("div", { class: "palette", role: "group", "aria-label": "Add a step" }, entries);
}
