/** Who an agent is, and what it may use. */
/** @import { Field } from "../parts/fields.js" */
/** @import { Schemas } from "../types/api" */
import { changes } from "../abilities/pieces.js";
import { call, everything } from "../app/api.js";
import { session } from "../app/session.js";
import { h } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { code, facts, notice } from "../parts/page.js";
import { toast } from "../parts/toast.js";

/** @type {Field} */
export const SOUL = {
  name: "soul",
  kind: "textarea",
  hint: "Its character and standing instructions. They go into its prompt word for word.",
  attributes: { rows: 9 },
};

/** @param {Schemas["Abilities"]} abilities */
export async function grantable(abilities, forVisitors = false) {
  const [tools, skills, documents] = await Promise.all([
    everything((query) => call("GET /api/tools", { query: { ...query, forVisitors } })),
    everything((query) => call("GET /api/skills", { query })),
    everything((query) => call("GET /api/knowledge", { query })),
  ]);
  return {
    tools: tools
      .filter(({ name }) => !abilities.tools.includes(name))
      .map(({ name, title, status }) => ({
        value: name,
        label: name,
        hint: status === "enabled" ? title : "Disabled",
      })),
    skills: skills.map(({ id, name, status }) => ({ value: id, label: name, hint: status === "active" ? "" : status })),
    knowledge: [
      { value: "*", label: "All documents", hint: "Later ones too" },
      ...documents.map(({ id, title }) => ({ value: id, label: title })),
    ],
  };
}

/**
 * What its package asked for and it still lacks.
 * @param {Schemas["Agent"]} agent
 */
async function wishes({ id, wants, tools, model }) {
  if (!wants) return null;
  const asked = /** @type {{tools: string[], secretNames: string[], model: string}} */ (wants);
  const secrets = (await call("GET /api/agents/{id}/secrets", { id })).items.map(({ name }) => name);
  const lacks = Object.entries({
    Tools: asked.tools.filter((name) => !tools.includes(name)).join(", "),
    Secrets: asked.secretNames.filter((name) => !secrets.includes(name)).join(", "),
    Model: model ? "" : asked.model,
  }).filter(([, names]) => names);
  return lacks.length > 0 && notice(["An import grants nothing. Its package asked for these:", facts(lacks)], "warn");
}

/**
 * @param {Schemas["Agent"]} agent
 * @param {Schemas["Abilities"]} abilities
 */
export async function soulTab(agent, abilities) {
  const options = await grantable(abilities);
  if (!session.managesTeam) return described(agent, abilities, options);
  // With the provider down, all the rest can still be edited.
  const { models } = await call("GET /api/models").catch(() => ({ models: [] }));
  const chatModels = models.filter(({ kind }) => kind === "chat").map(({ name }) => name);
  const mayRecord = agent.recordPrompts || agent.ownerId === session.userId;
  /** @type {(Field | false)[]} */
  const fields = [
    { name: "name", required: true, isHalf: true },
    {
      name: "model",
      kind: "select",
      isHalf: true,
      options: [{ value: "", label: "The installation's" }, ...chatModels],
    },
    SOUL,
    {
      name: "tools",
      kind: "choices",
      options: options.tools,
      hint: `It always has ${abilities.tools.join(", ")}. It never runs a tool that the person it acts for may not.`,
    },
    { name: "skills", kind: "choices", options: options.skills },
    { name: "knowledge", label: "Documents", kind: "choices", options: options.knowledge },
    { name: "recordActivity", kind: "checkbox", hint: "Each turn's outcome, tools and tokens. Never any text." },
    mayRecord && {
      name: "recordPrompts",
      kind: "checkbox",
      hint: "Each turn's whole prompt, for the person whose turn it was.",
    },
  ];
  const wanted = h("div", { class: "stack" }, await wishes(agent));
  wanted.hidden = !wanted.firstChild;
  let before = agent;
  /** @param {Record<string, unknown>} values */
  async function submit(values) {
    const saved = await call("PUT /api/agents/{id}", { id: agent.id, body: changes(before, values) });
    before = { ...before, ...values };
    editor.closest(".page")?.querySelector("h1")?.replaceChildren(saved.agent.name);
    toast("Saved.");
    const left = await wishes(saved.agent);
    wanted.replaceChildren(left || "");
    wanted.hidden = !left;
  }
  const editor = form({
    fields: fields.filter((field) => field && abilities.editable.includes(field.name)),
    values: agent,
    submit,
  });
  const isTakeover = agent.heartbeat.enabled && agent.ownerId !== session.userId;
  return [
    wanted,
    !abilities.editable.includes("soul") && notice(["Its soul and tools are fixed: ", h("q", null, agent.soul)]),
    isTakeover && notice("Its heartbeat is on. If you change its soul, model or grants, it ticks as you.", "warn"),
    editor,
  ];
}

/**
 * @param {Schemas["Agent"]} agent
 * @param {Schemas["Abilities"]} abilities
 * @param {Awaited<ReturnType<typeof grantable>>} options
 */
function described(agent, abilities, options) {
  /** @param {keyof typeof options} grant */
  const names = (grant) =>
    options[grant]
      .filter(({ value }) => agent[grant].includes(value))
      .map(({ label }) => label)
      .join(", ") || "None";
  return facts([
    ["Soul", agent.soul ? code(agent.soul) : "None"],
    ["Model", agent.model || "The installation's"],
    ["Tools", [...agent.tools, ...abilities.tools].join(", ")],
    ["Skills", names("skills")],
    ["Documents", names("knowledge")],
  ]);
}
