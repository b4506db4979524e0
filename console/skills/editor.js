/** @import { Field } from "../parts/fields.js" */
/** @import { Body, Schemas } from "../types/api" */
import { showWhen } from "../abilities/pieces.js";
import { repeated } from "../abilities/repeated.js";
import { call, everything } from "../app/api.js";
import { form } from "../parts/form.js";
import { labelled } from "../parts/format.js";
import { STATUSES } from "./marks.js";

const TYPES = ["string", "number", "integer", "boolean", "object", "array"];
const EXECUTORS = [
  { value: "llm", label: "Instructions for the model" },
  { value: "tool", label: "A tool" },
];

/**
 * @param {string[]} tools
 * @returns {Field[]}
 */
const fields = (tools) => [
  { name: "name", required: true, isHalf: true, hint: "In lower case, as weekly_report." },
  { name: "status", kind: "select", options: labelled(STATUSES), isHalf: true, hint: "Only active skills are found." },
  {
    name: "description",
    kind: "textarea",
    required: true,
    hint: "When to use it. Messages are matched against this.",
    attributes: { rows: 2 },
  },
  { name: "executorType", label: "It uses", kind: "select", options: EXECUTORS },
  {
    name: "executorConfig.prompt",
    label: "Instructions",
    kind: "textarea",
    attributes: { rows: 7, "data-when": "llm" },
  },
  {
    name: "executorConfig.tool",
    label: "Tool",
    kind: "select",
    options: ["", ...tools],
    attributes: { "data-when": "tool" },
  },
  {
    name: "parameters",
    control: repeated("parameter", [
      { name: "name" },
      { name: "type", kind: "select", options: TYPES },
      { name: "description" },
      { name: "required", kind: "checkbox" },
    ]),
  },
  {
    name: "examples",
    control: repeated("example", [
      { name: "input", label: "What a person says" },
      { name: "arguments", label: "Arguments, as JSON", kind: "json" },
    ]),
  },
  { name: "tags", kind: "list", isHalf: true, hint: "With commas between." },
  { name: "version", isHalf: true, required: true },
  { name: "permissions", kind: "list", hint: "A note for people. The tool's own permissions are what is checked." },
];

/**
 * @param {Schemas["Skill"] | null} skill
 * @param {(saved: Schemas["Skill"]) => unknown} onSaved
 */
export async function skillForm(skill, onSaved) {
  const tools = await everything((query) => call("GET /api/tools", { query }));

  /** @param {Body<"POST /api/skills">} values */
  async function submit(values) {
    const { tool, prompt, ...others } = { ...skill?.executorConfig, ...values.executorConfig };
    const body = {
      ...values,
      executorConfig: { ...others, ...(values.executorType === "llm" ? { prompt } : { tool }) },
    };
    const saving = skill ? call("PUT /api/skills/{id}", { id: skill.id, body }) : call("POST /api/skills", { body });
    onSaved((await saving).skill);
  }

  const values = skill ?? { status: "active", executorType: "llm", version: "1.0.0" };
  const editor = form({ fields: fields(tools.map(({ name }) => name)), values, submit });
  showWhen(editor, () => editor.read().executorType);
  return editor;
}
