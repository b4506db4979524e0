/** @import { Field } from "../parts/fields.js" */
/** @import { Body, Schemas } from "../types/api" */
import { showWhen } from "../abilities/pieces.js";
import { repeated } from "../abilities/repeated.js";
import { call } from "../app/api.js";
import { go, href } from "../app/router.js";
import { form } from "../parts/form.js";
import { labelled } from "../parts/format.js";
import { page } from "../parts/page.js";
import { GRANTS, RISKS } from "./terms.js";

const HTTP = { "data-when": "http" };
const BLANK = {
  kind: "http",
  version: "1.0.0",
  inputSchema: { type: "object", properties: {}, required: [] },
  permissions: ["execute"],
  retry: { maxAttempts: 1, backoffMs: 200 },
};

/** @param {Record<string, string>} [given] */
export function headers(given = {}) {
  const rows = Object.entries(given).map(([name, value]) => ({ name, value }));
  const { element, read } = repeated("header", [{ name: "name" }, { name: "value" }])(rows);
  function gather() {
    /** @type {typeof rows} */
    const typed = read();
    const pairs = typed.filter(({ name, value }) => name || value).map(({ name, value }) => [name.trim(), value]);
    if (new Set(pairs.map(([name]) => name)).size < pairs.length) throw new Error("Two headers have the same name.");
    return Object.fromEntries(pairs);
  }
  return { element, read: gather };
}

/** @type {Field[]} */
const FIELDS = [
  { name: "name", required: true, isHalf: true, hint: "Dotted, in lower case, as crm.find_customer." },
  { name: "title", isHalf: true },
  { name: "description", kind: "textarea", hint: "The model chooses tools by this.", attributes: { rows: 2 } },
  {
    name: "kind",
    kind: "select",
    isHalf: true,
    options: [
      { value: "http", label: "An HTTP request" },
      { value: "custom", label: "Only a description, which cannot be run" },
    ],
  },
  {
    name: "config.method",
    label: "Method",
    kind: "select",
    options: ["GET", "POST", "PUT", "PATCH", "DELETE"],
    isHalf: true,
    attributes: HTTP,
  },
  {
    name: "config.url",
    label: "URL",
    hint: "Here, in headers and in the body, {{name}} takes an input and {{secret.NAME}} one of the team's secrets.",
    attributes: { ...HTTP, placeholder: "https://erp.example.com/orders/{{id}}" },
  },
  {
    name: "config.headers",
    label: "Headers",
    control: headers,
    hint: "Saved values show as ***. Leave that to keep one, which works while the host stays the same.",
    attributes: HTTP,
  },
  {
    name: "config.bodyTemplate",
    label: "Body",
    kind: "textarea",
    hint: "JSON, unless a Content-Type header says otherwise.",
    attributes: { ...HTTP, rows: 3, class: "mono", spellcheck: "false" },
  },
  {
    name: "inputSchema",
    kind: "json",
    hint: 'JSON Schema. An input is a property, such as "id": {"type": "string", "description": "The order"}.',
    attributes: { rows: 8 },
  },
  { name: "permissions", label: "Permissions that it needs", kind: "choices", options: GRANTS },
  { name: "risk", kind: "select", options: labelled(RISKS), isHalf: true },
  { name: "timeoutMs", label: "Time limit, in ms", kind: "number", isHalf: true, attributes: { placeholder: 15000 } },
  {
    name: "retry.maxAttempts",
    label: "Attempts",
    kind: "number",
    required: true,
    isHalf: true,
    hint: "With more than one, a request may be sent twice.",
  },
  { name: "retry.backoffMs", label: "Pause before a retry, in ms", kind: "number", required: true, isHalf: true },
  {
    name: "ui",
    label: "Show the result as",
    kind: "select",
    options: ["auto", "json", "table", "file", "list", "code", "metrics", "form"],
    isHalf: true,
  },
  {
    name: "config.result",
    label: "Read the reply as",
    kind: "select",
    options: ["json", "text"],
    isHalf: true,
    attributes: HTTP,
  },
  { name: "tags", kind: "list", isHalf: true, hint: "With commas between." },
  { name: "version", required: true, isHalf: true },
  { name: "outputSchema", kind: "json", hint: "Optional.", attributes: { rows: 2 } },
];

/** @param {Schemas["ToolView"]} [tool] */
export function toolEditor(tool) {
  /** @param {Body<"POST /api/tools">} values */
  async function submit(values) {
    const kept = tool?.kind === "custom" ? tool.config : {};
    const config = values.kind === "http" ? values.config : kept;
    const body = { ...values, config, status: tool?.status, timeoutMs: values.timeoutMs ?? 0 };
    const saving = tool ? call("PUT /api/tools/{id}", { id: tool.id, body }) : call("POST /api/tools", { body });
    go("tools", (await saving).tool.id);
  }
  const editor = form({
    fields: FIELDS,
    values: tool ? { ...tool, timeoutMs: tool.timeoutMs || null } : BLANK,
    submit,
  });
  showWhen(editor, () => editor.read().kind);
  const back = tool ? href("tools", tool.id) : href("tools");
  return page({ title: tool ? `Edit ${tool.name}` : "New tool", back }, editor);
}
