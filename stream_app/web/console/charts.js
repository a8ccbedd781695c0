// Figures and bar charts, drawn with plain elements.

import { categoryName, count, empty, h } from "./dom.js";

export const tiles = (...figures) =>
  h(
    ".tiles",
    {},
    figures.map(([name, value, remark]) =>
      h(".tile", {}, h("span", {}, name), h("strong", {}, value), h("small", {}, remark)),
    ),
  );

export function bar(value, largest) {
  const element = h(value ? ".bar" : ".bar.zero");
  element.style.setProperty("--size", `${value ? (100 * value) / largest : 0}%`);
  return element;
}

export function categoryBars(categories) {
  const rows = Object.entries(categories).sort((a, b) => b[1] - a[1]);
  if (!rows.length) return empty("No offences.");
  return h(
    ".rows",
    {},
    rows.flatMap(([category, number]) => [
      h("span", {}, categoryName(category)),
      bar(number, rows[0][1]),
      h("b", {}, count(number)),
    ]),
  );
}

/** Each column has a `value`, and may have a `figure` above, a `label` below, and link fields. */
export function columns(selector, items) {
  const largest = Math.max(...items.map((item) => item.value));
  return h(
    `.columns${selector}`,
    {},
    items.map(({ value, figure, label, ...properties }) =>
      h(
        properties.href ? "a" : "div",
        properties,
        h(".plot", {}, figure && h("b", {}, figure), bar(value, largest)),
        h("small", {}, label),
      ),
    ),
  );
}
