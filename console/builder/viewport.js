/** @import { GraphNode, Point } from "./graph.js" */
import { NODE } from "./graph.js";

const ZOOM = { least: 0.2, most: 2 };
const MARGIN = 40;

/** Which part of the world the frame shows. */
export class Viewport {
  x = 0;
  y = 0;
  scale = 1;

  /**
   * @param {HTMLElement} frame
   * @param {HTMLElement} world
   */
  constructor(frame, world) {
    this.frame = frame;
    this.world = world;
  }

  /** The frame's middle, on the screen. */
  get middle() {
    const { left, top, width, height } = this.frame.getBoundingClientRect();
    return { x: left + width / 2, y: top + height / 2 };
  }

  /** @param {Point} onScreen */
  toWorld({ x, y }) {
    const { left, top } = this.frame.getBoundingClientRect();
    return { x: (x - left - this.x) / this.scale, y: (y - top - this.y) / this.scale };
  }

  /** @type {(dx: number, dy: number) => void} */
  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
    this.world.style.transform = `translate(${this.x}px, ${this.y}px) scale(${this.scale})`;
    this.frame.style.backgroundPosition = `${this.x}px ${this.y}px`;
    this.frame.style.backgroundSize = `${(this.scale < 0.7 ? 60 : 20) * this.scale}px `.repeat(2);
  }

  /** @param {number} factor What is under `about` stays there. */
  zoom(factor, about = this.middle) {
    const { x, y } = this.toWorld(about);
    const before = this.scale;
    this.scale = Math.min(ZOOM.most, Math.max(ZOOM.least, before * factor));
    this.pan(x * (before - this.scale), y * (before - this.scale));
  }

  /** @param {GraphNode[]} nodes What does not fit at the scale `least` is shown from its left. */
  fit(nodes, least = ZOOM.least) {
    if (!nodes.length) return;
    const [xs, ys] = [nodes.map((node) => node.position.x), nodes.map((node) => node.position.y)];
    const [left, top] = [Math.min(...xs), Math.min(...ys)];
    const [width, height] = [Math.max(...xs) + NODE.width - left, Math.max(...ys) + NODE.height - top];
    const { clientWidth, clientHeight } = this.frame;
    this.scale = Math.max(least, Math.min(1, (clientWidth - MARGIN) / width, (clientHeight - MARGIN) / height));
    this.x = Math.max(MARGIN / 2, (clientWidth - width * this.scale) / 2);
    this.y = Math.max(MARGIN / 2, (clientHeight - height * this.scale) / 2);
    this.pan(-left * this.scale, -top * this.scale);
  }

  /** @param {GraphNode} node Pans no more than it takes to show it. */
  reveal({ position }) {
    /** @type {(start: number, size: number, room: number) => number} */
    const shift = (start, size, room) => Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - size));
    this.pan(
      shift(position.x * this.scale + this.x, NODE.width * this.scale, this.frame.clientWidth),
      shift(position.y * this.scale + this.y, NODE.height * this.scale, this.frame.clientHeight),
    );
  }
}
