/** @import { Schemas } from "../types/api" */
import { call } from "../app/api.js";
import { session } from "../app/session.js";
import { confirm, formDialog } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { number } from "../parts/format.js";
import { badge, button, card, facts, failed, notice } from "../parts/page.js";
import { toast } from "../parts/toast.js";

const POLL_MS = 2000;
const ABOUT =
  "A separate server that builds a graph of this team's documents and searches it. Only administrators see this.";

/**
 * @param {string} id The team's.
 * @param {Schemas["LightragServer"] | null} before
 */
function askForServer(id, before) {
  const hint = before?.hasKey ? "Left empty, the stored key stays, unless the address changes." : "If it has one.";
  /** @param {{url: string, apiKey: string}} body */
  const submit = (body) => call("PUT /api/admin/teams/{id}/knowledge", { id, body });
  return formDialog({
    title: before ? "Change the LightRAG server" : "Connect a LightRAG server",
    about: "It must be empty and serve this team alone. It gets a copy of every document, and the team's questions.",
    values: { url: before?.url },
    fields: [
      {
        name: "url",
        label: "Address",
        required: true,
        attributes: { placeholder: "http://127.0.0.1:9621", autocomplete: "url" },
      },
      { name: "apiKey", label: "API key", kind: "password", hint, attributes: { autocomplete: "one-time-code" } },
    ],
    action: before ? "Save" : "Connect",
    submit,
  });
}

/** @param {Schemas["LightragServer"]} server */
function summary({ url, hasKey, error, documents: { ready, queued, processing, failed: lost } }) {
  const counts = [
    `${number(ready)} indexed`,
    queued + processing && `${number(queued + processing)} to go`,
    lost && `${number(lost)} failed`,
  ];
  return [
    facts([
      ["Server", [url, " ", error ? badge("Failing", "bad") : badge("Connected", "good")]],
      ["API key", hasKey ? "Stored" : "None"],
      ["Documents", counts.filter(Boolean).join(", ")],
    ]),
    error && notice(`${error} Chats use Fiko's own index while it is down.`, "bad"),
  ];
}

/**
 * Where an administrator sets the team's LightRAG server.
 * @param {() => unknown} onChange Called when the documents' states may have changed.
 * @param {AbortSignal} signal
 */
export function lightragCard(onChange, signal) {
  // With accounts off there is only the first team.
  const id = session.team?.id ?? "team_default";
  const element = h("div");
  let [shown, timer] = ["", 0];

  async function refresh() {
    const backend = await call("GET /api/admin/teams/{id}/knowledge", { id });
    clearTimeout(timer);
    if (signal.aborted) return;
    if (backend.lightrag || backend.leaving.length) timer = window.setTimeout(poll, POLL_MS);
    // Drawn again only on a change, since that takes the focus from its buttons.
    if (JSON.stringify(backend) === shown) return;
    if (shown) onChange();
    shown = JSON.stringify(backend);
    fill(element, view(backend));
  }

  function poll() {
    if (signal.aborted) return;
    refresh().catch((error) => {
      shown = "";
      fill(element, card({ title: "LightRAG" }, failed(error, poll)));
    });
  }

  async function disconnect() {
    const text = "The documents stay in Fiko, and are searched there. Their copies are deleted from the server.";
    if (!(await confirm({ title: "Disconnect LightRAG?", text, action: "Disconnect" }))) return;
    await call("DELETE /api/admin/teams/{id}/knowledge", { id });
    await refresh();
  }

  async function retry() {
    await call("POST /api/knowledge/reindex");
    toast("Sending them again.");
    await refresh();
  }

  /** @param {Schemas["KnowledgeBackend"]} backend */
  function view({ lightrag, leaving }) {
    const choose = async () => (await askForServer(id, lightrag)) && refresh();
    const actions = lightrag
      ? [
          session.managesTeam && lightrag.documents.failed > 0 && button("Retry failed", retry, { icon: "retry" }),
          button("Change", choose),
          button("Disconnect", disconnect),
        ]
      : button("Connect a server", choose);
    return card(
      { title: "LightRAG", about: ABOUT, actions },
      lightrag && summary(lightrag),
      leaving.map(({ url, error }) => notice([`Removing the copies from ${url}. `, error], error ? "warn" : "info")),
    );
  }

  poll();
  return element;
}
