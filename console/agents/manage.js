/** @import { Schemas } from "../types/api" */
import { call, download } from "../app/api.js";
import { go, refresh } from "../app/router.js";
import { session } from "../app/session.js";
import { confirm } from "../parts/dialog.js";
import { button, card } from "../parts/page.js";
import { toast } from "../parts/toast.js";

/**
 * @param {Schemas["Agent"]} agent
 * @param {Schemas["Abilities"]} abilities
 */
export function manageTab({ id, name, status }, { actions }) {
  const may = (/** @type {typeof actions[number]} */ action) => session.managesTeam && actions.includes(action);

  async function reset() {
    const text = "It will no longer read what was said in your thread so far.";
    if (!(await confirm({ title: "Start your thread afresh?", text, action: "Start afresh" }))) return;
    await call("POST /api/agents/{id}/thread/reset", { id });
    toast("Your thread starts afresh.");
  }

  async function remove() {
    const text = "Everybody's threads with it, its notes and its secrets are deleted for good. Its skills stay.";
    if (!(await confirm({ title: `Delete ${name}?`, text, action: "Delete", typed: name }))) return;
    await call("DELETE /api/agents/{id}", { id, query: { confirm: name } });
    go("agents");
  }

  return [
    card({
      title: "Your thread",
      about: "Have the model start afresh. The history and its notes stay.",
      actions: button("Start afresh", reset),
    }),
    may("export") &&
      card({
        title: "Package",
        about: "A zip of its soul, settings and skills, with its secrets' names but never their values.",
        actions: button("Export", () => download("GET /api/agents/{id}/export", { id }, `${name}.zip`), {
          icon: "download",
        }),
      }),
    may("archive") &&
      card({
        title: "Archive",
        about: "An archived agent keeps everything, and takes no turn or tick.",
        actions:
          status === "active"
            ? button("Archive", () => call("POST /api/agents/{id}/archive", { id }).then(refresh))
            : button("Restore", () => call("POST /api/agents/{id}/restore", { id }).then(refresh)),
      }),
    may("delete") &&
      card({
        title: "Delete",
        about: "This takes everybody's threads with it too.",
        actions: button("Delete", remove, { kind: "danger" }),
      }),
  ];
}
