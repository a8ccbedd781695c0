// Chat, ids, numbers and times, as every view writes them.

import { html } from "../html.js";
import { address } from "../state/place.js";

export const HOUR_MS = 3_600_000;
export const WEEK_MS = 168 * HOUR_MS;

// Controls, and the marks that would reorder the text around them.
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

export function printable(text) {
  const code = (sign) => sign.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return text.replace(UNPRINTABLE, (sign) => `‹U+${code(sign)}›`);
}

/** What a player or a backend wrote, kept apart from its neighbours. */
export const foreign = (text) => html`<bdi>${printable(text)}</bdi>`;

export const playerLink = (id, query) =>
  html`<a class="player" href=${address("player", { ...query, id })}>${foreign(id)}</a>`;

export const count = (number) => number.toLocaleString("en");

export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => (share == null ? "–" : `${(share * 100).toFixed(1)}%`);

export const categoryName = (category) =>
  category.replace("self_harm", "self-harm").replaceAll("_", " ");

export const duration = (minutes) =>
  minutes % 1440 === 0
    ? counted(minutes / 1440, "day")
    : minutes % 60 === 0
      ? counted(minutes / 60, "hour")
      : counted(minutes, "minute");

export function time(ms) {
  const date = new Date(ms);
  const text = date.toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return html`<time datetime=${date.toISOString()} title=${date.toISOString()}>${text}</time>`;
}

/** Where the week up to `until` starts, and where the next one does. */
export function weekOf(until) {
  const end = (Math.floor(until / HOUR_MS) + 1) * HOUR_MS;
  return [end - WEEK_MS, end];
}

export function weekName(until, style = { dateStyle: "medium", timeStyle: "short" }) {
  return new Intl.DateTimeFormat(undefined, style).formatRange(...weekOf(until));
}
