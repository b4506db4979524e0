/** The frame around every screen: the sidebar, which on a phone is a drawer. */
import { conversationList } from "../chat/list.js";
import { h } from "../parts/dom.js";
import { KINDS } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { button } from "../parts/page.js";
import { report } from "../parts/toast.js";
import { socket } from "./connection.js";
import { recall } from "./credentials.js";
import { href } from "./router.js";
import { SCREENS } from "./screens.js";
import { session, signOut, switchTeam } from "./session.js";

export function brand() {
  const logo = h("img", { src: new URL("../styles/icon.svg", import.meta.url).href, alt: "", width: 26, height: 26 });
  return h("span", { class: "brand" }, logo, "Fiko");
}

export function applyTheme() {
  document.documentElement.dataset.theme = localStorage.getItem("fiko.theme") ?? "";
}

function switchTheme() {
  const systems = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const other = (document.documentElement.dataset.theme || systems) === "dark" ? "light" : "dark";
  // Back at the system's theme, it follows the system again.
  localStorage.setItem("fiko.theme", other === systems ? "" : other);
  applyTheme();
}

/** @param {"main" | "manage"} group */
function links(group) {
  const screens = SCREENS.filter((screen) => screen.group === group);
  return screens.map(({ name, title, icon: picture }) =>
    h("a", { href: href(name), class: "place" }, icon(picture), title),
  );
}

function account() {
  const { user, team, teams, system } = session;
  const picker = KINDS.select(
    team?.id,
    teams.map(({ id, name }) => ({ value: id, label: name })),
  );
  picker.element.ariaLabel = "Team";
  picker.element.addEventListener("input", async () => {
    if (!(await switchTeam(picker.read()).catch(report))) Object.assign(picker.element, { value: team?.id });
  });
  const name = h("span", { class: "grow clipped" }, user?.displayName || user?.username || recall("user") || "");
  addEventListener("fiko:profile", () => name.replaceChildren(session.user?.displayName ?? ""));
  const leave = (user || system.auth.enabled) && button("Sign out", signOut, { icon: "leave", isBare: true });
  const theme = button("Light or dark", switchTheme, { icon: "theme", isBare: true });
  return h(
    "footer",
    { class: "stack tight" },
    teams.length > 1 && picker.element,
    h("div", { class: "row whole" }, name, theme, leave),
  );
}

/** Gives the place for screens. */
export function mount() {
  const main = h("main", { tabindex: -1 });
  const manage = h("details", null, h("summary", { class: "place" }, icon("settings"), "Manage"), links("manage"));
  const start = h("a", { href: href("chat"), class: "button" }, icon("plus"), "New chat");
  const side = h(
    "aside",
    { id: "side", "aria-label": "Menu" },
    h("header", { class: "row whole" }, h("span", { class: "grow" }, brand()), start),
    h("nav", { "aria-label": "Screens" }, h("div", { class: "places" }, links("main")), manage),
    conversationList(),
    account(),
  );
  /** @param {boolean} isOpen */
  function drawer(isOpen) {
    side.classList.toggle("open", isOpen);
    opener.ariaExpanded = String(isOpen);
    main.inert = isOpen;
    if (isOpen) start.focus();
  }
  const opener = button("Menu", () => drawer(!side.classList.contains("open")), {
    icon: "menu",
    isBare: true,
    "aria-controls": "side",
  });
  side.addEventListener("click", (event) => /** @type {Element} */ (event.target).closest("a") && drawer(false));
  const narrow = matchMedia("(width < 800px)");
  narrow.addEventListener("change", () => drawer(false));
  side.addEventListener("keydown", (event) => {
    if (event.key !== "Escape") return;
    drawer(false);
    opener.focus();
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "k" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    drawer(narrow.matches);
    side.querySelector("input")?.focus();
  });
  addEventListener("fiko:moved", () => markCurrent(side, manage));

  const offline = h(
    "div",
    { class: "offline", role: "status", hidden: true },
    "The connection was lost. Connecting again…",
  );
  socket.listen(({ type }) => {
    if (type === "open" || type === "close") offline.hidden = type === "open";
  });
  const skip = h("button", { class: "button skip", onclick: () => main.focus() }, "Skip to the content");
  const bar = h("header", { class: "bar row" }, opener, brand());
  const shade = h("div", { class: "shade", onclick: () => drawer(false) });
  document.body.replaceChildren(h("div", { class: "shell" }, skip, bar, side, shade, main, offline));
  return main;
}

/**
 * @param {HTMLElement} side
 * @param {HTMLDetailsElement} manage
 */
function markCurrent(side, manage) {
  for (const link of side.querySelectorAll("[aria-label=Screens] a")) {
    link.ariaCurrent = `${location.hash}/`.startsWith(`${link.getAttribute("href")}/`) ? "page" : null;
  }
  manage.open = manage.querySelector("[aria-current]") !== null;
}
