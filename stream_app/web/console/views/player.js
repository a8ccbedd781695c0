// One player: their standing today, and the lines of one week.

import { html } from "../html.js";
import { Cards } from "../parts/case.js";
import { Bars, CategoryBars, Tiles } from "../parts/charts.js";
import { Awaited, Dialog, Empty, GameFilter, Heading, open, Panel, useAction } from "../parts/layout.js";
import { Sanctions, standingFigures } from "../parts/sanctions.js";
import { count, foreign, percent, playerLink, weekName, weekOf } from "../parts/text.js";
import { useWeek, WeekPicker } from "../parts/week.js";
import { ask, changed, download, Failure, POLL_MS, useAnswer, useReading } from "../state/api.js";
import { useCases } from "../state/cases.js";
import { address } from "../state/place.js";
import { may } from "../state/session.js";

const DAY_MS = 86_400_000;
const isKnown = ({ standing, sanctions }) => Object.keys(standing.games).length + sanctions.length > 0;
const pathOf = (id) => `players/${encodeURIComponent(id)}`;

/** Ids are exact, and people copy them from spreadsheets and retype them. */
function Unknown({ id }) {
  const bare = id.trim().replace(/^'/, "");
  const capital = bare.slice(0, 1).toUpperCase() + bare.slice(1).toLowerCase();
  const others = [...new Set([id.trim(), bare, bare.toLowerCase(), bare.toUpperCase(), capital])].filter((each) => each && each !== id);
  const { data = [] } = useReading(async (signal) => {
    const answers = await Promise.all(others.map((player_id) => ask("sanctions", { query: { player_id }, signal })));
    return others.filter((_, at) => isKnown(answers[at]));
  }, others);
  return html`
    <${Empty}>
      <p><b>Nothing is stored under this id.</b></p>
      <p>Ids must match exactly, in their case and their spaces too. Lines are kept for five weeks.</p>
      ${data.map((each) => html`<p>Did you mean ${playerLink(each)}?</p>`)}
    <//>
  `;
}

function Erase({ id }) {
  async function submit({ typed }) {
    if (typed !== id) throw new Failure("That is not this player's id.", 400);
    await ask(pathOf(id), { method: "DELETE", patient: true });
    changed();
  }
  return html`
    <${Dialog} title="Erase this player" verb="Erase" submit=${submit}>
      <p>This removes their counts, cases, sanctions and quoted lines, and it cannot be undone.</p>
      <label class="field"><span>Type their id</span><input name="typed" required /></label>
    <//>
  `;
}

function Lines({ id, game, until }) {
  const list = useCases({ player_id: id, game });
  if (!list.loaded) return html`<${Awaited} error=${list.error} />`;
  const [start, end] = weekOf(until);
  const timeOf = ({ verdict: v, correction }) => (!v ? correction.corrected_at : v.sent_at > v.judged_at + DAY_MS ? v.judged_at : v.sent_at);
  const cases = list.shown.filter((one) => start <= timeOf(one) && timeOf(one) < end).sort((a, b) => timeOf(b) - timeOf(a));
  const counts = (one) => (one.correction ?? one.verdict).toxic;
  const part = (title, some, whenEmpty) => html`
    <section aria-label=${title}>
      <h2>${title}</h2>
      ${some.length ? html`<${Cards} cases=${some} />` : html`<${Empty}>${list.more ? "None among the cases read so far." : whenEmpty}<//>`}
    </section>
  `;
  return html`
    ${part("Lines that count in this week", cases.filter(counts), "None.")}
    ${part("Reports and other cases, which do not count", cases.filter((one) => !counts(one)), "None.")}
    ${list.more && html`<button class="more" onClick=${list.grow}>Read older cases</button>`}
  `;
}

function Week({ query, until, conduct }) {
  const { id, game } = query;
  const { data, error } = useAnswer("propensity/trend", { player_id: id, game }, { every: 5 * POLL_MS });
  const chosen = useAnswer("propensity/trend", { player_id: id, game, until }, { every: POLL_MS });
  if (!data || !chosen.data) return html`<${Awaited} error=${chosen.error ?? error} />`;
  const week = chosen.data.weeks.at(-1);
  const figures = [
    ...standingFigures(conduct.standing),
    ["Toxic that week", percent(week.propensity), `${count(week.toxic_messages)} of ${count(week.messages)} lines`],
    ["Lower bound", percent(week.lower_bound), week.unassessed ? `${count(week.unassessed)} lines were not assessed.` : "with 95% confidence"],
  ];
  const rows = data.weeks.map((each) => [
    html`<a href=${address("player", { ...query, until: each.until })}>${weekName(each.until, { day: "numeric", month: "short" })}</a>`,
    each.propensity ?? 0,
    `${count(each.toxic_messages)} of ${count(each.messages)}`,
  ]);
  return html`
    <${Tiles} figures=${figures} />
    <div class="split">
      <div class="lines"><${Lines} ...${{ id, game, until }} /></div>
      <aside>
        <${Sanctions} ...${conduct} />
        <${Panel} title="Toxic lines by week"><${Bars} rows=${rows} /><//>
        <${Panel} title="That week, by category"><${CategoryBars} categories=${week.categories} /><//>
      </aside>
    </div>
  `;
}

export function Player({ query }) {
  const { id = "", game } = query;
  const until = useWeek("player", query);
  const { data, error } = useAnswer("sanctions", { player_id: id, game }, { every: POLL_MS });
  const saving = useAction(() => download(`${pathOf(id)}/data`, {}, "player.json"));
  // A browser would rewrite these ids in a path. The commands take them.
  const hasPath = data && isKnown(data) && !/^\.\.?$/.test(id);
  const games = Object.keys(data?.standing.games ?? {}).filter(Boolean);
  return html`
    <${Heading} title=${foreign(id)} subtitle=${until && data && isKnown(data) && html`<${WeekPicker} view="player" ...${{ query, until }} />`}>
      ${games.length > 0 && html`<${GameFilter} games=${games} />`}
      ${hasPath && html`<button onClick=${() => saving.run()}>Save their data</button>`}
      ${hasPath && may("erase") && html`<button onClick=${() => open(Erase, { id })}>Erase</button>`}
    <//>
    ${saving.problem}
    ${!data || !until
      ? html`<${Awaited} error=${error} />`
      : isKnown(data)
        ? html`<${Week} query=${query} until=${until} conduct=${data} />`
        : html`<${Unknown} id=${id} />`}
  `;
}
