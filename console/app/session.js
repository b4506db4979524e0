/** @import { Schemas } from "../types/api" */
import { call } from "./api.js";
import { recall, remember } from "./credentials.js";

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
};

/**
 * False if the server wants a credential that this tab lacks.
 * @returns {Promise<boolean>}
 */
export async function load() {
  session.system = await call("GET /api/system");
  const { auth, permissions } = session.system;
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

/** @param {string | null} team */
export async function switchTeam(team) {
  remember({ team });
  if (team) await call("PUT /api/auth/me", { body: { defaultTeamId: team } });
  restart();
}

export async function signOut() {
  if (session.user) await call("POST /api/auth/logout");
  remember({ key: null, user: null, team: null });
  restart();
}

export function restart() {
  history.replaceState(null, "", location.pathname);
  location.reload();
}
