/** @import { Schemas } from "../types/api" */
import { changes } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { fill, h } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { when } from "../parts/format.js";
import { facts, notice } from "../parts/page.js";
import { toast } from "../parts/toast.js";

/** @param {Schemas["Agent"]} agent */
function state({ status, heartbeat: { enabled, tasks, nextAt, fasterMinutes, fasterUntil } }) {
  if (!enabled) return notice("The heartbeat is off. Turn it on, and the agent works through its tasks on a timer.");
  if (status === "archived") return notice("It does not tick while it is archived.", "warn");
  if (!tasks.length) return notice("With no tasks, it is not woken.", "warn");
  const faster = fasterMinutes
    ? [` It has sped up to every ${fasterMinutes} minutes, which ends `, when(fasterUntil), "."]
    : [];
  return notice(["Next tick: ", when(nextAt), ".", ...faster], "good");
}

/**
 * @param {Schemas["Agent"]} agent
 * @param {number} floor The shortest interval, in minutes.
 */
export function heartbeatTab(agent, floor) {
  const shown = h("div", null, state(agent));
  let before = agent.heartbeat;
  if (!session.managesTeam) {
    const tasks = before.tasks.length ? before.tasks.map((task) => h("p", null, task)) : "None";
    return [
      shown,
      facts([
        ["Every", `${before.intervalMinutes} minutes`],
        ["Tasks", tasks],
      ]),
    ];
  }
  /** @param {Record<string, unknown>} values */
  async function submit(values) {
    const body = changes(before, values);
    if (Object.keys(body).length) {
      fill(shown, state((await call("PUT /api/agents/{id}/heartbeat", { id: agent.id, body })).agent));
    }
    before = { ...before, ...values };
    toast("Saved.");
  }
  const editor = form({
    values: before,
    submit,
    fields: [
      {
        name: "enabled",
        label: "Heartbeat on",
        kind: "checkbox",
        hint: "Whoever sets it becomes the agent's owner: ticks run in their thread, with their permissions.",
      },
      {
        name: "intervalMinutes",
        label: "Minutes between ticks",
        kind: "number",
        required: true,
        isHalf: true,
        attributes: { min: floor, step: 1 },
      },
      {
        name: "tasks",
        kind: "lines",
        hint: "A line for each. One that starts with “once:” is struck out when it is done.",
        attributes: { rows: 7 },
      },
    ],
  });
  return [shown, editor];
}
