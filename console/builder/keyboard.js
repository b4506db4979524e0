/** The canvas by keyboard. Nodes and their ports are buttons, so Tab reaches them. */
/** @import { Canvas } from "./canvas.js" */
import { dialog } from "../parts/dialog.js";
import { facts } from "../parts/page.js";
import { GRID, nodeOf, remove } from "./graph.js";
import { activate, partOf } from "./pointer.js";

/** @type {Record<string, [number, number]>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const ZOOM_STEP = 1.25;

/**
 * @param {Canvas} canvas
 * @param {(id: string | null, takesFocus: boolean) => void} open
 */
export function useKeyboard(canvas, open) {
  const { element, draft, view } = canvas;
  // A click that no pointer made is Enter, Space or a screen reader's.
  element.addEventListener("click", (event) => {
    if (!event.detail && partOf(event.target).id) activate(canvas, event.target, (id) => open(id, true));
  });
  element.addEventListener("focusin", ({ target }) => {
    const node = nodeOf(draft.graph, partOf(target).id);
    if (node && target instanceof Element && target.matches(":focus-visible")) view.reveal(node);
  });
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { id, exit } = partOf(event.target);
    const doomed = id ?? draft.selected?.id;
    const { key } = event;
    if (key in ARROWS) {
      const [dx, dy] = ARROWS[key].map((sign) => sign * GRID * (event.shiftKey ? 5 : 1));
      if (id && draft.isOwn) nudge(canvas, id, dx, dy);
      else view.pan(-4 * dx, -4 * dy);
    } else if (key === "Delete" || key === "Backspace") {
      if (canvas.picked || exit) canvas.cut(canvas.picked ?? exit ?? null);
      else if (doomed) draft.edit((graph) => remove(graph, doomed));
    } else if (key === "Escape") activate(canvas, null, () => open(null, false));
    else if (key === "+" || key === "=") view.zoom(ZOOM_STEP);
    else if (key === "-") view.zoom(1 / ZOOM_STEP);
    else if (key === "0") view.fit(draft.graph.nodes);
    else if (key === "?") showKeys();
    else return;
    event.preventDefault();
  });
}

/** @type {(canvas: Canvas, id: string, dx: number, dy: number) => void} */
function nudge({ draft, view }, id, dx, dy) {
  draft.edit(
    (graph) => {
      const node = nodeOf(graph, id);
      if (!node) return;
      node.position = { x: node.position.x + dx, y: node.position.y + dy };
      view.reveal(node);
    },
    { key: `move ${id}` },
  );
}

export function showKeys() {
  dialog(
    { title: "Using the canvas" },
    facts([
      ["Add", "Press a kind of step to add it after the selected one, or drag it onto the canvas."],
      ["Connect", "Drag from a step's dot to another step, or press the dot and then the step."],
      ["Tab, Enter", "Go through the steps and their dots, and press one."],
      ["Arrows", "Move the step, or the canvas. Further with Shift."],
      ["Delete", "Remove the step, or the connection of a dot."],
      ["+  −  0", "Zoom in, zoom out, show all. Or pinch, or scroll with Ctrl."],
      ["Escape", "Close the panel, or stop connecting."],
      ["Ctrl/⌘ Z", "Undo. With Shift, redo."],
      ["Ctrl/⌘ S", "Save."],
      ["Ctrl/⌘ Enter", "Run."],
    ]),
  );
}
