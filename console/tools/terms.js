/** @import { Schemas } from "../types/api" */
import { session } from "../app/session.js";
import { label } from "../parts/format.js";
import { badge } from "../parts/page.js";

const RISK_TONES = /** @type {const} */ ({ low: "plain", medium: "info", high: "warn", critical: "bad" });
export const RISKS = Object.keys(RISK_TONES);
export const KIND_NAMES = {
  builtin: "Built-in",
  http: "HTTP",
  custom: "Description only",
  connector: "Connector",
  hands: "Hands",
};
export const GRANTS = [
  { value: "execute", label: "Execute", hint: "Run tools at all" },
  { value: "read", label: "Read", hint: "Fetch things, such as web pages" },
  { value: "write", label: "Write", hint: "Change things" },
  { value: "delete", label: "Delete", hint: "Remove things" },
  { value: "system", label: "System", hint: "Act on a machine" },
];

/** @param {Schemas["ToolView"]} tool */
export const riskBadge = ({ risk }) => badge(label(risk), RISK_TONES[risk]);

/** @param {Schemas["ToolView"]} tool */
export const maySwitch = (tool) => (tool.builtin ? session.isAdmin : session.managesTeam && tool.kind !== "hands");

/** @param {Schemas["ToolView"]} tool */
export const mayEdit = ({ kind }) => session.managesTeam && (kind === "http" || kind === "custom");

/** @param {Schemas["ToolView"]} tool */
export const lacking = ({ missing }) => missing.map((each) => each.replace(/^risk:(.*)/, "$1 risk")).join(", ");
