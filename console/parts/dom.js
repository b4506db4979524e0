/** Building elements. Text only ever becomes a text node, and the page's policy forbids every way of parsing HTML. */

/** @typedef {Node | string | number | false | null | undefined} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {{[E in keyof HTMLElementEventMap as `on${E}`]?: (event: HTMLElementEventMap[E]) => unknown}} Handlers */
/** @typedef {Handlers & Record<string, unknown>} Attributes */

/**
 * An attribute that is false, null or undefined is left out.
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes | null} [attributes]
 * @param {...Child} children
 */
export function h(tag, attributes, ...children) {
  return dress(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes | null} [attributes]
 * @param {...Child} children
 */
export function svg(tag, attributes, ...children) {
  return dress(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  const fragment = document.createDocumentFragment();
  for (const child of children.flat(3)) {
    if (child || child === 0) fragment.append(typeof child === "number" ? String(child) : child);
  }
  element.replaceChildren(fragment);
  return element;
}

/**
 * Like `fill`, but it moves no element that is in its place already, since that would drop its selection and focus.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} wanted
 */
export function place(parent, wanted) {
  const kept = new Set(/** @type {Element[]} */ (wanted));
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  let next = parent.firstChild;
  for (const element of wanted) {
    if (element === next) next = next.nextSibling;
    else parent.insertBefore(element, next);
  }
}

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes | null | undefined} attributes
 * @param {Child[]} children
 */
function dress(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  return fill(element, ...children);
}

/**
 * A link to another site. Any address but http, https or mailto stays text.
 * @param {unknown} href
 * @param {...Child} children
 */
export function outLink(href, ...children) {
  const isSafe = typeof href === "string" && /^(https?:\/\/|mailto:)/i.test(href);
  if (!isSafe) return h("span", null, ...children);
  return h("a", { href, title: href, target: "_blank", rel: "noopener noreferrer" }, ...children);
}

/**
 * @template {unknown[]} A
 * @param {number} milliseconds
 * @param {(...given: A) => unknown} action
 */
export function debounced(milliseconds, action) {
  let timer = 0;
  return (/** @type {A} */ ...given) => {
    clearTimeout(timer);
    timer = setTimeout(() => action(...given), milliseconds);
  };
}

/**
 * Loads one of `styles/`, once. A screen awaits it at the top of its module.
 * @param {string} name
 */
export function stylesheet(name) {
  const href = new URL(`../styles/${name}.css`, import.meta.url).href;
  if ([...document.styleSheets].some((sheet) => sheet.href === href)) return Promise.resolve();
  return new Promise((onload, onerror) =>
    document.head.append(h("link", { rel: "stylesheet", href, onload, onerror })),
  );
}
