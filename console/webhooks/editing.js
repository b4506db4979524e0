/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { showOnce } from "../manage/access.js";
import { formDialog } from "../parts/dialog.js";
import { badge } from "../parts/page.js";

/** @typedef {Schemas["Webhook"]} Webhook */

/** @type {Record<Webhook["events"][number], string>} */
const EVENTS = {
  "run.finished": "A workflow's run ended, in any way.",
  "heartbeat.spoke": "An agent's heartbeat had something to say.",
  "lead.created": "A new visitor came to a channel.",
  "lead.merged": "An anonymous visitor turned out to be a known one.",
  "lead.merge_undone": "Such a merge was undone.",
};

/** @type {import("../parts/fields.js").Field[]} */
const FIELDS = [
  {
    name: "url",
    label: "URL",
    required: true,
    hint: "A private address must be in the server's TOOL_HTTP_ALLOW_HOSTS.",
    attributes: { placeholder: "https://example.com/hooks/fiko", maxlength: 2000, inputmode: "url" },
  },
  { name: "description", attributes: { maxlength: 200 } },
  {
    name: "events",
    kind: "choices",
    options: Object.entries(EVENTS).map(([value, hint]) => ({ value, label: value, hint })),
  },
];

/** @param {string} secret */
const showSecret = (secret) =>
  showOnce("Signing secret", secret, "Give it to a Standard Webhooks library, which checks each delivery with it.");

/** @param {Webhook} webhook */
export function stateBadge({ enabled, failingSince }) {
  if (!enabled) return badge("Disabled");
  return failingSince ? badge("Failing", "bad") : badge("Enabled", "good");
}

/** @param {() => Promise<unknown>} reload */
export async function create(reload) {
  let secret = "";
  await formDialog({
    title: "New webhook",
    fields: FIELDS,
    values: { events: Object.keys(EVENTS) },
    async submit(body) {
      ({ secret } = await call("POST /api/webhooks", { body }));
    },
    action: "Create",
  });
  if (!secret) return;
  showSecret(secret);
  await reload();
}

/** @param {Webhook} webhook */
export function edit(webhook) {
  const submit = (/** @type {Schemas["WebhookChange"]} */ body) =>
    call("PUT /api/webhooks/{id}", { id: webhook.id, body });
  return formDialog({ title: "Edit the webhook", fields: FIELDS, values: webhook, submit });
}

/**
 * @param {Webhook} webhook
 * @param {() => Promise<unknown>} reload
 */
export async function rotate({ id }, reload) {
  let secret = "";
  const options = [
    { value: "86400", label: "In 24 hours" },
    { value: "0", label: "At once" },
  ];
  await formDialog({
    title: "Rotate the secret",
    about: "Until the old secret stops, each delivery is signed with both.",
    fields: [{ name: "grace", label: "The old secret stops", kind: "select", options }],
    async submit({ grace }) {
      ({ secret } = await call("POST /api/webhooks/{id}/rotate", { id, body: { graceSeconds: Number(grace) } }));
    },
    action: "Rotate",
    isFleeting: true,
  });
  if (!secret) return;
  // First, since showing a screen again closes its dialogs.
  await reload();
  showSecret(secret);
}
