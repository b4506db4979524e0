/** How to point an MCP client at this Fiko. No credential is shown, only the place where one goes. */
import { ROOT } from "../app/api.js";
import { recall } from "../app/credentials.js";
import { href } from "../app/router.js";
import { session } from "../app/session.js";
import { h } from "../parts/dom.js";
import { card, code } from "../parts/page.js";

function credential() {
  const { users, enabled } = session.system.auth;
  if (users) return ["Put ", h("a", { href: href("keys") }, "an API key of yours"), " in place of YOUR_KEY."];
  return enabled
    ? "Put Fiko's key in place of YOUR_KEY."
    : "It needs no key, and answers only programs on its own machine.";
}

export function serving() {
  const url = `${ROOT}/mcp`;
  const { users, enabled } = session.system.auth;
  const user = !users && recall("user");
  const headers = {
    ...((users || enabled) && { Authorization: "Bearer YOUR_KEY" }),
    ...(user && { "X-Fiko-User": user }),
  };
  const fiko = { type: "http", url, ...(Object.keys(headers).length > 0 && { headers }) };
  const about = "A client gets the tools that you may run, with memory and knowledge search, and your workflows.";
  return [
    card({ title: "Address", about }, code(url), h("p", null, "The transport is Streamable HTTP. ", credential())),
    card(
      { title: "Configuration", about: "For a client that reads an mcpServers file." },
      code({ mcpServers: { fiko } }),
    ),
  ];
}
