/** @import { Schemas } from "../types/api" */
/** @import { Child } from "./dom.js" */
import { confirm, formDialog } from "./dialog.js";
import { h } from "./dom.js";
import { when } from "./format.js";
import { button, card, empty, loaded } from "./page.js";
import { table } from "./table.js";
import { toast } from "./toast.js";

/**
 * A team's or an agent's secrets. A value can be replaced, and never read.
 * @param {object} options
 * @param {() => Promise<Schemas["Secrets"]>} options.list
 * @param {(values: Record<string, string>) => Promise<unknown>} options.put
 * @param {(name: string) => Promise<unknown>} options.remove
 * @param {boolean} options.canEdit
 * @param {Child} [options.about]
 */
export function secretsCard({ list, put, remove, canEdit, about }) {
  /** @type {Schemas["Secret"][]} */
  let stored = [];

  /** @param {string} [known] The name of the one to replace. */
  async function edit(known) {
    /** @param {{name?: string, value: string}} values */
    function submit({ name = "", value }) {
      if (!known && stored.some((each) => each.name === name)) {
        throw new Error("There is a secret of that name. To change its value, use Replace.");
      }
      return put({ [known ?? name]: value });
    }
    const plain = { autocomplete: "off", autocapitalize: "none", spellcheck: "false", class: "mono" };
    const isSaved = await formDialog({
      title: known ? `Replace ${known}` : "Add a secret",
      fields: [
        !known && {
          name: "name",
          required: true,
          hint: "Up to 64 letters, digits and _, not starting with a digit.",
          attributes: { ...plain, placeholder: "CRM_TOKEN", pattern: "[A-Za-z_]\\w{0,63}" },
        },
        // A password box would drop the line breaks of a PEM key.
        { name: "value", kind: "textarea", required: true, hint: "It is never shown again.", attributes: plain },
      ],
      submit,
    });
    if (!isSaved) return;
    toast("Saved.");
    await content.reload();
  }

  /** @param {string} name */
  async function drop(name) {
    const text = "Whatever uses it will fail until it is set again.";
    if (!(await confirm({ title: `Delete ${name}?`, text, action: "Delete" }))) return;
    await remove(name);
    await content.reload();
  }

  /** @type {import("./table.js").Column<Schemas["Secret"]>[]} */
  const columns = [
    { title: "Name", cell: ({ name }) => h("code", null, name) },
    { title: "Changed", cell: ({ updatedAt }) => when(updatedAt) },
  ];
  if (canEdit) {
    columns.push({
      title: "",
      cell: ({ name }) => [
        button(`Replace ${name}`, () => edit(name), { icon: "edit", isBare: true }),
        button(`Delete ${name}`, () => drop(name), { icon: "trash", isBare: true }),
      ],
    });
  }
  const content = loaded(async () => {
    stored = (await list()).items;
    const text = canEdit ? "Keep a token here instead of writing it into a tool." : "Owners and admins can add them.";
    return stored.length ? table(columns, stored) : empty({ icon: "key", title: "No secrets yet", text });
  });
  return card(
    {
      title: "Secrets",
      about: about ?? "Stored encrypted, for tools and workflows to use by name. Nobody can read a value back.",
      actions: canEdit && button("Add a secret", () => edit(), { icon: "plus" }),
    },
    content,
  );
}
