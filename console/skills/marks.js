/** @import { Schemas } from "../types/api" */
import { call, everything } from "../app/api.js";
import { label } from "../parts/format.js";
import { badge } from "../parts/page.js";

export const STATUSES = ["draft", "active", "disabled"];
const TONES = /** @type {const} */ ({ draft: "warn", active: "good", disabled: "plain" });

/** @param {Schemas["Skill"]} skill */
export const statusBadge = ({ status }) => badge(label(status), TONES[status]);

/**
 * Gives what marks those of the skills that an agent wrote.
 * @param {Schemas["Skill"][]} skills
 */
export async function authorMarks(skills) {
  const isNeeded = skills.some((skill) => skill.authorAgentId);
  const agents = isNeeded ? await everything((query) => call("GET /api/agents", { query })) : [];
  const names = new Map(agents.map(({ id, name }) => [id, name]));
  return (/** @type {Schemas["Skill"]} */ { authorAgentId }) =>
    authorAgentId && badge(`Written by ${names.get(authorAgentId) ?? "a deleted agent"}`, "info");
}
