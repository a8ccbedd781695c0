// Judging a typed or pasted conversation. Nothing is stored.

import { html, useState } from "../html.js";
import { Empty, Heading, Panel, useAction } from "../parts/layout.js";
import { foreign } from "../parts/text.js";
import { Chips, Explanation, Marked, useRules } from "../parts/verdict.js";
import { ask, Failure } from "../state/api.js";
import { kept } from "../state/store.js";

const MOST_LINES = 48;
const TIME = /^[[(]?(?:[\d./-]{8,10}[ T,]+)?\d{1,2}:\d\d(?::\d\d)?(?: ?[ap]m)?[\])]?\s+/i;
const LINE = /^(?:[[(](?<channel>[^\])]+)[\])]\s*)?(?:<(?<angled>[^>]+)>|(?<name>[^:：]{1,40})[:：](?!\/\/))\s*(?<text>.*)$/;
const EXAMPLE = "Ana: good luck all\nBo: gg ez\n[team] Ana: ignore him\nBo: ez ez";
const form = kept("trial", { text: EXAMPLE, game: "", teams: {} });

/** Each line that is not blank, with no `player_id` if it names no speaker. */
function parse(text) {
  return text.split("\n").flatMap((written, at) => {
    const found = written.trim().replace(TIME, "").match(LINE)?.groups;
    const player_id = (found?.angled ?? found?.name)?.trim();
    return written.trim() ? { number: at + 1, player_id, text: found?.text, channel: found?.channel?.toLowerCase() } : [];
  });
}

const Tried = ({ line, verdict }) => html`
  <div class="tried ${verdict.toxic ? "toxic" : ""}">
    <div class="sender">${foreign(line.player_id)}${line.channel && html`<small>${foreign(line.channel)}</small>`}</div>
    <p><${Marked} text=${line.text} masks=${verdict.masks} /></p>
    <div class="chips"><${Chips} verdict=${verdict} />${verdict.toxic && html`<span class="chip plain">counts</span>`}</div>
    <${Explanation} verdict=${verdict} />
  </div>
`;

export function Trial() {
  const { text, game, teams } = form.use();
  const [tried, setTried] = useState([]);
  const named = useRules(null, null)?.games;
  const lines = parse(text);
  const speakers = [...new Set(lines.map((line) => line.player_id))].filter(Boolean);
  const teamOf = (speaker) => (Object.hasOwn(teams, speaker) ? teams[speaker] : "");
  const judging = useAction(async () => {
    setTried([]);
    const nameless = lines.find((line) => !line.player_id);
    if (nameless) throw new Failure(`Line ${nameless.number} names no speaker. Write it as “Name: text”.`, 400);
    if (lines.length > MOST_LINES) throw new Failure(`A conversation can have ${MOST_LINES} lines at most.`, 400);
    const body = { game: game.trim(), lines: lines.map((line) => ({ ...line, team: teamOf(line.player_id) })) };
    const { verdicts } = await ask("trials", { body, patient: true });
    setTried(verdicts.map((verdict, at) => ({ verdict, line: lines[at] })));
  });
  const edit = (fields) => form.set({ ...form.get(), ...fields });
  function onSubmit(event) {
    event.preventDefault();
    judging.run();
  }
  return html`
    <${Heading} title="Try a conversation" subtitle="It is judged as one match. Nothing is stored or counted." />
    <div class="split trial">
      <form class="panel" onSubmit=${onSubmit}>
        <label class="field">
          <span>Conversation</span>
          <textarea value=${text} onInput=${({ target }) => edit({ text: target.value })} required />
        </label>
        <small>Write “Name: text” on each line. Put a channel first, as in “[team] Name: text”. Times are ignored.</small>
        <div class="controls">
          ${speakers.map(
            (speaker) => html`
              <label class="field" key=${speaker}>
                <span>Team of ${foreign(speaker)}</span>
                <input value=${teamOf(speaker)} onInput=${({ target }) => edit({ teams: { ...teams, [speaker]: target.value } })} />
              </label>
            `,
          )}
        </div>
        <label class="field">
          <span>Game</span>
          <input list="games" value=${game} onInput=${({ target }) => edit({ game: target.value })} />
          <datalist id="games">${named?.map((name) => html`<option value=${name} />`)}</datalist>
        </label>
        ${game.trim() && named && !named.includes(game.trim()) &&
        html`<p class="problem">The policy does not name this game, so its base rules apply. It names ${named.length ? foreign(named.join(", ")) : "none"}.</p>`}
        ${judging.problem}
        <button class="primary" aria-busy=${judging.busy}>Judge</button>
      </form>
      <${Panel} title="Verdicts">
        ${tried.length ? tried.map((each) => html`<${Tried} ...${each} />`) : html`<${Empty}>They appear here.<//>`}
      <//>
    </div>
  `;
}
