// The parts of a verdict that every view shows alike.

import { categoryName, foreign, h, printable } from "./dom.js";

const GRAVE = new Set(["hate", "threat", "self_harm_incitement", "sexual"]);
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

export const grounds = (verdict) =>
  h(
    "span.grounds",
    { title: `Model ${verdict.model}, policy ${verdict.policy}` },
    foreign([`toxicity ${verdict.toxicity.toFixed(2)}`, ...verdict.reasons].join(" · ")),
  );
