// Figures and bar charts. Every bar has its number beside it, or an axis.

import { html } from "../html.js";
import { Empty } from "./layout.js";
import { categoryName, count } from "./text.js";

export const Tiles = ({ figures }) => html`
  <div class="tiles">
    ${figures.map(
      ([name, value, remark]) => html`<div class="tile"><span>${name}</span><strong>${value}</strong><small>${remark}</small></div>`,
    )}
  </div>
`;

export const bar = (value, largest) =>
  html`<div class="bar ${value ? "" : "zero"}" style=${{ "--size": `${value ? (100 * value) / largest : 0}%` }} />`;

/** Each row is a label, a value and, if that is no count, how to write it. */
export function Bars({ rows, whenEmpty }) {
  if (!rows.length) return html`<${Empty}>${whenEmpty}<//>`;
  const largest = Math.max(...rows.map(([, value]) => value));
  return html`
    <div class="rows">
      ${rows.map(([label, value, figure = count(value)]) => html`<span>${label}</span>${bar(value, largest)}<b>${figure}</b>`)}
    </div>
  `;
}

export function CategoryBars({ categories }) {
  const rows = Object.entries(categories).map(([name, number]) => [categoryName(name), number]);
  return html`<${Bars} rows=${rows.sort((a, b) => b[1] - a[1])} whenEmpty="No offences." />`;
}

export function Columns({ values, first, last }) {
  const largest = Math.max(1, ...values);
  return html`
    <div class="columns">
      <div class="axis"><small>${count(largest)}</small><small>0</small></div>
      <div class="plot">${values.map((value) => bar(value, largest))}</div>
      <div class="ends"><small>${first}</small><small>${last}</small></div>
    </div>
  `;
}
