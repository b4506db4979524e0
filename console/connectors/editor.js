/** @import { Field } from "../parts/fields.js" */
/** @import { Body, Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { go, href } from "../app/router.js";
import { form } from "../parts/form.js";
import { labelled } from "../parts/format.js";
import { page } from "../parts/page.js";
import { headers } from "../tools/editor.js";
import { GRANTS, RISKS } from "../tools/terms.js";

const BLANK = { permissions: ["execute"], risk: "medium", timeoutMs: 30000 };

/** @type {Field[]} */
const FIELDS = [
  { name: "name", required: true, hint: "One word in lower case. Its tools are named after it, as crm.find_customer." },
  {
    name: "url",
    label: "URL",
    required: true,
    hint: "The server's Streamable HTTP endpoint. One on a private network must be in TOOL_HTTP_ALLOW_HOSTS.",
    attributes: { placeholder: "https://crm.example.com/mcp" },
  },
  {
    name: "headers",
    control: headers,
    hint: "Such as Authorization, with Bearer {{secret.NAME}}. Saved values show as ***, and are kept for the same host.",
  },
  { name: "permissions", label: "Permissions that its tools need", kind: "choices", options: GRANTS },
  { name: "risk", kind: "select", options: labelled(RISKS), isHalf: true },
  { name: "timeoutMs", label: "Time limit, in ms", kind: "number", isHalf: true },
];

/** @param {Schemas["Connector"]} [connector] */
export function connectorEditor(connector) {
  /** @param {Body<"POST /api/connectors">} body */
  async function submit(body) {
    const saving = connector
      ? call("PUT /api/connectors/{id}", { id: connector.id, body })
      : call("POST /api/connectors", { body });
    go("connectors", (await saving).connector.id);
  }
  const editor = form({ fields: FIELDS, values: connector ?? BLANK, submit, action: connector ? "Save" : "Connect" });
  const back = connector ? href("connectors", connector.id) : href("connectors");
  return page({ title: connector ? `Edit ${connector.name}` : "New connector", back }, editor);
}
