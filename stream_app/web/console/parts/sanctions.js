// A player's standing and sanctions, and what a moderator can do about them.

import { html, useState } from "../html.js";
import { ask, changed } from "../state/api.js";
import { moderator } from "../state/session.js";
import { asModerator } from "./account.js";
import { Bars } from "./charts.js";
import { Dialog, Empty, open, Panel } from "./layout.js";
import { counted, duration, foreign, printable, time } from "./text.js";
import { useRules } from "./verdict.js";

const STEPS = { warn: "Warning", mute: "Mute", refer: "Referral", ban: "Ban" };
const CHOICES = [
  ["warn"],
  ...[30, 240, 1440, 10_080].map((minutes) => ["mute", minutes]),
  ...[1440, 10_080, 43_200].map((minutes) => ["ban", minutes]),
  ["ban"],
];

const stepName = (step, minutes) => STEPS[step] + (minutes ? ` for ${duration(minutes)}` : step === "ban" ? " without end" : "");
const gameName = (game) => (game ? foreign(game) : "No game");
const noteField = html`<label class="field"><span>Note</span><input name="note" maxlength="2000" /></label>`;

function Impose({ player_id, games, game }) {
  // One id for the dialog, so that trying again imposes nothing more.
  const [attempt] = useState(() => crypto.getRandomValues(new Uint32Array(4)).join("-"));
  async function submit({ choice, game: chosen, note }) {
    const [step, minutes] = CHOICES[choice];
    const sanction_id = `${attempt}-${choice}-${games.indexOf(chosen)}`;
    const body = { player_id, game: chosen, step, minutes, note: note || null, sanction_id };
    await ask("sanctions", { body: { ...body, moderator: moderator() } });
    changed();
  }
  return html`
    <${Dialog} title="Sanction this player" verb="Impose" submit=${submit}>
      <label class="field">
        <span>Step</span>
        <select name="choice">${CHOICES.map((choice, at) => html`<option value=${at}>${stepName(...choice)}</option>`)}</select>
      </label>
      <label class="field">
        <span>Game</span>
        <select name="game">
          ${games.map((each) => html`<option value=${each} defaultSelected=${each === game}>${printable(each) || "No game"}</option>`)}
        </select>
      </label>
      ${noteField}
    <//>
  `;
}

function Lift({ sanction: { player_id, sanction_id, step } }) {
  async function submit({ note }) {
    await ask("lifts", { body: { player_id, sanction_id, note: note || null, moderator: moderator() } });
    changed();
  }
  return html`<${Dialog} title="Lift this ${STEPS[step].toLowerCase()}" verb="Lift" submit=${submit}>${noteField}<//>`;
}

const by = ({ moderator: name, decided_at, note }) =>
  html`${name ? foreign(name) : "the ladder"}, ${time(decided_at)}${note && html`: ${foreign(note)}`}`;

function Past({ sanction, lift, in_force }) {
  const { step, until, decided_at, game, messages, points } = sanction;
  return html`
    <li>
      <b>${stepName(step, until && Math.round((until - decided_at) / 60_000))}</b>
      ${game && html`<span class="chip plain">${foreign(game)}</span>`}
      ${in_force && html`<span class="chip grave">in force</span>`}
      ${lift
        ? html`<span class="chip allow">lifted</span>`
        : html`<button class="link" onClick=${() => asModerator(() => open(Lift, { sanction }))}>Lift</button>`}
      <p class="remark">At ${points} points, by ${by(sanction)}</p>
      ${lift && html`<p class="remark">Lifted by ${by(lift)}</p>`}
      ${messages.length > 0 &&
      html`<details>
        <summary>${counted(messages.length, "line")} behind it</summary>
        ${messages.map(({ text, message_id }) => html`<p class="remark">${foreign(text ?? `Message ${message_id}`)}</p>`)}
      </details>`}
    </li>
  `;
}

export function standingFigures({ points, game, sanction }) {
  const end = sanction?.until ? html`until ${time(sanction.until)}` : "without end";
  return [
    ["Points today", points, game ? html`in ${foreign(game)}` : "They fade with time."],
    ["In force", sanction ? STEPS[sanction.step] : "Nothing", sanction && end],
  ];
}

export function Sanctions({ standing, sanctions }) {
  const { player_id, game } = standing;
  const games = [...new Set([game ?? "", ...Object.keys(standing.games)])];
  const ladder = useRules(game, null)?.ladder ?? [];
  const steps = ladder.map(({ step, points, minutes }) => `${stepName(step, minutes).toLowerCase()} at ${points}`);
  const impose = () => open(Impose, { player_id, games, game: game ?? "" });
  return html`
    <${Panel} title="Sanctions">
      ${games.length > 1 && html`<${Bars} rows=${games.map((each) => [gameName(each), standing.games[each] ?? 0])} />`}
      ${sanctions.length
        ? html`<ul class="sanctions">${sanctions.map((each) => html`<${Past} key=${each.sanction.sanction_id} ...${each} />`)}</ul>`
        : html`<${Empty}>None in the last five weeks.<//>`}
      <button onClick=${() => asModerator(impose)}>Warn, mute or ban</button>
      ${steps.length > 0 && html`<p class="remark">The ladder, in points: ${steps.join(", ")}.</p>`}
    <//>
  `;
}
