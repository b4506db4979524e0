/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { dialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { label, labelled, when } from "../parts/format.js";
import { badge, button, code, facts } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";

/** @typedef {Schemas["Delivery"]} Delivery */

const TONES = /** @type {const} */ ({ pending: "warn", delivered: "good", failed: "bad" });

/** @param {Delivery} delivery */
function inspect({ id, type, payload, lastAttemptAt, nextAttemptAt }) {
  const next = nextAttemptAt ? new Date(nextAttemptAt).toLocaleString() : "None";
  const about = facts([
    ["webhook-id", h("code", null, id)],
    ["Last attempt", when(lastAttemptAt)],
    ["Next attempt", next],
  ]);
  dialog({ title: type }, about, code(payload));
}

/**
 * @param {string} id
 * @param {((delivery: Delivery) => unknown) | null} resend Null while nothing can be sent.
 */
export function deliveryLog(id, resend) {
  return pagedTable({
    load: (query) => call("GET /api/webhooks/{id}/deliveries", { id, query }),
    filters: [{ name: "status", all: "Any status", options: labelled(Object.keys(TONES)) }],
    columns: [
      { title: "Event", cell: (each) => h("strong", null, each.type) },
      { title: "Status", cell: (each) => badge(label(each.status), TONES[each.status]) },
      { title: "Answer", cell: (each) => each.error ?? String(each.responseStatus ?? "—") },
      { title: "Attempts", cell: (each) => String(each.attempts), isNumber: true },
      { title: "Made", cell: (each) => when(each.createdAt) },
      {
        title: "",
        cell: (each) => [
          button("Show the payload", () => inspect(each), { icon: "api", isBare: true }),
          resend && button("Send again", () => resend(each), { icon: "retry", isBare: true }),
        ],
      },
    ],
    empty: { icon: "send", title: "No deliveries yet", text: "Send a test to see that the endpoint answers." },
  });
}
