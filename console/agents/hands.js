/** Whether an agent may start a worker, what that gets, and the person's own errands with it. */
/** @import { Schemas } from "../types/api" */
import { changes, deleteButton } from "../abilities/pieces.js";
import { call, download } from "../app/api.js";
import { session } from "../app/session.js";
import { confirm } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { form } from "../parts/form.js";
import { bytes, when } from "../parts/format.js";
import { badge, button, card, facts, loaded, notice } from "../parts/page.js";
import { table } from "../parts/table.js";
import { toast } from "../parts/toast.js";

const MODES = { none: "None", browser: "A browser and a scratch folder" };
const ENDINGS = {
  released: "Released",
  idle: "Left idle",
  expired: "Out of time",
  revoked: "Revoked",
  lost: "Worker lost",
  failed: "Did not start",
};

/**
 * @param {Schemas["Agent"]} agent
 * @param {Schemas["Hands"]} overview
 */
function state({ hands, handsGrant }, { problem, missing }) {
  if (problem) return notice(["No worker can start here. ", problem], "warn");
  if (hands === "none") return notice("It has no hands. With them, it can start a browser when a task needs one.");
  if (!handsGrant.length) return notice("With no tools granted, it starts no worker.", "warn");
  if (missing.length) {
    return notice(`It starts no worker for you, since your tool permissions lack: ${missing.join(", ")}.`, "warn");
  }
  return notice("It starts a worker when it needs one, and can use it from your next message on.", "good");
}

/** @param {Schemas["Agent"]} agent */
export async function handsTab(agent) {
  const { id } = agent;
  const overview = await call("GET /api/agents/{id}/hands", { id });
  const shown = h("div", null, state(agent, overview));
  const mine = loaded(async () => {
    const { errands, screenshots } = await call("GET /api/agents/{id}/hands", { id });
    const reload = () => mine.reload();
    return h("div", { class: "stack" }, errandsCard(id, errands, reload), screenshotsCard(screenshots, reload));
  });
  if (!session.managesTeam) {
    const given = facts([
      ["Hands", MODES[agent.hands]],
      ["Its worker's tools", agent.handsGrant.join(", ") || "None"],
    ]);
    return [shown, given, mine];
  }
  let before = agent;
  /** @param {Record<string, unknown>} values */
  async function submit(values) {
    const saved = await call("PUT /api/agents/{id}", { id, body: changes(before, values) });
    before = { ...before, ...values };
    fill(shown, state(saved.agent, overview));
    toast("Saved.");
    await mine.reload();
  }
  const editor = form({
    values: agent,
    submit,
    fields: [
      { name: "hands", kind: "select", options: Object.entries(MODES).map(([value, label]) => ({ value, label })) },
      {
        name: "handsGrant",
        label: "Its worker's tools",
        kind: "choices",
        hint: "A page can try to steer the agent, so grant only what its tasks need. A change ends its workers.",
        options: overview.grantable.map(({ name, title, missing }) => ({
          value: name,
          label: title,
          hint: missing.length ? `${name} · you lack ${missing.join(", ")}` : name,
        })),
      },
    ],
  });
  const isTakeover = agent.heartbeat.enabled && agent.ownerId !== session.userId;
  return [
    shown,
    isTakeover && notice("Its heartbeat is on. If you change its hands, it ticks as you.", "warn"),
    editor,
    mine,
  ];
}

/**
 * @param {string} id
 * @param {Schemas["Errand"][]} errands
 * @param {() => unknown} reload
 */
function errandsCard(id, errands, reload) {
  async function release() {
    const text = "Its open pages, cookies and scratch files go with it.";
    if (!(await confirm({ title: "Stop the worker?", text, action: "Stop" }))) return;
    await call("POST /api/agents/{id}/hands/release", { id });
    await reload();
  }
  /** @param {Schemas["Errand"]} errand */
  const status = ({ state, ending }) =>
    ending
      ? badge(ENDINGS[ending], ending === "failed" || ending === "lost" ? "bad" : "plain")
      : badge(state === "ready" ? "Running" : "Starting", "good");
  const actions = [
    errands.some(({ ending }) => !ending) && button("Stop the worker", release, { icon: "stop" }),
    button("Refresh", reload, { icon: "retry", isBare: true }),
  ];
  return card(
    { title: "Your errands", actions },
    errands.length
      ? table(
          [
            { title: "Started", cell: (row) => when(row.startedAt) },
            { title: "State", cell: status },
            { title: "Last used", cell: (row) => when(row.usedAt) },
          ],
          errands,
        )
      : h("p", { class: "muted" }, "It has started no worker for you in the last week."),
  );
}

/**
 * @param {Schemas["Screenshot"][]} screenshots
 * @param {() => unknown} reload
 */
function screenshotsCard(screenshots, reload) {
  /** @param {Schemas["Screenshot"]} shot */
  const actions = ({ id }) =>
    h(
      "div",
      { class: "row" },
      button("Download", () => download("GET /api/screenshots/{id}", { id }, `${id}.png`), {
        icon: "download",
        isBare: true,
      }),
      deleteButton({ title: "Delete this screenshot?", text: "It cannot be brought back." }, async () => {
        await call("DELETE /api/screenshots/{id}", { id });
        await reload();
      }),
    );
  return (
    screenshots.length > 0 &&
    card(
      { title: "Your screenshots", about: "Only you can fetch them. Each is kept for a week." },
      table(
        [
          { title: "Taken", cell: (row) => when(row.createdAt) },
          { title: "Size", cell: (row) => bytes(row.sizeBytes), isNumber: true },
          { title: "", cell: actions },
        ],
        screenshots,
      ),
    )
  );
}
