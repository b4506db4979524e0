import { h, svg } from "../parts/dom.js";
import { number } from "../parts/format.js";

/** @typedef {{day: string, values: number[]}} Bar A value for each series. */

const HEIGHT = 100;
const SHORT = new Intl.NumberFormat(undefined, { notation: "compact" });

/** @param {string} day */
export const dayName = (day) => new Date(day).toLocaleDateString(undefined, { dateStyle: "medium", timeZone: "UTC" });
/** @param {number[]} values */
export const sum = (values) => values.reduce((total, value) => total + value, 0);

/**
 * A round number whose half is whole, and no less than `most`.
 * @param {number} most
 */
function ceiling(most) {
  const unit = 2 * 10 ** Math.max(0, Math.floor(Math.log10(most / 2)));
  return Math.max(1, Math.ceil(most / unit)) * unit;
}

/**
 * Stacked bars by day. Only the bars are stretched to the width, so the labels keep their size on a phone.
 * @param {string} title
 * @param {string[]} series
 * @param {Bar[]} bars
 */
export function chart(title, series, bars) {
  const totals = bars.map((bar) => sum(bar.values));
  const most = Math.max(...totals);
  const top = ceiling(most);
  const scaled = (/** @type {number} */ value) => (value / top) * HEIGHT;
  const marker = svg("rect", { class: "marker", width: 1, height: HEIGHT });
  const stacks = bars.map(({ values }, x) =>
    values.map((value, at) => {
      const y = HEIGHT - scaled(sum(values.slice(0, at + 1)));
      return value > 0 && svg("rect", { class: `series-${at}`, x: x + 0.12, width: 0.76, y, height: scaled(value) });
    }),
  );
  const rules = [0, HEIGHT / 2, HEIGHT].map((y) => svg("line", { x2: bars.length, y1: y, y2: y }));
  const box = { viewBox: `0 0 ${bars.length} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": "true" };
  // To a screen reader it is a slider over the days, which reads each one's figures.
  const plot = h(
    "div",
    {
      class: "plot",
      tabindex: 0,
      role: "slider",
      "aria-label": title,
      "aria-valuemin": 0,
      "aria-valuemax": bars.length - 1,
    },
    svg("svg", box, marker, rules, stacks),
  );
  const readout = h("span", { class: "grow readout" });
  let chosen = 0;
  /** @param {number} wanted */
  function choose(wanted) {
    chosen = Math.max(0, Math.min(bars.length - 1, wanted));
    const { day, values } = bars[chosen];
    const figures = values.map((value, at) => `${number(value)} ${series[at].toLowerCase()}`);
    readout.textContent = `${dayName(day)}: ${figures.join(", ")}`;
    Object.assign(plot, { ariaValueNow: String(chosen), ariaValueText: readout.textContent });
    marker.setAttribute("x", String(chosen));
  }
  /** @param {PointerEvent} event */
  function point(event) {
    const { left, width } = plot.getBoundingClientRect();
    choose(Math.floor(((event.clientX - left) / width) * bars.length));
  }
  plot.addEventListener("pointermove", point);
  plot.addEventListener("pointerdown", point);
  plot.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, Home: -Infinity, End: Infinity }[event.key];
    if (!step) return;
    event.preventDefault();
    choose(chosen + step);
  });
  choose(totals.indexOf(most));

  const labels = (/** @type {string} */ axis, /** @type {string[]} */ texts) =>
    h(
      "div",
      { class: axis, "aria-hidden": "true" },
      texts.map((text) => h("span", null, text)),
    );
  const legend = series.map((name, at) => h("span", { class: `legend series-${at}` }, name));
  return h(
    "figure",
    { class: "chart" },
    labels(
      "y",
      [top, top / 2, 0].map((value) => SHORT.format(value)),
    ),
    plot,
    labels(
      "x",
      [...new Set([bars[0], bars[bars.length - 1]])].map((bar) => dayName(bar.day)),
    ),
    h("figcaption", { class: "row" }, readout, legend),
  );
}
