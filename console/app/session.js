/** @import { Schemas } from "../types/api" */
import { call } from "./api.js";
import { holdAccount, recall, remember } from "./credentials.js";
import { href, mayLeave } from "./router.js";

/** Who is using the console. It is filled before any screen opens, and the page is loaded again when it changes. */
export const session = {
  system: /** @type {Schemas["SystemInfo"]} */ ({}),
  /** Null with accounts off. */
  user: /** @type {Schemas["User"] | null} */ (null),
  team: /** @type {Schemas["Team"] | null} */ (null),
  teams: /** @type {Schemas["Team"][]} */ ([]),
  /** The name that owns this person's records. */
  userId: "",
  isAdmin: false,
  managesTeam: false,
  isLeaving: false,
};

/**
 * False if the server wants a credential that this tab lacks.
 * @returns {Promise<boolean>}
 */
export async function load() {
  session.system = await call("GET /api/system");
  const { auth, permissions } = session.system;
  if (auth.users && recall("key")) {
    // From before accounts were turned on. The shared key is no account, and would hide that nobody is signed in.
    remember({ key: null, user: null });
    return load();
  }
  if (!permissions && (recall("team") || !(auth.enabled || auth.users))) {
    // The team may be one that they have left. With nothing to sign in to, this gives the reason for the refusal.
    remember({ team: null });
    return auth.users ? load() : call("GET /api/permissions").then(() => false);
  }
  if (!permissions) return false;
  Object.assign(session, { userId: permissions.user, isAdmin: permissions.admin, managesTeam: true });
  if (auth.users) {
    const [me, teams] = await Promise.all([
      call("GET /api/auth/me"),
      call("GET /api/teams", { query: { limit: 200 } }),
    ]);
    session.user = me.user;
    holdAccount(me.user.id);
    session.teams = teams.items;
    session.team = teams.items.find((team) => team.id === me.teamId) ?? null;
    session.managesTeam = session.team?.role !== "member";
    // Another tab may change the default team, and this one must not follow it unawares.
    remember({ team: me.teamId });
  }
  return true;
}

/** @param {string} key */
export function feature(key) {
  const found = session.system.features.find((each) => each.key === key);
  return { isOn: Boolean(found?.enabled && found.configured), hint: found?.hint ?? "" };
}

/**
 * False if they chose to stay with their unsaved work, which must not then be saved into another team.
 * @param {string | null} team Null for whichever the server picks.
 * @param {...string} screen
 */
export async function switchTeam(team, ...screen) {
  if (!(await mayLeave())) return false;
  if (team) await call("PUT /api/auth/me", { body: { defaultTeamId: team } });
  remember({ team });
  restart(...screen);
  return true;
}

/**
 * For a request that gives up this tab's access, so that its socket's closing is not taken for a loss.
 * @param {Promise<unknown>} request
 */
export async function leaving(request) {
  session.isLeaving = true;
  await request.catch((error) => {
    session.isLeaving = false;
    throw error;
  });
}

export async function signOut() {
  if (!(await mayLeave())) return;
  if (session.user) await leaving(call("POST /api/auth/logout"));
  remember({ key: null, user: null, team: null });
  restart();
}

/** @param {...string} screen The address to start at. */
export function restart(...screen) {
  history.replaceState(null, "", location.pathname + (screen.length ? href(...screen) : ""));
  location.reload();
}
