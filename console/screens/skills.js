/** @import { Visit } from "../app/router.js" */
/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { go, href } from "../app/router.js";
import { session } from "../app/session.js";
import { fill, h } from "../parts/dom.js";
import { card, code, facts, page } from "../parts/page.js";
import { toast } from "../parts/toast.js";
import { skillForm } from "../skills/editor.js";
import { skillList } from "../skills/list.js";
import { authorMarks, statusBadge } from "../skills/marks.js";
import { skillTrial } from "../skills/trying.js";

/** @param {Visit} visit */
export default async function skills({ parts: [id] }) {
  if (!id) return skillList();
  const back = href("skills");
  if (id === "new" && session.managesTeam) {
    return page({ title: "New skill", back }, await skillForm(null, (saved) => go("skills", saved.id)));
  }
  const { skill } = await call("GET /api/skills/{id}", { id });
  const mark = await authorMarks([skill]);
  const trying = h("div", null, skillTrial(skill));

  /** @param {Schemas["Skill"]} saved */
  function onSaved(saved) {
    toast("Saved.");
    screen.querySelector("h1")?.replaceChildren(saved.name);
    fill(trying, skillTrial(saved));
  }

  const definition = session.managesTeam ? await skillForm(skill, onSaved) : described(skill);
  const screen = page({ title: skill.name, about: mark(skill), back }, card({}, definition), trying);
  return screen;
}

/** @param {Schemas["Skill"]} skill */
function described(skill) {
  const { prompt, tool } = skill.executorConfig;
  return facts([
    ["Status", statusBadge(skill)],
    ["Description", skill.description],
    skill.executorType === "llm" ? ["Instructions", code(prompt ?? "")] : ["Tool", `${tool || "—"}`],
    ["Examples", skill.examples.length ? skill.examples.map(({ input }) => h("p", null, `${input}`)) : "—"],
    ["Tags", skill.tags.join(", ") || "—"],
    ["Version", skill.version],
  ]);
}
