// What has become of this tab's decisions. It stays in view, whichever page is open.

import { html, useEffect, useState } from "../html.js";
import { giveUp, idsOf, inView, latest, retry, unsent } from "../state/decisions.js";
import { address } from "../state/place.js";
import { Decision, finding, useCurrent } from "./case.js";
import { counted, foreign } from "./text.js";

const SHOWN_MS = 8000;

function Refused({ decision }) {
  const { body, refusal, text } = decision;
  const isConflict = refusal.status === 409;
  const current = useCurrent(idsOf({ correction: body }), isConflict);
  const seen = inView(current?.verdict, current?.correction);
  return html`
    <div class="notice refused" role="alert">
      <p><b>Not saved:</b> you judged “${foreign(text)}” ${finding(body.toxic)}${body.note && html`, with the note “${foreign(body.note)}”`}.</p>
      <p>${refusal.message}</p>
      ${current?.correction
        ? html`<${Decision} ...${current.correction} />`
        : current?.verdict && html`<p>It now reads: ${foreign(current.verdict.evidence.text)}</p>`}
      <div class="controls">
        ${isConflict
          ? current && html`<button data-key="o" onClick=${() => retry(decision, seen)}>Replace it with mine</button>`
          : html`<button data-key="o" onClick=${() => retry(decision)}>Try again</button>`}
        <button onClick=${() => giveUp(decision)}>Drop mine</button>
      </div>
    </div>
  `;
}

function Saved() {
  const correction = latest.use();
  const [hidden, hide] = useState(null);
  useEffect(() => {
    const timer = setTimeout(hide, SHOWN_MS, correction);
    return () => clearTimeout(timer);
  }, [correction]);
  if (!correction || correction === hidden) return null;
  const link = html`<a data-key="u" href=${address("live", idsOf({ correction }))}>Open it again</a>`;
  return html`<p class="notice saved">Saved as ${finding(correction.toxic)}. ${link}</p>`;
}

export function Tray() {
  const all = unsent.use();
  const delayed = all.filter((each) => each.delay && !each.refusal);
  return html`
    <div class="tray" aria-live="polite">
      ${all.filter((each) => each.refusal).map((each) => html`<${Refused} key=${each.id} decision=${each} />`)}
      ${delayed.length > 0 &&
      html`<p class="notice delayed">
        Waiting to hear that ${counted(delayed.length, "decision")} ${delayed.length > 1 ? "are" : "is"} saved.
        ${" "}${delayed[0].delay} Keep this tab open, and it will go on trying.
      </p>`}
      <${Saved} />
    </div>
  `;
}
