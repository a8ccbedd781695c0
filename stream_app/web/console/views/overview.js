// Whether chat is arriving, what waits, and how often moderators disagree with the verdicts.

import { html } from "../html.js";
import { Bars, Columns, Tiles } from "../parts/charts.js";
import { Awaited, Empty, GameFilter, Heading, Panel } from "../parts/layout.js";
import { categoryName, count, percent, time } from "../parts/text.js";
import { hasNoChat, Welcome } from "../parts/welcome.js";
import { useAnswer } from "../state/api.js";
import { address } from "../state/place.js";
import { casesOf, pulse, seen } from "../state/session.js";

const MINUTE_MS = 60_000;
const QUIET_MS = 5 * MINUTE_MS;
const SHOWN_DAYS = 14;

function Overturns({ game }) {
  const rows = seen("category")
    .map((category) => [category, ...["overturned", "confirmed"].map((state) => casesOf({ game, category, state, toxic: true }))])
    .filter(([, overturned, confirmed]) => overturned + confirmed);
  if (!rows.length) return html`<${Empty}>No toxic verdict has been decided yet.<//>`;
  return html`
    <table>
      <tr><th>Category</th><th>Decided</th><th>Overturned</th><th>Share</th></tr>
      ${rows.map(
        ([category, overturned, confirmed]) => html`
          <tr>
            <td><a href=${address("live", { game, category, state: "overturned" })}>${categoryName(category)}</a></td>
            <td>${count(overturned + confirmed)}</td>
            <td>${count(overturned)}</td>
            <td>${percent(overturned / (overturned + confirmed))}</td>
          </tr>
        `,
      )}
    </table>
  `;
}

function Daily({ game }) {
  const { data, error } = useAnswer("propensity/daily", { game }, { patient: true });
  if (!data) return html`<${Awaited} error=${error} />`;
  const rows = [...Map.groupBy(data.days, (each) => each.day)].slice(-SHOWN_DAYS).map(([day, games]) => {
    const [toxic, all] = ["toxic_messages", "messages"].map((name) => games.reduce((sum, each) => sum + each[name], 0));
    return [day, all ? toxic / all : 0, `${percent(all ? toxic / all : null)} of ${count(all)}`];
  });
  return html`<${Bars} rows=${rows} whenEmpty="No messages." />`;
}

export function Overview({ query: { game } }) {
  const { overview, problem } = pulse.use();
  const heading = html`<${Heading} title="Overview" subtitle="Cases and counts are kept for five weeks."><${GameFilter} /><//>`;
  if (!overview) return html`${heading}<${Awaited} error=${problem && { message: problem }} />`;
  if (hasNoChat()) return html`${heading}<${Welcome} />`;
  const now = Date.now() - (Date.now() % MINUTE_MS);
  const minutes = Array.from({ length: 60 }, (_, at) => overview.verdicts_by_minute[now - (59 - at) * MINUTE_MS] ?? 0);
  const isArriving = overview.last_verdict_at > Date.now() - QUIET_MS;
  const waiting = seen("category")
    .map((category) => [html`<a href=${address("review", { game, category })}>${categoryName(category)}</a>`, casesOf({ game, category, state: "pending" })])
    .filter(([, cases]) => cases);
  const figures = [
    ["Chat", isArriving ? "Arriving" : "Quiet", html`The last verdict was at ${time(overview.last_verdict_at)}.`],
    ["Verdicts", count(minutes.reduce((sum, each) => sum + each)), "in the last hour, in all games"],
    ["Waiting", count(casesOf({ game, state: "pending" })), "cases that need a moderator"],
    ["Decided", count(casesOf({ game, state: "confirmed" }) + casesOf({ game, state: "overturned" })), "cases"],
  ];
  return html`
    ${heading}
    <${Tiles} figures=${figures} />
    <div class="grid">
      <${Panel} title="Verdicts a minute"><${Columns} values=${minutes} first="An hour ago" last="Now" /><//>
      <${Panel} title="Waiting, by category">
        <${Bars} rows=${waiting.sort((a, b) => b[1] - a[1])} whenEmpty="Nothing is waiting." />
      <//>
      <${Panel} title="Toxic verdicts that moderators overturned"><${Overturns} game=${game} /><//>
      <${Panel} title="Toxic share of messages, by day in UTC"><${Daily} game=${game} /><//>
    </div>
  `;
}
