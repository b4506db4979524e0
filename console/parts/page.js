/** The pieces that screens are laid out with. */
/** @import { Attributes, Child } from "./dom.js" */
/** @import { IconName } from "./icons.js" */
import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { messageOf, report, toast } from "./toast.js";

/** @typedef {"good" | "bad" | "warn" | "info" | "plain"} Tone */

/**
 * @param {{title: string, about?: Child, actions?: Child, back?: string}} head `back` is an address.
 * @param {...Child} content
 */
export function page({ title, about, actions, back }, ...content) {
  const backLink = back && h("a", { class: "button quiet square", href: back, "aria-label": "Back" }, icon("back"));
  const words = h("div", { class: "grow" }, h("h1", null, title), about && h("p", { class: "muted" }, about));
  return h(
    "div",
    { class: "page" },
    h("header", null, backLink, words, h("div", { class: "row" }, actions)),
    ...content,
  );
}

/**
 * @param {{title?: string, about?: Child, actions?: Child}} head
 * @param {...Child} content
 */
export function card({ title, about, actions }, ...content) {
  const words = h("div", { class: "grow" }, h("h2", null, title), about && h("p", { class: "muted" }, about));
  const head = title && h("header", null, words, h("div", { class: "row" }, actions));
  return h("section", { class: "card" }, head, ...content);
}

/**
 * Each tab has an address, so that reloading and going back keep it.
 * @param {{title: string, href: string, isCurrent: boolean}[]} all
 */
export function tabs(all) {
  const links = all.map(({ title, href, isCurrent }) => h("a", { href, "aria-current": isCurrent && "page" }, title));
  return h("nav", { class: "tabs", "aria-label": "Sections" }, links);
}

/**
 * While its action runs it takes no second press, and a failure is reported.
 * @param {string} label
 * @param {(event: MouseEvent) => unknown} action
 * @param {{icon?: IconName, kind?: "primary" | "danger" | "quiet", isBare?: boolean} & Attributes} [options]
 *   A bare button shows only its icon.
 */
export function button(label, action, { icon: name, kind, isBare, ...attributes } = {}) {
  const classes = ["button", kind ?? (isBare && "quiet"), isBare && "square"].filter(Boolean).join(" ");
  const named = isBare ? { "aria-label": label, title: label } : {};
  const element = h(
    "button",
    { type: "button", class: classes, ...named, ...attributes },
    name && icon(name),
    !isBare && label,
  );
  element.addEventListener("click", async (event) => {
    if (element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action(event);
    } catch (error) {
      report(error);
    }
    element.ariaBusy = null;
  });
  return element;
}

/**
 * @param {() => string} text
 * @param {string} [label]
 */
export function copyButton(text, label = "Copy") {
  const copy = async () => {
    if (!navigator.clipboard) throw new Error("The browser allows copying only over HTTPS. Select the text instead.");
    await navigator.clipboard.writeText(text());
    toast("Copied.");
  };
  return button(label, copy, { icon: "copy", isBare: true });
}

/**
 * @param {Child} text
 * @param {Tone} [tone]
 */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

/**
 * @param {Child} text
 * @param {Tone} [tone]
 */
export const notice = (text, tone = "info") =>
  h("div", { class: `notice ${tone}`, role: tone === "bad" && "alert" }, text);

/** @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h(
    "dl",
    { class: "facts" },
    pairs.map(([name, value]) => [h("dt", null, name), h("dd", null, value)]),
  );
}

/** @param {unknown} value Text is shown as it is, and anything else as JSON. */
export function code(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return h(
    "div",
    { class: "code" },
    h("pre", { tabindex: 0 }, text),
    copyButton(() => text),
  );
}

/** @param {{icon: IconName, title: string, text?: Child, action?: Child}} state */
export function empty({ icon: name, title, text, action }) {
  return h(
    "div",
    { class: "empty" },
    icon(name),
    h("h3", null, title),
    text && h("p", { class: "muted" }, text),
    action,
  );
}

/**
 * @param {unknown} error
 * @param {() => unknown} retry
 */
export function failed(error, retry) {
  const action = button("Try again", retry, { icon: "retry" });
  return empty({ icon: "warning", title: "That did not load", text: messageOf(error), action });
}

export const loading = () =>
  h("div", { class: "empty", role: "status", "aria-label": "Loading" }, h("span", { class: "spinner" }));

/**
 * A place that is filled by `load`, now and on each `reload()`. Only the newest load is shown.
 * @param {() => Promise<Child>} load
 */
export function loaded(load) {
  const element = h("div", { class: "stack" }, loading());
  let newest = 0;
  /** @returns {Promise<void>} */
  async function reload() {
    const mine = ++newest;
    const content = await load().catch((error) => failed(error, reload));
    if (mine === newest) fill(element, content);
  }
  reload();
  return Object.assign(element, { reload });
}
