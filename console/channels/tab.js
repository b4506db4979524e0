/** The sites that an agent is on. */
/** @import { Field } from "../parts/fields.js" */
/** @import { Schemas } from "../types/api" */
import { changes, deleteButton } from "../abilities/pieces.js";
import { grantable } from "../agents/soul.js";
import { call, everything, ROOT } from "../app/api.js";
import { href } from "../app/router.js";
import { session } from "../app/session.js";
import { formDialog } from "../parts/dialog.js";
import { h } from "../parts/dom.js";
import { number } from "../parts/format.js";
import { badge, button, card, code, empty, facts, loaded, notice } from "../parts/page.js";

/** @typedef {Awaited<ReturnType<typeof grantable>>} Grantable */

const TAG = `<script src="${ROOT}/widget.js" data-token-url="/fiko-token" async></script>`;
const LIMITS = {
  visitorPerMinute: "Messages a minute, each visitor",
  visitorPerDay: "Messages a day, each visitor",
  channelPerDay: "Messages a day, in all",
};

/**
 * @param {Grantable} options
 * @param {boolean} isNew
 * @returns {Field[]}
 */
function fields({ tools, knowledge }, isNew) {
  const limits = Object.entries(LIMITS).map(([name, label]) => ({
    name: `limits.${name}`,
    label,
    kind: /** @type {const} */ ("number"),
    isHalf: true,
    required: !isNew,
    attributes: { min: 1, step: 1, placeholder: isNew && "The default" },
  }));
  return [
    {
      name: "origins",
      label: "Sites",
      kind: "lines",
      required: true,
      hint: "One a line, with no path. Only their pages can connect.",
      attributes: { rows: 2, placeholder: "https://example.com", autocapitalize: "none", spellcheck: "false" },
    },
    { name: "tools", kind: "choices", options: tools, hint: "Any visitor can have these run, as the agent's owner." },
    { name: "knowledge", label: "Documents", kind: "choices", options: knowledge, hint: "Treat these as public." },
    ...limits,
  ];
}

/**
 * @param {Schemas["Channel"]} channel
 * @param {Grantable} options
 */
function summary({ id, tools, knowledge, limits }, options) {
  const titles = knowledge.map((each) => options.knowledge.find(({ value }) => value === each)?.label ?? each);
  const each = `${number(limits.visitorPerMinute)} a minute and ${number(limits.visitorPerDay)} a day for each visitor`;
  return [
    facts([
      ["Tools", tools.join(", ") || "None"],
      ["Documents", titles.join(", ") || "None"],
      ["Messages", `${each}; ${number(limits.channelPerDay)} a day in all`],
    ]),
    h("p", { class: "muted" }, "Put this tag on your pages:"),
    code(TAG),
    h("p", { class: "muted" }, "Have your server answer /fiko-token with what it gets from a POST to:"),
    code(`${ROOT}/api/channels/${id}/tokens`),
  ];
}

/**
 * @param {Schemas["Agent"]} agent
 * @param {Schemas["Abilities"]} abilities
 */
export async function channelsTab(agent, abilities) {
  const options = await grantable(abilities, true);

  /** @param {Schemas["Channel"]} [channel] */
  async function edit(channel) {
    /** @param {Schemas["NewChannel"]} values */
    const submit = (values) =>
      channel
        ? call("PUT /api/channels/{id}", { id: channel.id, body: changes(channel, values) })
        : call("POST /api/agents/{id}/channels", { id: agent.id, body: { ...values, transport: "web" } });
    const words = channel ? { title: "Edit the channel" } : { title: "New channel", action: "Create" };
    const about = "Visitors get the agent's soul and skills, and only the tools and documents that you tick here.";
    if (await formDialog({ ...words, about, fields: fields(options, !channel), values: channel, submit })) {
      await list.reload();
    }
  }

  /** @param {Schemas["Channel"]} channel */
  function controls(channel) {
    const { id, enabled, paused } = channel;
    const turn = (/** @type {boolean} */ isOn) => () =>
      call("PUT /api/channels/{id}", { id, body: { enabled: isOn } }).then(list.reload);
    const question = {
      title: "Delete this channel?",
      text: "Its chat stops at once. Its leads and their messages stay.",
    };
    return [
      (!enabled || (paused && agent.status === "active")) && button("Turn on", turn(true)),
      enabled && button("Turn off", turn(false)),
      button("Edit", () => edit(channel), { icon: "edit", isBare: true }),
      deleteButton(question, () => call("DELETE /api/channels/{id}", { id }).then(list.reload)),
    ];
  }

  /** @param {Schemas["Channel"]} channel */
  function shown(channel) {
    const { origins, paused } = channel;
    const actions = [
      badge(paused ? "Paused" : "On", paused ? "warn" : "good"),
      session.managesTeam && controls(channel),
    ];
    return card(
      { title: origins.join(", "), actions },
      h("div", { class: "stack tight" }, paused && notice(paused, "warn"), ...summary(channel, options)),
    );
  }

  /** @type {ReturnType<typeof loaded>} */
  const list = loaded(async () => {
    const channels = await everything((query) => call("GET /api/agents/{id}/channels", { id: agent.id, query }));
    const add = session.managesTeam && button("New channel", () => edit(), { icon: "plus" });
    if (!channels.length) {
      const text = `A channel puts this agent on your website.${add ? "" : " Owners and admins can add one."}`;
      return empty({ icon: "plug", title: "No channels yet", text, action: add });
    }
    const leads = h("a", { href: href("leads") }, "Leads");
    const about = h("p", { class: "muted grow" }, "What visitors write is under ", leads, ".");
    return [h("div", { class: "row" }, about, add), channels.map(shown)];
  });
  return list;
}
