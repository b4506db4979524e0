/** @import { Visit } from "../app/router.js" */
import { call } from "../app/api.js";
import { href } from "../app/router.js";
import { leadPage, nameOf } from "../channels/lead.js";
import { mergeColumns } from "../channels/merges.js";
import { h } from "../parts/dom.js";
import { when } from "../parts/format.js";
import { badge, page, tabs } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";

const KINDS = [
  { value: "true", label: "Known" },
  { value: "false", label: "Anonymous" },
];

function leadList() {
  return pagedTable({
    load: (query) => call("GET /api/leads", { query }),
    search: "Search by your site's id for them",
    filters: [{ name: "known", all: "Everybody", options: KINDS }],
    columns: [
      { title: "Lead", cell: (lead) => h("a", { href: href("leads", lead.id) }, nameOf(lead)) },
      { title: "Kind", cell: (lead) => (lead.externalId ? badge("Known", "good") : badge("Anonymous")) },
      { title: "First wrote", cell: (lead) => when(lead.createdAt) },
      { title: "Last seen", cell: (lead) => when(lead.lastSeenAt) },
    ],
    empty: { icon: "person", title: "No leads yet", text: "Put an agent on your website, under its “Channels” tab." },
  });
}

function mergeList() {
  const text = "When somebody chats anonymously and then signs in on your site, their messages go with them.";
  /** @type {ReturnType<typeof pagedTable>} */
  const list = pagedTable({
    load: (query) => call("GET /api/leads/merges", { query }),
    columns: mergeColumns(() => list.reload()),
    empty: { icon: "history", title: "No merges", text },
  });
  return list;
}

/** @param {Visit} visit */
export default function leads({ parts: [id] }) {
  if (id && id !== "merges") return leadPage(id);
  const bar = tabs([
    { title: "People", href: href("leads"), isCurrent: !id },
    { title: "Merges", href: href("leads", "merges"), isCurrent: Boolean(id) },
  ]);
  const about = "Visitors who have written to an agent on your sites.";
  return page({ title: "Leads", about }, bar, id ? mergeList() : leadList());
}
