/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { go, href, refresh } from "../app/router.js";
import { confirm } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { counted, when } from "../parts/format.js";
import { button, card, facts, notice, page } from "../parts/page.js";
import { toast } from "../parts/toast.js";
import { edit, rotate, stateBadge } from "./editing.js";
import { deliveryLog } from "./log.js";

const LOOK_MS = 500;
const LOOKS = 40;
const REASONS = {
  manual: "It is disabled. Events are not kept for it meanwhile.",
  gone: "Fiko disabled it, because the endpoint answered 410 Gone.",
  failing: "Fiko disabled it, because nothing could be delivered for five days.",
  key_lost: "Its secret was lost with the server's key. Rotate the secret, then enable it.",
};

/** @param {Schemas["Webhook"]} webhook */
function summary(webhook) {
  const { disabledReason, dropped, failingSince } = webhook;
  return [
    disabledReason && notice(REASONS[disabledReason], "warn"),
    dropped > 0 && notice(`Too many deliveries were waiting, so it missed ${counted(dropped, "event")}.`, "warn"),
    facts([
      ["URL", h("code", null, webhook.url)],
      ["Events", webhook.events.join(", ")],
      ["State", [stateBadge(webhook), webhook.enabled && failingSince && [" First failure: ", when(failingSince)]]],
    ]),
  ];
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export async function detail(id, signal) {
  const { webhook } = await call("GET /api/webhooks/{id}", { id });
  const shown = h("div", { class: "stack" }, summary(webhook));

  async function reload() {
    const now = (await call("GET /api/webhooks/{id}", { id })).webhook;
    if (now.enabled !== webhook.enabled) return refresh();
    fill(shown, summary(now));
    return log.reload();
  }
  /** @param {{delivery: Schemas["Delivery"]}} queued */
  async function follow({ delivery: { id: delivery, attempts } }) {
    for (let look = 0; look < LOOKS; look++) {
      await new Promise((resolve) => setTimeout(resolve, LOOK_MS));
      if (signal.aborted) return;
      const now = (await call("GET /api/webhooks/{id}/deliveries/{delivery}", { id, delivery })).delivery;
      if (now.attempts > attempts && (now.error || now.status === "delivered")) {
        toast(now.error ?? "Delivered.", now.error ? "bad" : "good");
        break;
      }
    }
    await reload();
  }
  async function toggle() {
    const text = "Deliveries that are waiting fail, and new events are not kept for it.";
    if (webhook.enabled && !(await confirm({ title: "Disable this webhook?", text, action: "Disable" }))) return;
    await call("PUT /api/webhooks/{id}", { id, body: { enabled: !webhook.enabled } });
    await refresh();
  }
  async function remove() {
    if (!(await confirm({ title: "Delete this webhook?", text: "Its log goes with it.", action: "Delete" }))) return;
    await call("DELETE /api/webhooks/{id}", { id });
    go("webhooks");
  }
  const test = async () => follow(await call("POST /api/webhooks/{id}/test", { id }));
  /** @param {Schemas["Delivery"]} again */
  const resend = async (again) =>
    follow(await call("POST /api/webhooks/{id}/deliveries/{delivery}/resend", { id, delivery: again.id }));
  const log = deliveryLog(id, webhook.enabled ? resend : null);

  const controls = h(
    "div",
    { class: "row" },
    button("Edit", async () => (await edit(webhook)) && refresh(), { icon: "edit" }),
    button("Rotate the secret", () => rotate(webhook, refresh), { icon: "key" }),
    webhook.disabledReason !== "key_lost" && button(webhook.enabled ? "Disable" : "Enable", toggle),
    button("Delete", remove, { icon: "trash" }),
  );
  return page(
    {
      title: webhook.description || "Webhook",
      back: href("webhooks"),
      actions: webhook.enabled && button("Send a test", test, { icon: "send", kind: "primary" }),
    },
    card({}, shown, controls),
    card(
      {
        title: "Deliveries",
        about: "They are kept for 30 days.",
        actions: button("Refresh", reload, { icon: "history" }),
      },
      log,
    ),
  );
}
