import { Socket } from "../parts/socket.js";
import { call, ROOT } from "./api.js";
import { parameters } from "./credentials.js";
import { session } from "./session.js";

/** The page's one socket. It outlives the screens, so moving between them cancels nothing. */
export const socket = new Socket(async () => {
  // `/api/system` also shows whether the credential still holds, which a refused handshake does not.
  const [{ wsUrl }, { permissions }] = await Promise.all([call("GET /api/health"), call("GET /api/system")]);
  if (!permissions) {
    dispatchEvent(new Event("fiko:unauthorized"));
    throw new Error("Signed out.");
  }
  const url = new URL(wsUrl ?? `${ROOT.replace(/^http/, "ws")}/ws`);
  for (const [name, value] of parameters()) url.searchParams.set(name, value);
  if (session.user && url.host !== location.host) {
    url.searchParams.set("ticket", (await call("POST /api/auth/ticket")).ticket);
  }
  return url.href;
});
