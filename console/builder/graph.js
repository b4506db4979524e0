/** Changes to a workflow's nodes and edges. Nothing here knows of the page. */
/** @import { Answer, Schemas } from "../types/api" */

/** @typedef {Answer<"GET /api/workflows/meta">} Meta */
/** @typedef {{x: number, y: number}} Point */
/** @typedef {Required<NonNullable<Schemas["WorkflowDefinition"]["nodes"]>[number]> & {position: Point}} GraphNode */
/** @typedef {{from: string, branch: string}} Exit */
/** @typedef {Exit & {to: string}} Edge */
/** @typedef {Required<Omit<Schemas["WorkflowDefinition"], "nodes" | "edges">> & {nodes: GraphNode[], edges: Edge[]}} Graph */

export const NODE = { width: 184, height: 64 };
export const GRID = 10;
const COLUMN = 260;
const ROW = 110;

/** @param {Point} point */
export const snapped = ({ x, y }) => ({ x: Math.round(x / GRID) * GRID, y: Math.round(y / GRID) * GRID });

/** @type {(graph: Graph, id: string | null | undefined) => GraphNode | undefined} */
export const nodeOf = (graph, id) => graph.nodes.find((node) => node.id === id);

/** @type {(graph: Graph, exit: Exit) => Edge | undefined} */
export const edgeOf = (graph, { from, branch }) => graph.edges.find((e) => e.from === from && e.branch === branch);

/** @type {(meta: Meta, node: GraphNode) => string} */
export const titleOf = (meta, node) => node.label || meta.types[node.type].title;

/**
 * What `PUT` takes, and a file holds.
 * @param {Schemas["Workflow"]} workflow
 * @returns {Graph}
 */
export function definitionOf({ name, description, shared, schedule, nodes, edges }) {
  const timing = schedule && {
    cron: schedule.cron,
    timezone: schedule.timezone,
    input: schedule.input,
    enabled: schedule.enabled,
  };
  const drawing = /** @type {Pick<Graph, "nodes" | "edges">} */ (structuredClone({ nodes, edges }));
  return { name, description, shared, schedule: timing, ...drawing };
}

/** @returns {Graph} */
export function starter() {
  const nodes = [
    { id: "in", type: "input", label: "", position: { x: 0, y: 0 }, config: {} },
    { id: "out", type: "output", label: "", position: { x: COLUMN, y: 0 }, config: {} },
  ];
  const edges = [{ from: "in", branch: "", to: "out" }];
  return { name: "Untitled workflow", description: "", shared: false, schedule: null, nodes, edges };
}

/**
 * The node, and all that follow it or, backwards, lead to it.
 * @param {Graph} graph
 * @param {string} id
 */
export function reach(graph, id, isBackwards = false) {
  const found = new Set([id]);
  for (const at of found) {
    for (const { from, to } of graph.edges) if ((isBackwards ? to : from) === at) found.add(isBackwards ? from : to);
  }
  return found;
}

/** @type {(graph: Graph, exit: Exit) => void} */
export function disconnect(graph, exit) {
  const old = edgeOf(graph, exit);
  graph.edges = graph.edges.filter((edge) => edge !== old);
}

/** @type {(graph: Graph, exit: Exit, to: string) => void} It replaces any edge on that branch. */
export function connect(graph, { from, branch }, to) {
  if (nodeOf(graph, to)?.type === "input") throw new Error("Nothing can lead into the input.");
  if (reach(graph, to).has(from)) throw new Error("That would go round in a circle. Repeat steps with a Loop.");
  disconnect(graph, { from, branch });
  graph.edges.push({ from, branch, to });
}

/** @type {(graph: Graph, id: string) => void} A step in the middle of a path leaves the path whole. */
export function remove(graph, id) {
  const onward = graph.edges.filter((edge) => edge.from === id);
  graph.nodes = graph.nodes.filter((node) => node.id !== id);
  graph.edges = graph.edges
    .map((edge) => (edge.to === id && onward.length === 1 ? { ...edge, to: onward[0].to } : edge))
    .filter((edge) => edge.from !== id && edge.to !== id);
}

