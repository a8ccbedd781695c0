// A verdict, as every view shows and explains it.

import { html, useEffect, useState } from "../html.js";
import { ask } from "../state/api.js";
import { categoryName, printable } from "./text.js";

const GRAVE = new Set(["hate", "threat", "self_harm", "self_harm_incitement", "sexual", "doxxing", "grooming"]);
const ACTIONS = { allow: "Delivered", mask: "Masked", block: "Blocked" };
const REASONS = {
  denied_term: "It holds a term that the policy denies.",
  denied_link: "It links to a domain that the policy denies.",
  allowed_term: "A term that the policy allows was left out of account.",
  nothing_to_mask: "No single word could be hidden, so the whole line was stopped.",
  rate_limit: "Its sender was writing faster than anyone types, so it was not read.",
  reported: "Another player reported its sender.",
  unknown_script: "The model cannot read its script.",
  unknown_language: "The model does not cover its language.",
};
const FRESH_MS = 10_000;
const AROUND = 60;
const rulesAsked = new Map();

/** The rules of a game and a channel. Many cards share one request. */
export function useRules(game, channel) {
  const [rules, setRules] = useState(null);
  useEffect(() => {
    const key = JSON.stringify([game, channel]);
    if (!(rulesAsked.get(key)?.at > Date.now() - FRESH_MS)) {
      const answer = ask("rules", { query: { game, channel } }).catch(() => null);
      rulesAsked.set(key, { answer, at: Date.now() });
    }
    let wanted = true;
    rulesAsked.get(key).answer.then((answer) => wanted && setRules(answer));
    return () => (wanted = false);
  }, [game, channel]);
  return rules;
}

/** The text with its masked words marked. A long one is cut to those. Offsets count code points. */
export function Marked({ text, masks }) {
  const [whole, setWhole] = useState(false);
  const points = Array.from(text);
  const slice = (start, end) => printable(points.slice(start, end).join(""));
  let cut = false;
  function between(start, end) {
    if (whole || !masks.length || end - start <= 3 * AROUND) return slice(start, end);
    cut = true;
    const [head, tail] = [start > 0, end < points.length];
    return `${head ? slice(start, start + AROUND) : ""} … ${tail ? slice(end - AROUND, end) : ""}`;
  }
  const parts = masks.flatMap(({ start, end, category }, at) => [
    between(masks[at - 1]?.end ?? 0, start),
    html`<mark title="Masked: ${categoryName(category)}">${slice(start, end)}</mark>`,
  ]);
  parts.push(between(masks.at(-1)?.end ?? 0, points.length));
  const more = html`<button class="link" onClick=${() => setWhole(true)}>Show the whole line</button>`;
  return html`<bdi>${parts}</bdi>${cut && more}`;
}

export const categoryChip = (category, suffix) =>
  html`<span class="chip ${GRAVE.has(category) ? "grave" : ""}">${categoryName(category)}${suffix}</span>`;

export function Chips({ verdict, categories = verdict.reasons.filter((reason) => reason in verdict.categories) }) {
  const calm = verdict.action === "allow" && (verdict.review || verdict.toxic || categories.length);
  const doubt = (category) => verdict.reasons.includes(`possible_${category}`) && "?";
  return html`
    ${categories.map((category) => categoryChip(category, doubt(category)))}
    <span class="chip ${calm ? "plain" : verdict.action}">${ACTIONS[verdict.action]}</span>
    ${verdict.context_dependent && html`<span class="chip plain">only in context</span>`}
    ${!verdict.assessed && html`<span class="chip plain">not assessed</span>`}
  `;
}

const figure = (score) => score.toFixed(2);

function sentence(reason, scores, rules) {
  const category = reason.replace(/^possible_/, "");
  if (!(category in scores)) return REASONS[reason] ?? `The rule “${categoryName(reason)}” applied.`;
  const { threshold, review_from } = rules?.[category] ?? {};
  const scored = `It scored ${figure(scores[category])} for ${categoryName(category)}`;
  if (threshold == null) return `${scored}.`;
  if (category === reason) return `${scored}, where the threshold is ${figure(threshold)}.`;
  const band = review_from == null ? "" : ` from ${figure(review_from)}`;
  return `${scored}, under the threshold of ${figure(threshold)}, but worth a look${band}.`;
}

function nearest(scores, rules = {}) {
  const shares = Object.entries(rules)
    .filter(([name, rule]) => rule.threshold && name in scores && (rule.action !== "allow" || rule.review || rule.toxic))
    .map(([name, rule]) => [scores[name] / rule.threshold, name]);
  const [, name] = shares.sort((a, b) => b[0] - a[0])[0] ?? [];
  if (!(scores[name] >= 0.01)) return "";
  return ` The nearest was ${categoryName(name)}, at ${figure(scores[name])} of ${figure(rules[name].threshold)}.`;
}

export function Explanation({ verdict }) {
  const inForce = useRules(verdict.game, verdict.channel);
  const scores = { ...verdict.categories, toxicity: verdict.toxicity };
  const sentences = verdict.reasons.map((reason) => sentence(reason, scores, inForce?.rules));
  if (verdict.reasons.every((reason) => reason === "reported")) {
    sentences.push(`It set off no rule.${nearest(scores, inForce?.rules)}`);
  }
  if (verdict.context_dependent) sentences.push("Without the earlier lines it would pass.");
  if (verdict.reasons.includes("self_harm")) sentences.push("This player may need help.");
  if (inForce && inForce.policy !== verdict.policy) {
    sentences.push("These thresholds are today's, and the policy has changed since.");
  }
  return html`
    <p class="grounds" title="Model ${verdict.model}, policy ${verdict.policy}">${sentences.join(" ")}</p>
  `;
}
