import { h } from "./dom.js";

const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const WEEK = 7 * 86400;
const UNITS = /** @type {const} */ ([
  ["day", 86400],
  ["hour", 3600],
  ["minute", 60],
]);

/** @param {string | null | undefined} moment */
export function when(moment) {
  if (!moment) return "—";
  const date = new Date(moment);
  const seconds = (date.getTime() - Date.now()) / 1000;
  const [unit, size] = UNITS.find(([, size]) => Math.abs(seconds) >= size) ?? [];
  const near = unit && size ? RELATIVE.format(Math.round(seconds / size), unit) : "just now";
  const text = Math.abs(seconds) < WEEK ? near : date.toLocaleDateString(undefined, { dateStyle: "medium" });
  return h("time", { datetime: moment, title: date.toLocaleString() }, text);
}

/** @param {number} value */
export const number = (value) => value.toLocaleString(undefined, { maximumSignificantDigits: 15 });

/** @param {number} count */
export function bytes(count) {
  if (count < 1000) return `${count} B`;
  const power = Math.min(3, Math.floor(Math.log10(count) / 3));
  return `${(count / 1000 ** power).toFixed(1)} ${["", "kB", "MB", "GB"][power]}`;
}

/** @param {number} milliseconds */
export const duration = (milliseconds) =>
  milliseconds < 1000 ? `${milliseconds} ms` : `${(milliseconds / 1000).toFixed(1)} s`;

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/** @param {string} name As `weekendDays` or `weekend_days`. */
export function label(name) {
  const words = name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replaceAll("_", " ")
    .toLowerCase();
  return words.charAt(0).toUpperCase() + words.slice(1);
}

/** @param {string[]} values As a field's options. */
export const labelled = (values) => values.map((value) => ({ value, label: label(value) }));
