/** @import { Schemas } from "../types/api" */
import { ApiError, call } from "../app/api.js";
import { session } from "../app/session.js";
import { passwordDialog } from "../app/sign-in.js";
import { generationCard } from "../manage/generation.js";
import { form } from "../parts/form.js";
import { button, card, page } from "../parts/page.js";
import { toast } from "../parts/toast.js";

/**
 * @param {string} name
 * @param {string} label
 * @param {string} [hint]
 * @returns {import("../parts/fields.js").Field}
 */
function password(name, label, hint) {
  const autocomplete = name === "currentPassword" ? "current-password" : "new-password";
  return { name, label, hint, kind: "password", required: true, attributes: { autocomplete } };
}

/**
 * @param {string} field
 * @param {string} message
 */
const fault = (field, message) => new ApiError({ code: "bad_request", message, fields: [{ field, message }] });

/** @param {string} username */
async function changePassword(username) {
  const isChanged = await passwordDialog(username, {
    title: "Change your password",
    about: "You stay signed in here, and are signed out everywhere else.",
    fields: [
      password("currentPassword", "Current password"),
      password("newPassword", "New password", "At least 8 characters."),
      password("again", "New password again"),
    ],
    async submit({ currentPassword, newPassword, again }) {
      if (again !== newPassword) throw fault("again", "The two differ.");
      await call("POST /api/auth/password", { body: { currentPassword, newPassword } }).catch((error) => {
        throw error.status === 403 ? fault("currentPassword", "That is not your password.") : error;
      });
    },
    action: "Change",
  });
  if (isChanged) toast("Your password is changed.");
}

/** @param {Schemas["User"]} user */
function profileCard(user) {
  /** @param {{displayName: string}} body */
  async function submit(body) {
    session.user = (await call("PUT /api/auth/me", { body })).user;
    dispatchEvent(new Event("fiko:profile"));
    toast("Saved.");
  }
  const fields = [
    { name: "displayName", required: true, isHalf: true, attributes: { maxlength: 80, pattern: ".*\\S.*" } },
  ];
  const actions = button("Change password", () => changePassword(user.username), { icon: "key" });
  return card(
    { title: "Your profile", about: `You sign in as ${user.username}.`, actions },
    form({ fields, values: user, submit, action: "Save profile" }),
  );
}

export default async function show() {
  return page({ title: "Settings" }, await generationCard(), session.user && profileCard(session.user));
}
