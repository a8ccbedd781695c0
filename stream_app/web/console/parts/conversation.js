// A case's line among those around it, and what its reporters said.

import { html } from "../html.js";
import { useAnswer } from "../state/api.js";
import { decide, inView, nameOf, unsent } from "../state/decisions.js";
import { asModerator } from "./account.js";
import { counted, foreign, playerLink, time } from "./text.js";
import { Marked } from "./verdict.js";

const SHOWN_CONTEXT = 3;

function ChatLine({ line, kind, children }) {
  const channel = line.channel && line.channel !== "all" && html`<small>${foreign(line.channel)}</small>`;
  return html`
    <div class="line ${kind}">
      <div class="sender">${playerLink(line.player_id)}${channel}</div>
      <p>${children}</p>
    </div>
  `;
}

const judged = (verdict) => html`
  <${ChatLine} line=${verdict} kind="judged">
    <${Marked} text=${verdict.evidence?.text ?? ""} masks=${verdict.masks} />
  <//>
`;

const quoted = (line, verdict, extra) => html`
  <${ChatLine} line=${line} kind=${line.player_id === verdict.player_id ? "own" : ""}>
    ${foreign(line.text)}${extra}
  <//>
`;

/** A report is about the player, so any of their lines can be marked. */
function Reported({ verdict, lines, reports }) {
  const { game, match_id, player_id } = verdict;
  const { data } = useAnswer("verdicts", { game, match_id, player_id, limit: 200 });
  const waiting = unsent.use();
  const named = new Set(reports.map((report) => report.message_id));

  function marker({ message_id, text }) {
    const ids = { game, match_id, player_id, message_id };
    const name = nameOf({ correction: ids });
    const own = data?.cases.find((one) => nameOf(one) === name);
    const sending = waiting.findLast((each) => each.name === name);
    const toxic = Boolean((sending?.body ?? own?.correction ?? own?.verdict)?.toxic);
    const mark = () => decide(ids, text, !toxic, null, inView(own?.verdict, own?.correction));
    return html`
      ${named.has(message_id) && html`<span class="chip plain">named</span>`}
      ${toxic && html`<span class="chip grave">counts</span>`}
      ${data && html`<button class="link" onClick=${() => asModerator(mark)}>${toxic ? "Mark not toxic" : "Mark toxic"}</button>`}
    `;
  }

  const isJudged = (line) => line.player_id === player_id && line.message_id === verdict.message_id;
  return html`
    ${!lines.some(isJudged) && judged(verdict)}
    ${lines.map((line) =>
      isJudged(line) ? judged(verdict) : quoted(line, verdict, line.player_id === player_id && marker(line)),
    )}
  `;
}

function InContext({ verdict }) {
  const lines = (verdict.evidence?.context ?? []).map((line) => quoted(line, verdict));
  const older = lines.splice(0, lines.length - SHOWN_CONTEXT);
  const summary = html`<summary>${counted(older.length, "earlier line")}</summary>`;
  return html`${older.length > 0 && html`<details>${summary}${older}</details>`}${lines}${judged(verdict)}`;
}

export function Conversation({ one: { verdict, correction, lines, reports, versions } }) {
  if (!verdict) {
    const id = html`<i>No text is stored for message ${foreign(correction.message_id)}</i>`;
    return html`<div class="conversation"><${ChatLine} line=${correction} kind="judged">${id}<//></div>`;
  }
  return html`
    <div class="conversation">
      <${lines.length ? Reported : InContext} ...${{ verdict, lines, reports }} />
    </div>
    ${versions.map(({ text }) => html`<p class="remark">Another version of this message read: ${foreign(text)}</p>`)}
    ${reports.map(
      ({ reporter_id, reported_at, note }) => html`
        <p class="remark">
          Reported by ${playerLink(reporter_id)}, ${time(reported_at)}${note && html`: ${foreign(note)}`}
        </p>
      `,
    )}
  `;
}
