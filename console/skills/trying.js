/** @import { Schemas } from "../types/api" */
import { trial } from "../abilities/trial.js";
import { ApiError, call } from "../app/api.js";
import { fill, h } from "../parts/dom.js";
import { button, card } from "../parts/page.js";

/** @param {Schemas["Skill"]} skill */
export function skillTrial(skill) {
  const title = "Try it";
  if (skill.status !== "active") return card({ title, about: "Make it active first." });
  if (skill.executorType === "llm") {
    return card({ title, about: "Instructions take effect in a chat: send a message that matches the description." });
  }
  const parameters = /** @type {Schemas["Parameter"][]} */ (skill.parameters);
  const properties = Object.fromEntries(parameters.map(({ name, type, description }) => [name, { type, description }]));
  const required = parameters.filter((each) => each.required).map(({ name }) => name);
  const schema = parameters.length ? { properties, required } : {};

  /** @param {Record<string, unknown>} given */
  async function run(given) {
    const done = await call("POST /api/skills/{id}/execute", { id: skill.id, body: { arguments: given } }).catch(
      (error) => {
        for (const fault of error instanceof ApiError ? error.fields : []) {
          fault.field = fault.field.replace(/^parameters\[(\d+)]/, (whole, at) => parameters[at]?.name ?? whole);
        }
        throw error;
      },
    );
    return { ...done, ui: (await call("GET /api/tools/{id}", { id: done.tool })).tool.ui };
  }

  const place = h("div", null, trial({ schema, run }));
  const examples = /** @type {Schemas["Example"][]} */ (skill.examples).map(({ input, arguments: values }, at) =>
    button(`Example ${at + 1}`, () => fill(place, trial({ schema, run, values })), { title: input }),
  );
  const about = `This really runs ${skill.executorConfig.tool}, with the skill as it is saved.`;
  return card({ title, about }, examples.length > 0 && h("div", { class: "row" }, "Fill in:", examples), place);
}
