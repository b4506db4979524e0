/** @import { Schemas } from "../types/api" */
import { headed } from "../abilities/pieces.js";
import { call } from "../app/api.js";
import { href } from "../app/router.js";
import { h } from "../parts/dom.js";
import { when } from "../parts/format.js";
import { badge } from "../parts/page.js";
import { pagedTable } from "../parts/table.js";

/** @param {Schemas["Connector"]} connector */
export const statusBadge = ({ error }) => (error ? badge("Failing", "bad") : badge("Connected", "good"));

export function connectorList() {
  return pagedTable({
    load: (query) => call("GET /api/connectors", { query }),
    columns: [
      {
        title: "Connector",
        cell: (row) =>
          headed(
            [
              h("a", { href: href("connectors", row.id) }, row.name),
              row.changedCount > 0 && badge(`${row.changedCount} to review`, "warn"),
            ],
            row.error ?? row.url,
          ),
      },
      { title: "Status", cell: statusBadge },
      { title: "Tools enabled", cell: (row) => `${row.enabledCount} of ${row.toolCount}` },
      { title: "Tools read", cell: (row) => (row.checkedAt ? when(row.checkedAt) : "Never") },
    ],
    empty: {
      icon: "plug",
      title: "No connectors",
      text: "A team's owners and admins add an MCP server by its URL, and then choose which of its tools may run.",
    },
  });
}
