/** The canvas by mouse, pen and finger. */
/** @import { Canvas } from "./canvas.js" */
/** @import { Exit, Point } from "./graph.js" */
import { nodeOf, snapped } from "./graph.js";

/** @typedef {{move: (at: Point, before: Point) => void, drop?: (at: Point) => void, tap: () => void}} Gesture */

const SLACK = 5;

/** @param {Event} event */
const withoutClick = (event) => event.cancelable && !isOwnButton(event) && event.preventDefault();

/** @type {(event: Event) => boolean} It takes ordinary clicks, and starts no gesture. */
const isOwnButton = ({ target }) => target instanceof Element && target.closest("[data-own]") !== null;

/** @type {(a: Point, b: Point) => number} */
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

/** @type {(event: MouseEvent) => Point} */
export const pointOf = (event) => ({ x: event.clientX, y: event.clientY });

/** @type {(start: Point, at: Point) => boolean} A tap is seldom quite still. */
export const isDrag = (start, at) => distance(start, at) > SLACK;

/**
 * The node that an element belongs to, and the branch if it is a port or an edge.
 * @param {EventTarget | null} target
 * @returns {{id?: string, exit?: Exit}}
 */
export function partOf(target) {
  const read = (/** @type {string} */ name) =>
    (target instanceof Element ? target.closest(`[${name}]`)?.getAttribute(name) : null) ?? undefined;
  const [id, branch] = [read("data-node"), read("data-branch")];
  const from = id ?? read("data-from");
  return { id, exit: from && branch !== undefined ? { from, branch } : undefined };
}

/**
 * @param {Canvas} canvas
 * @param {(id: string | null) => void} open Shows a node's settings, or with null nobody's.
 */
export function usePointer(canvas, open) {
  const { element, view } = canvas;
  /** @type {Map<number, Point>} */
  const down = new Map();
  /** @type {(Gesture & {start: Point, hasMoved?: boolean}) | null} */
  let gesture = null;

  function abandon() {
    gesture = canvas.dragged = null;
    canvas.attach(undefined);
  }

  element.addEventListener("pointerdown", (event) => {
    if (event.button > 1 || isOwnButton(event)) return;
    const start = pointOf(event);
    down.set(event.pointerId, start);
    element.setPointerCapture(event.pointerId);
    // The click after a tap would land on what the tap has put under the finger. The target may be gone by then, and
    // so listens itself.
    event.target?.addEventListener("touchend", withoutClick);
    if (down.size > 1) abandon();
    else gesture = { ...gestureOf(canvas, event.button ? null : event.target, start, open), start };
  });
  element.addEventListener("pointermove", (event) => {
    const [at, before] = [pointOf(event), down.get(event.pointerId)];
    if (!before || (gesture && !gesture.hasMoved && !isDrag(gesture.start, at))) return;
    down.set(event.pointerId, at);
    const other = [...down.values()].find((point) => point !== at);
    if (other) view.zoom(distance(at, other) / (distance(before, other) || 1), other);
    if (!gesture) return;
    gesture.hasMoved = true;
    gesture.move(at, before);
  });
  element.addEventListener("pointerup", (event) => {
    down.delete(event.pointerId);
    if (gesture?.hasMoved) gesture.drop?.(pointOf(event));
    else gesture?.tap();
    gesture = null;
  });
  element.addEventListener("pointercancel", (event) => down.delete(event.pointerId) && abandon());
  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A pinch on a touchpad comes as a wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) view.zoom(1.01 ** -Math.max(-20, Math.min(20, event.deltaY)), pointOf(event));
    else view.pan(-event.deltaX, -event.deltaY);
  });
}

/**
 * @param {Canvas} canvas
 * @param {EventTarget | null} target
 * @param {Point} start
 * @param {(id: string | null) => void} open
 * @returns {Gesture}
 */
function gestureOf(canvas, target, start, open) {
  const { draft, view } = canvas;
  const { id, exit } = partOf(target);
  const node = nodeOf(draft.graph, id);
  const tap = () => activate(canvas, target, open);
  if (!node || !draft.isOwn) return { tap, move: (at, before) => view.pan(at.x - before.x, at.y - before.y) };
  if (exit) {
    return {
      tap,
      move(at) {
        canvas.loose = { ...exit, tip: view.toWorld(at) };
        canvas.draw();
      },
      drop(at) {
        const under = partOf(document.elementFromPoint(at.x, at.y)).id;
        canvas.attach(under === node.id ? undefined : under);
      },
    };
  }
  const grip = view.toWorld(start);
  const placeAt = (/** @type {Point} */ at) => {
    const { x, y } = view.toWorld(at);
    return snapped({ x: node.position.x + x - grip.x, y: node.position.y + y - grip.y });
  };
  return {
    tap,
    move(at) {
      canvas.dragged = { id: node.id, position: placeAt(at) };
      canvas.draw();
    },
    drop(at) {
      canvas.dragged = null;
      draft.edit((graph) => Object.assign(nodeOf(graph, id) ?? {}, { position: placeAt(at) }));
      canvas.draw();
    },
  };
}

/**
 * What a tap or Enter does.
 * @param {Canvas} canvas
 * @param {EventTarget | null} target
 * @param {(id: string | null) => void} open
 */
export function activate(canvas, target, open) {
  const { id, exit } = partOf(target);
  canvas.picked = null;
  if (canvas.loose) canvas.attach(id === canvas.loose.from ? undefined : id);
  else if (!exit || !canvas.draft.isOwn) open(id ?? null);
  else if (id) canvas.loose = exit;
  else {
    open(null);
    canvas.picked = exit;
  }
  canvas.draw();
}
