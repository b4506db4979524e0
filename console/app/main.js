import { fill, h } from "../parts/dom.js";
import { failed } from "../parts/page.js";
import { socket } from "./connection.js";
import { isDisplaced } from "./credentials.js";
import { recover } from "./recovery.js";
import * as router from "./router.js";
import { load, session } from "./session.js";
import { applyTheme, mount } from "./shell.js";
import { join, signIn } from "./sign-in.js";

const invitation = () => new URLSearchParams(location.hash.slice(1)).get("invite");

async function start() {
  const isIn = await load();
  const token = invitation();
  if (token && session.system.auth.users) return join(token);
  if (!isIn) return signIn();
  addEventListener("fiko:unauthorized", recover);
  addEventListener("storage", () => isDisplaced() && recover());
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
