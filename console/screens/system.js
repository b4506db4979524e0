/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { h } from "../parts/dom.js";
import { counted, number } from "../parts/format.js";
import { badge, button, card, facts, loaded, notice, page } from "../parts/page.js";
import { table } from "../parts/table.js";

const POLL_MS = 2000;

/** @param {number} seconds */
function uptime(seconds) {
  if (seconds < 60) return "Under a minute";
  if (seconds < 3600) return counted(Math.floor(seconds / 60), "minute");
  return seconds < 172800 ? counted(Math.floor(seconds / 3600), "hour") : counted(Math.floor(seconds / 86400), "day");
}

/**
 * @param {string} name
 * @param {Schemas["Setup"]} setup
 */
function setupNotice(name, { state, detail, percent }) {
  if (state === "ready") return null;
  if (state === "failed") return notice(`The ${name} failed to load. ${detail ?? ""}`, "bad");
  const bar = h("progress", { max: 100, value: percent, "aria-label": `Loading the ${name}` });
  return notice([`The ${name} is loading${percent === undefined ? "" : `: ${percent}%`}. ${detail ?? ""}`, bar]);
}

/** @param {string} text The server puts its commands between backticks. */
const withCommands = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", null, part) : part));

/** @param {Schemas["Feature"]} feature */
function state({ enabled, configured }) {
  if (!enabled) return badge("Off");
  return configured ? badge("On", "good") : badge("Not set up", "warn");
}

/** @type {import("../parts/table.js").Column<Schemas["Feature"]>[]} */
const COLUMNS = [
  {
    title: "Feature",
    cell: ({ title, group }) => [h("strong", null, title), " ", h("small", { class: "muted" }, group)],
  },
  { title: "State", cell: state },
  {
    title: "Notes",
    cell: ({ provider, detail, hint }) => [
      [provider, detail].filter(Boolean).join(" · "),
      hint && h("p", { class: "muted" }, withCommands(hint)),
    ],
  },
];

/** @param {Schemas["AuthInfo"]} auth */
function access({ users, enabled, registration }) {
  if (!users) return enabled ? "By the shared key" : "Open, from this machine only";
  return `Accounts, ${registration === "open" ? "and you can register from here" : "by invitation"}`;
}

/** @param {import("../app/router.js").Visit} visit */
export default function show({ signal }) {
  let timer = 0;
  /** @type {ReturnType<typeof loaded>} */
  const content = loaded(async () => {
    const [health, system] = await Promise.all([call("GET /api/health"), call("GET /api/system")]);
    session.system.features = system.features;
    clearTimeout(timer);
    if ([health.chatModel, health.embedModel].some((setup) => setup.state !== "ready")) {
      timer = setTimeout(() => signal.aborted || content.reload(), POLL_MS);
    }
    const { warning } = system.auth;
    return [
      warning && notice(`${warning} Set FIKO_API_KEY or FIKO_USERS_ENABLED=true to ask who is calling.`, "warn"),
      ...system.features.map((feature) => feature.warning && notice(feature.warning, "warn")),
      card(
        { title: "Health", actions: health.status === "ok" ? badge("Ready", "good") : badge("Not ready", "warn") },
        setupNotice("chat model", health.chatModel),
        setupNotice("embedding model", health.embedModel),
        facts([
          ["Version", `${health.version} (${health.env})`],
          ["Model provider", health.llmProvider === "anthropic" ? "Anthropic" : "Ollama"],
          ["Up for", uptime(health.uptimeSeconds)],
          ["Open sockets", number(health.wsConnections)],
          ["Access", access(system.auth)],
        ]),
      ),
      card({ title: "Features" }, table(COLUMNS, system.features)),
    ];
  });
  return page({ title: "System", actions: button("Refresh", content.reload, { icon: "retry" }) }, content);
}
