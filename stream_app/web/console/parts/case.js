// A case, with the moderator's two choices.

import { html, useRef } from "../html.js";
import { ask, useReading } from "../state/api.js";
import { decide, draft, drafts, idsOf, inView, nameOf, stored, unsent } from "../state/decisions.js";
import { address } from "../state/place.js";
import { asModerator } from "./account.js";
import { Conversation } from "./conversation.js";
import { counted, foreign, time } from "./text.js";
import { Chips, Explanation } from "./verdict.js";

const STATES = { pending: "Needs review", confirmed: "Confirmed", overturned: "Overturned" };

export const finding = (toxic) => (toxic ? "toxic" : "not toxic");

export const Decision = ({ moderator, toxic, note, corrected_at }) => html`
  <p class="remark decision">
    ${foreign(moderator)} judged it ${finding(toxic)}, ${time(corrected_at)}${note && html`: ${foreign(note)}`}
  </p>
`;

/** The case as it is now, where `when` holds. */
export function useCurrent(ids, when = true) {
  const isIt = (one) => nameOf(one) === nameOf({ correction: ids });
  const read = async (signal) => when && (await ask("verdicts", { query: ids, signal })).cases.find(isIt);
  return useReading(read, [ids, when]).data;
}

export function Card({ one: listed }) {
  const [name, ids] = [nameOf(listed), idsOf(listed)];
  const one = useCurrent(ids, Boolean(listed.gone)) || listed;
  const { verdict, history } = one;
  const own = stored.use()[name];
  const decidedAt = (one.correction ?? history.at(-1))?.corrected_at ?? 0;
  const isNewer = own?.corrected_at > decidedAt;
  const correction = isNewer ? own : one.correction;
  const wasToxic = verdict?.toxic ?? false;
  const state = isNewer ? (own.toxic === wasToxic ? "confirmed" : "overturned") : one.state;
  // Another moderator's decision may appear just before a click, and must not pass for seen.
  const seen = useRef(correction);
  if (!correction || correction.corrected_at === own?.corrected_at) seen.current = correction;

  const sending = unsent.use().findLast((each) => each.name === name);
  const standing = sending?.body ?? correction;
  const note = drafts.use()[name] ?? standing?.note ?? "";
  const send = (toxic) => () =>
    asModerator(() =>
      decide(ids, verdict?.evidence?.text ?? "", toxic, note, inView(verdict, seen.current)),
    );
  // A line sent to review may not be toxic, so each button says what it means.
  const choice = (toxic) => html`
    <button data-key=${toxic ? "t" : "n"} aria-pressed=${standing?.toxic === toxic && state !== "pending"} onClick=${send(toxic)}>
      ${toxic === wasToxic ? "Confirm" : "Overturn"}: ${finding(toxic)}
    </button>
  `;
  const match = [ids.game, ids.match_id].filter(Boolean).join(" / ");
  const past = isNewer && one.correction ? [...history, one.correction] : history;
  return html`
    <article class="case ${state} urgency-${one.urgency} ${listed.gone ? "gone" : ""}" tabindex="-1" data-name=${name}>
      <header>
        ${verdict
          ? html`<${Chips} verdict=${verdict} categories=${one.categories} />`
          : html`<span class="chip plain">never flagged</span>`}
        ${STATES[state] && html`<span class="chip ${state}">${STATES[state]}</span>`}
        <a class="origin" href=${address("live", { game: ids.game, match_id: ids.match_id })}>${foreign(match)}</a>
        <a href=${address("live", ids)} title="A link to this case">${time(verdict?.sent_at ?? decidedAt)}</a>
      </header>
      <${Conversation} one=${one} />
      ${verdict && html`<${Explanation} verdict=${verdict} />`}
      ${one.categories.includes("referred") &&
      html`<p class="remark">With this line the player reached the top of the ladder. Their page has the next steps.</p>`}
      ${past.length > 0 &&
      html`<details class="history">
        <summary>${counted(past.length, "earlier decision")}</summary>
        ${past.map((each) => html`<${Decision} ...${each} />`)}
      </details>`}
      ${correction && html`<${Decision} ...${correction} />`}
      <footer>
        <input data-key="e" aria-label="Note" placeholder="Note" maxlength="2000" value=${note}
          onInput=${({ target }) => draft(name, target.value || (standing?.note ? "" : null))} />
        ${standing && note !== (standing.note ?? "") && html`<button onClick=${send(standing.toxic)}>Save note</button>`}
        ${choice(true)} ${choice(false)}
        ${sending && html`<span class="saving">${sending.refusal ? "Not saved" : "Saving…"}</span>`}
      </footer>
    </article>
  `;
}

export const Cards = ({ cases }) =>
  html`<div class="cases">${cases.map((one) => html`<${Card} key=${nameOf(one)} one=${one} />`)}</div>`;
