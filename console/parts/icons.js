import { svg } from "./dom.js";

const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";
const PATHS = {
  agent: "M6 8h12a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2v-7a2 2 0 0 1 2-2M12 8V4M9 13v1M15 13v1",
  api: "M8 7l-5 5 5 5M16 7l5 5-5 5",
  audit: "M9 6h11M9 12h11M9 18h11M4.5 6h.01M4.5 12h.01M4.5 18h.01",
  back: "M19 12H5M11 6l-6 6 6 6",
  bell: "M6 16v-5a6 6 0 0 1 12 0v5l2 2H4zM10 21h4",
  chart: "M4 4v16h16M9 16v-4M14 16V8M19 16v-6",
  chat: "M6 4h12a2 2 0 0 1 2 2v9a2 2 0 0 1-2 2H9l-5 4V6a2 2 0 0 1 2-2",
  check: "M5 13l4.5 4.5L19 7",
  close: "M6 6l12 12M18 6L6 18",
  copy: "M9 9h11v11H9zM5 15H4V4h11v1",
  down: "M12 5v14M6 13l6 6 6-6",
  download: "M12 4v11M7 10l5 5 5-5M5 20h14",
  edit: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  file: "M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h6",
  history: `${RING}M12 7v5l3 2`,
  key: "M3 15a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0M11 12l9-8M17 7l3 3",
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  memory: "M7 3h10v18l-5-4-5 4z",
  menu: "M4 7h16M4 12h16M4 17h16",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 18v3",
  more: [4, 11, 18].map((x) => `M${x} 12a1 1 0 1 0 2 0a1 1 0 1 0-2 0`).join(""),
  person: "M8 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M4.5 20a8 7 0 0 1 15 0",
  play: "M7 5l12 7-12 7z",
  plug: "M9 3v5M15 3v5M6 8h12v3a6 6 0 0 1-12 0zM12 17v4",
  plus: "M12 5v14M5 12h14",
  redo: "M15 5l5 5-5 5M20 10H9a5 5 0 0 0 0 10h3",
  retry: "M19.5 13a7.5 7.5 0 1 1-2.5-6.5L20 9M20 4v5h-5",
  search: "M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20",
  send: "M12 19V5M6 11l6-6 6 6",
  settings: "M4 7h16M4 17h16M9 4v6M15 14v6",
  skill: "M13 3L5 14h6l-1 7 9-11h-7z",
  speaker: "M4 9h4l5-4v14l-5-4H4zM16.5 9a4 4 0 0 1 0 6M19 6a8 8 0 0 1 0 12",
  stop: "M7 7h10v10H7z",
  system: "M4 4h16v7H4zM4 13h16v7H4zM8 7.5h.01M8 16.5h.01",
  team: "M5.5 8a3.5 3.5 0 1 0 7 0a3.5 3.5 0 1 0-7 0M2.5 20a6.5 6 0 0 1 13 0M16 5a3.5 3.5 0 0 1 0 6M18 15a6 6 0 0 1 3.5 5",
  theme: `${RING}M12 3v18M12 8h8M12 12h9M12 16h8`,
  tool: "M4 9h16v10H4zM9 9V5h6v4M4 13.5h16M12 12v3",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M9 5l-5 5 5 5M4 10h11a5 5 0 0 1 0 10h-3",
  upload: "M12 16V5M7 10l5-5 5 5M5 20h14",
  warning: `${RING}M12 7.5V13M12 16.5h.01`,
  workflow: "M3 4h7v6H3zM14 14h7v6h-7zM6.5 10v7H14",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  return svg("svg", { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
