// The week that a view is about. Its address names a time, so a link keeps its meaning.

import { html, useLayoutEffect } from "../html.js";
import { address, go } from "../state/place.js";
import { WEEK_MS, weekName, weekOf } from "./text.js";

/** The week's `until`, or null while the address is being given one. */
export function useWeek(view, { weeks_ago, ...query }) {
  const until = Number(query.until);
  const isPinned = until > 0 && until < 8e15;
  useLayoutEffect(() => {
    const ago = (Number(weeks_ago) || 0) * WEEK_MS;
    if (!isPinned) go(view, { ...query, until: Math.max(1, Math.round(Date.now() - ago)) }, { replace: true });
  });
  return isPinned ? until : null;
}

export function WeekPicker({ view, query, until }) {
  const to = (time) => address(view, { ...query, until: time });
  const isLatest = weekOf(until)[1] > Date.now();
  return html`
    <nav class="week" aria-label="Week">
      <a href=${to(until - WEEK_MS)}>Earlier</a>
      <b>${weekName(until)}</b>
      ${!isLatest && until + WEEK_MS < Date.now() && html`<a href=${to(until + WEEK_MS)}>Later</a>`}
      ${!isLatest && html`<a href=${to(null)}>Up to now</a>`}
    </nav>
  `;
}
