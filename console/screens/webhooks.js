import { call } from "../app/api.js";
import { href } from "../app/router.js";
import { session } from "../app/session.js";
import { h, stylesheet } from "../parts/dom.js";
import { button, empty, page } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";
import { detail } from "../webhooks/detail.js";
import { create, stateBadge } from "../webhooks/editing.js";

await stylesheet("manage");

const HEAD = {
  title: "Webhooks",
  about: "Fiko posts to your systems when something happens. It sends ids, never text.",
};

/** @param {import("../app/router.js").Visit} visit */
export default function show({ parts: [id], signal }) {
  if (!session.managesTeam) {
    return page(HEAD, empty({ icon: "bell", title: "The team's owners and admins manage its webhooks" }));
  }
  if (id) return detail(id, signal);
  const list = pagedTable({
    load: (query) => call("GET /api/webhooks", { query }),
    columns: [
      {
        title: "Webhook",
        cell: (each) => h("a", { href: href("webhooks", each.id) }, each.description || each.url),
      },
      { title: "Host", cell: (each) => each.url.split(/[/?#]/)[2] },
      { title: "Events", cell: (each) => each.events.join(", ") },
      { title: "State", cell: (each) => stateBadge(each) },
    ],
    empty: { icon: "bell", title: "No webhooks yet", text: "Add one to hear of runs, heartbeats and leads." },
  });
  const actions = button("New webhook", () => create(list.reload), { icon: "plus", kind: "primary" });
  return page({ ...HEAD, actions }, list);
}
