// The players of one week, ranked.

import { html, useState } from "../html.js";
import { Bars, CategoryBars, Tiles } from "../parts/charts.js";
import { Awaited, Empty, Filter, GameFilter, Heading, Panel, useAction } from "../parts/layout.js";
import { categoryName, count, counted, percent, playerLink } from "../parts/text.js";
import { categoryChip } from "../parts/verdict.js";
import { useWeek, WeekPicker } from "../parts/week.js";
import { hasNoChat, Welcome } from "../parts/welcome.js";
import { download, useAnswer } from "../state/api.js";
import { address } from "../state/place.js";
import { pulse } from "../state/session.js";

const [FIRST, MOST] = [50, 1000];

function Table({ players, category, link }) {
  const toxic = (player) => (category ? player.categories[category] : player.toxic_messages);
  return html`
    <table class="ranking">
      <tr>
        <th>#</th><th>Player</th><th>Lines</th><th>${category ? categoryName(category) : "Toxic"}</th><th>Share</th>
        ${!category && html`<th>Lower bound</th><th class="wide">Offences</th>`}
      </tr>
      ${players.map(
        (player, place) => html`
          <tr key=${player.player_id}>
            <td>${place + 1}</td>
            <td>${playerLink(player.player_id, link)}</td>
            <td>${count(player.messages)}</td>
            <td>${count(toxic(player))}</td>
            <td>${percent(toxic(player) / player.messages)}</td>
            ${!category &&
            html`<td>${percent(player.lower_bound)}</td>
              <td class="wide"><div class="chips">${Object.entries(player.categories).map(([name, n]) => categoryChip(name, ` ${n}`))}</div></td>`}
          </tr>
        `,
      )}
    </table>
  `;
}

function Ranked({ query, week }) {
  const [limit, setLimit] = useState(FIRST);
  const wanted = { ...week, category: query.category, min_messages: query.min_messages, limit };
  const { data, error } = useAnswer("propensity", wanted, { patient: true });
  const saving = useAction((format, fields) => download("propensity", { ...fields, format }, `players.${format}`));
  if (!data) return html`<${Awaited} error=${error} />`;
  const { players, total } = data;
  const everyone = address("ranking", { ...query, min_messages: 1 });
  if (!total) {
    return html`<${Empty}>Nobody passes these filters. ${query.min_messages !== "1" && html`<a href=${everyone}>Rank everyone</a>`}<//>`;
  }
  const save = (format, fields, label) => html`<button onClick=${() => saving.run(format, fields)}>${label}</button>`;
  return html`
    <${Table} players=${players} category=${query.category} link=${week} />
    <div class="controls below">
      <span>${players.length < total ? `The first ${count(players.length)} of` : "All"} ${counted(total, "player")}.</span>
      ${players.length < total && limit < MOST && html`<button onClick=${() => setLimit(Math.min(MOST, limit * 4))}>Show more</button>`}
      ${save("csv", { ...wanted, limit: MOST }, total > MOST ? `Save the first ${count(MOST)} as CSV` : "Save this ranking as CSV")}
      ${save("parquet", week, "Save every player as Parquet")}
    </div>
    ${saving.problem}
  `;
}

function Week({ query, until }) {
  const week = { until, game: query.game };
  const { data: summary, error } = useAnswer("propensity/summary", { ...week, min_messages: query.min_messages }, { patient: true });
  const categories = Object.keys(summary?.categories ?? {}).map((name) => [name, categoryName(name)]);
  const filters = html`
    <div class="controls filters">
      <${Filter} name="category" label="Rank by" choices=${[["", "All offences"], ...categories]} />
      <${GameFilter} />
      <${Filter} name="min_messages" label="Fewest lines" type="number" placeholder="20, or 1 if severe" />
    </div>
  `;
  if (!summary) return html`${filters}<${Awaited} error=${error} />`;
  const { players, messages, toxic_messages, unassessed, histogram } = summary;
  const figures = [
    ["Players", count(players), "who wrote that week"],
    ["Lines", count(messages), unassessed ? `and ${count(unassessed)} not assessed` : ""],
    ["Toxic", percent(messages ? toxic_messages / messages : null), counted(toxic_messages, "line")],
  ];
  const bins = histogram.filter((bin) => bin.players);
  const rows = bins.map((bin) => [`${Math.round(bin.low * 100)} to ${Math.round(bin.high * 100)}%`, bin.players]);
  return html`
    ${filters}
    <${Tiles} figures=${figures} />
    <div class="split">
      <${Panel} title="Ranking"><${Ranked} query=${query} week=${week} /><//>
      <aside>
        <${Panel} title="Players by toxic share"><${Bars} rows=${rows} whenEmpty="Nobody has enough lines." /><//>
        <${Panel} title="Toxic lines by category"><${CategoryBars} categories=${summary.categories} /><//>
      </aside>
    </div>
  `;
}

export function Ranking({ query }) {
  pulse.use();
  const until = useWeek("ranking", query);
  const subtitle = "Ranked by the least that each share is likely to be, so 20 of 20 stands above 1 of 1.";
  return html`
    <${Heading} title="Players" subtitle=${subtitle}>${until && html`<${WeekPicker} view="ranking" ...${{ query, until }} />`}<//>
    ${hasNoChat() ? html`<${Welcome} />` : until && html`<${Week} ...${{ query, until }} />`}
  `;
}