/** @type {(graph: Graph, meta: Meta, type: string, near: Point) => GraphNode} At the first free place from `near` down. */
export function add(graph, meta, type, near) {
  if (graph.nodes.length >= meta.limits.maxNodes)
    throw new Error(`A workflow has at most ${graph.nodes.length} steps.`);
  let number = 1;
  while (nodeOf(graph, type + number)) number++;
  const position = snapped(near);
  const covers = (/** @type {GraphNode} */ { position: { x, y } }) =>
    Math.abs(x - position.x) < NODE.width && Math.abs(y - position.y) < NODE.height + 2 * GRID;
  while (graph.nodes.some(covers)) position.y += 3 * GRID;
  const node = { id: type + number, type, label: "", position, config: {} };
  graph.nodes.push(node);
  return node;
}

/** @type {(graph: Graph, meta: Meta, type: string, anchor: GraphNode) => GraphNode} On a free branch, or into the path. */
export function addAfter(graph, meta, type, anchor) {
  const exits = meta.types[anchor.type].branches.map((branch) => ({ from: anchor.id, branch }));
  const free = exits.find((exit) => !edgeOf(graph, exit));
  const split = free ? undefined : graph.edges.find((edge) => (exits.length ? edge.from : edge.to) === anchor.id);
  const { branches } = meta.types[type];
  const next = type !== "input" && branches.length > 0 && nodeOf(graph, split?.to);
  if (split && next) {
    const place = { ...next.position };
    const later = reach(graph, next.id);
    for (const node of graph.nodes) if (later.has(node.id)) node.position.x += COLUMN;
    const node = add(graph, meta, type, place);
    connect(graph, split, node.id);
    connect(graph, { from: node.id, branch: branches.includes("") ? "" : branches[0] }, next.id);
    return node;
  }
  const node = add(graph, meta, type, { x: anchor.position.x + COLUMN, y: anchor.position.y });
  if (free && type !== "input") connect(graph, free, node.id);
  return node;
}

/** @type {(graph: Graph, meta: Meta, old: string, id: string) => void} Edges and templates follow. */
export function changeId(graph, meta, old, id) {
  if (!/^[\p{L}\p{N}_-]{1,64}$/u.test(id)) throw new Error("Use up to 64 letters, digits, _ and -.");
  if (meta.reserved.includes(id) || (id !== old && nodeOf(graph, id))) throw new Error("That name is taken.");
  const swap = (/** @type {string} */ each) => (each === old ? id : each);
  graph.edges = graph.edges.map((edge) => ({ ...edge, from: swap(edge.from), to: swap(edge.to) }));
  for (const node of graph.nodes) {
    node.id = swap(node.id);
    node.config = JSON.parse(JSON.stringify(node.config), (_, value) =>
      typeof value === "string" ? value.replace(/(\{\{\s*)([^\s.{}]+)/g, (_, open, name) => open + swap(name)) : value,
    );
  }
}

/** @param {Graph} graph Each node goes a column to the right of all that lead to it. */
export function arrange(graph) {
  /** @type {Map<string, Point>} */
  const places = new Map();
  const taken = new Set();
  /** @type {(id: string) => Point} */
  function place(id) {
    const known = places.get(id);
    if (known) return known;
    const before = graph.edges.filter((edge) => edge.to === id).map((edge) => place(edge.from));
    const x = Math.max(-COLUMN, ...before.map((point) => point.x)) + COLUMN;
    let y = before[0]?.y ?? 0;
    while (taken.has(`${x} ${y}`)) y += ROW;
    taken.add(`${x} ${y}`);
    places.set(id, { x, y });
    return { x, y };
  }
  for (const node of graph.nodes) node.position = place(node.id);
}
