// The parts of a verdict that every view shows alike.

import { categoryName, h, printable } from "./dom.js";

const GRAVE = new Set(["hate", "threat", "self_harm_incitement", "sexual", "doxxing", "grooming"]);
const ACTIONS = { allow: "Allowed", mask: "Masked", block: "Blocked" };

/** The original text with its masked words marked. Offsets count code points. */
export function marked(text, masks) {
  const points = Array.from(text);
  const slice = (start, end) => printable(points.slice(start, end).join(""));
  const line = h("bdi");
  let shown = 0;
  for (const { start, end, category } of masks) {
    const title = `Masked: ${categoryName(category)}`;
    line.append(slice(shown, start), h("mark", { title }, slice(start, end)));
    shown = end;
  }
  line.append(slice(shown));
  return line;
}

export const categoryChip = (category, suffix = "") =>
  h(GRAVE.has(category) ? "span.chip.grave" : "span.chip", {}, categoryName(category), suffix);

export const chips = (verdict) => [
  h(`span.chip.${verdict.action}`, {}, ACTIONS[verdict.action]),
  ...verdict.offences.map((category) => categoryChip(category)),
  verdict.context_dependent && h("span.chip.plain", {}, "only in context"),
  !verdict.assessed && h("span.chip.plain", {}, "not assessed"),
];

export function grounds({ toxicity, reasons, offences, model, policy }) {
  const others = reasons.filter((reason) => !offences.includes(reason)).map(categoryName);
  const text = [`toxicity ${toxicity.toFixed(2)}`, ...others].join(" · ");
  return h("span.grounds", { title: `Model ${model}, policy ${policy}` }, text);
}
