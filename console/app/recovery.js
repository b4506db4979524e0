/** When access ends while the page is open. It asks over the screen, so that no unsaved work is lost. */
import { confirm } from "../parts/dialog.js";
import { call } from "./api.js";
import { isDisplaced } from "./credentials.js";
import { session, switchTeam } from "./session.js";
import { KEY_FIELD, passwordDialog, tryKey } from "./sign-in.js";

let isBusy = false;

export async function recover() {
  if (isBusy || session.isLeaving) return;
  isBusy = true;
  // `/api/system` also leaves out the caller over a rate limit or a lost team, which no password mends.
  const status = await call("GET /api/permissions").then(
    () => 200,
    (error) => error.status,
  );
  if (status === 401 && !(await signInAgain())) location.reload();
  if (status === 404) await leaveTeam();
  isBusy = false;
}

async function signInAgain() {
  const { user, system } = session;
  const action = "Sign in";
  if (user) {
    return passwordDialog(user.username, {
      action,
      title: isDisplaced() ? "Another tab has signed in as somebody else" : "Your session has ended",
      about: `Sign in again as ${user.username}, or cancel to start afresh.`,
      fields: [
        { name: "password", kind: "password", required: true, attributes: { autocomplete: "current-password" } },
      ],
      submit: ({ password }) => call("POST /api/auth/login", { body: { username: user.username, password } }),
    });
  }
  const title = "The server's key has changed";
  return (
    system.auth.enabled &&
    passwordDialog(session.userId, { action, title, fields: [KEY_FIELD], submit: ({ key }) => tryKey(key) })
  );
}

async function leaveTeam() {
  session.isLeaving = true;
  const title = `You are no longer in ${session.team?.name ?? "this team"}`;
  const text =
    "You were removed, or it was deleted. To copy something from this screen first, cancel, and reload later.";
  if (await confirm({ title, text, action: "Go to your own team" })) await switchTeam(null);
}
