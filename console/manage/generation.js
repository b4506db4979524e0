/** @import { Schemas } from "../types/api" */
/** @import { Field } from "../parts/fields.js" */
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { form } from "../parts/form.js";
import { bytes } from "../parts/format.js";
import { card, facts, notice } from "../parts/page.js";
import { messageOf, toast } from "../parts/toast.js";

const LEFT = "The model's default";
const NUMBERS = /** @type {const} */ ([
  {
    name: "temperature",
    label: "Temperature",
    max: 2,
    step: "any",
    unset: LEFT,
    hint: "From 0, the most predictable, to 2.",
  },
  { name: "topP", label: "Top P", max: 1, step: "any", unset: LEFT, hint: "Up to 1. Lower keeps to likelier words." },
  { name: "maxTokens", label: "Longest reply", max: 1e6, step: 1, unset: LEFT, hint: "In tokens." },
  {
    name: "contextSize",
    label: "Context size",
    max: 1e6,
    step: 1,
    unset: "Automatic",
    hint: "In tokens. More takes more memory.",
  },
]);
const HOSTED_HINTS = {
  temperature: "From 0, the most predictable, to 1. Newer models take none.",
  topP: "Used only without a temperature. Newer models take none.",
  maxTokens: "In tokens.",
  contextSize: "In tokens. More makes long chats cost more.",
};

/**
 * What is unset reads 0 in the API, and is empty here. Only a temperature can really be 0.
 * @param {Schemas["Settings"]} settings
 */
function editable({ model, thinking, temperature, temperatureIsZero, topP, maxTokens, contextSize }) {
  return {
    model,
    thinking,
    temperature: temperatureIsZero ? 0 : temperature || null,
    topP: topP || null,
    maxTokens: maxTokens || null,
    contextSize: contextSize || null,
  };
}

async function chatModels() {
  const { models } = await call("GET /api/models");
  return models
    .filter(({ kind }) => kind === "chat")
    .map(({ name, sizeBytes }) => ({ value: name, label: sizeBytes ? `${name} (${bytes(sizeBytes)})` : name }));
}

export async function generationCard() {
  let saved = editable(await call("GET /api/settings"));
  const chat = session.system.features.find((each) => each.key === "llm");
  const isHosted = chat?.provider === "anthropic";
  const provider = /** @type {[string, string]} */ (["Provider", isHosted ? "Anthropic" : "Ollama"]);
  const warning = chat?.warning && notice(chat.warning, "warn");
  if (!session.isAdmin) {
    return card(
      { title: "Replies", about: "An administrator sets these for everybody." },
      warning,
      facts([
        provider,
        ["Model", saved.model || "None"],
        ...NUMBERS.map(
          ({ name, label, unset }) => /** @type {[string, string]} */ ([label, `${saved[name] ?? unset}`]),
        ),
        ["Thinking", saved.thinking ? "On" : "Off"],
      ]),
    );
  }
  let trouble = "";
  const models = await chatModels().catch((error) => {
    trouble = `The models could not be listed. ${messageOf(error)}`;
    return [];
  });
  /** @type {Field[]} */
  const fields = [
    {
      name: "model",
      kind: "select",
      options: [{ value: "", label: "The server's default" }, ...models],
      hint: isHosted ? undefined : "To add one, run “fiko model NAME” on the server.",
    },
    ...NUMBERS.map(({ name, label, hint: usual, max, step, unset }) => {
      const hint = isHosted ? HOSTED_HINTS[name] : usual;
      const attributes = { min: 0, max, step, placeholder: unset };
      return /** @type {Field} */ ({ name, label, hint, kind: "number", isHalf: true, attributes });
    }),
    {
      name: "thinking",
      label: "Think before replying",
      kind: "checkbox",
      hint: "For models that can. Replies start later.",
    },
  ];
  /** @param {typeof saved} values */
  async function submit(values) {
    // Only what changed: sending the model that is merely in use would pin it.
    const changes = Object.entries(values).filter(
      ([name, value]) => value !== saved[/** @type {keyof typeof saved} */ (name)],
    );
    const body = Object.fromEntries(changes.map(([name, value]) => [name, value === "" ? null : value]));
    await call("PUT /api/settings", { body });
    saved = values;
    toast("Saved. The next message uses it.");
  }
  return card(
    { title: "Replies", about: "For everybody on this Fiko. Empty a field to return it to its default." },
    warning,
    facts([provider]),
    trouble && notice(trouble, "warn"),
    form({ fields, values: saved, submit }),
  );
}
