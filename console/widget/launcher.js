/** All that a host page loads until somebody opens the chat. */
import { h } from "../parts/dom.js";
import { icon } from "../parts/icons.js";

/**
 * @typedef {object} Setting
 * @property {DOMStringMap} options The tag's `data-` attributes.
 * @property {string} tokenUrl
 * @property {string} socketUrl
 * @property {string} name The same in all of a site's tabs that show this chat.
 * @property {BroadcastChannel} tabs Carries `person` when that may have changed, and `spoke`.
 */

/**
 * @param {HTMLScriptElement} tag
 * @param {string | null} socketUrl Null if it is beside the script.
 */
export async function mount(tag, socketUrl) {
  const options = tag.dataset;
  if (!options.tokenUrl) throw new Error("Fiko's widget needs data-token-url on its script tag.");
  const tokenUrl = new URL(options.tokenUrl, document.baseURI).href;
  const name = `fiko.visitor ${tokenUrl}`;
  const tabs = new BroadcastChannel(name);
  socketUrl ??= new URL("ws", tag.src).href.replace(/^http/, "ws");
  const setting = { options, tokenUrl, socketUrl, name, tabs };
  // On most sites, signing in or out loads a page.
  tabs.postMessage("person");
  addEventListener("fiko:identity", () => tabs.postMessage("person"));

  if (!document.body) await new Promise((resolve) => addEventListener("DOMContentLoaded", resolve));
  const host = document.body.appendChild(document.createElement("fiko-chat"));
  // The page's rules can reach this one element.
  host.style.setProperty("all", "initial", "important");
  host.style.setProperty("position", "absolute", "important");
  const shadow = host.attachShadow({ mode: "open" });
  /** @param {string} sheet */
  function style(sheet) {
    const href = new URL(`../styles/${sheet}.css`, import.meta.url).href;
    return new Promise((onload, onerror) =>
      shadow.prepend(h("link", { rel: "stylesheet", href, nonce: tag.nonce || null, onload, onerror })),
    );
  }

  /** @type {Promise<ReturnType<typeof import("./panel.js").panel>> | undefined} */
  let loading;
  async function load() {
    const [{ panel }] = await Promise.all([import("./panel.js"), style("prose")]);
    const made = panel(setting);
    made.element.addEventListener("close", () => launcher.focus());
    frame.append(made.element);
    return made;
  }
  function open() {
    loading ??= load();
    loading.then(
      (made) => made.open(),
      () => failure.replaceChildren("The chat could not be loaded. Reload the page."),
    );
  }

  const launcher = h(
    "button",
    { class: "launcher", "aria-label": "Open the chat", "aria-haspopup": "dialog", onclick: open },
    icon("chat"),
  );
  const failure = h("p", { class: "failure", role: "alert" });
  const frame = h("div", { class: "widget", lang: "en", "data-theme": options.theme }, failure, launcher);
  if (options.color && CSS.supports("color", options.color)) frame.style.setProperty("--accent", options.color);
  // To the page, typing here does not look like typing in a field, and would set off its shortcuts.
  for (const type of ["keydown", "keypress", "keyup"]) frame.addEventListener(type, (event) => event.stopPropagation());
  const styled = style("widget");
  addEventListener("fiko:open", () => styled.then(open));
  await styled;
  shadow.append(frame);
}
