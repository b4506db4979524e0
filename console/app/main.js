import { formDialog } from "../parts/dialog.js";
import { fill, h } from "../parts/dom.js";
import { failed } from "../parts/page.js";
import { call } from "./api.js";
import { socket } from "./connection.js";
import * as router from "./router.js";
import { load, session } from "./session.js";
import { applyTheme, mount } from "./shell.js";
import { join, signIn } from "./sign-in.js";

const invitation = () => new URLSearchParams(location.hash.slice(1)).get("invite");
let isAsking = false;

/** Over the screen rather than instead of it, so that no unsaved work is lost with the session. */
async function signInAgain() {
  if (isAsking) return;
  const { user } = session;
  if (!user) return location.reload();
  isAsking = true;
  const isBack = await formDialog({
    title: "Your session has ended",
    about: `Sign in again as ${user.username}, or cancel to start afresh.`,
    fields: [{ name: "password", kind: "password", required: true, attributes: { autocomplete: "current-password" } }],
    submit: ({ password }) => call("POST /api/auth/login", { body: { username: user.username, password } }),
    action: "Sign in",
    isFleeting: true,
  });
  isAsking = false;
  if (!isBack) location.reload();
}

async function start() {
  const isIn = await load();
  const token = invitation();
  if (token && session.system.auth.users) return join(token);
  if (!isIn) return signIn();
  addEventListener("fiko:unauthorized", signInAgain);
  router.start(mount());
  socket.start();
}

applyTheme();
addEventListener("hashchange", () => invitation() && location.reload());
start().catch((error) =>
  fill(
    document.body,
    h(
      "main",
      { class: "gate" },
      failed(error, () => location.reload()),
    ),
  ),
);
