// The policy in force, and its history.

import { html } from "../html.js";
import { Awaited, Empty, Heading, Panel, useAction } from "../parts/layout.js";
import { withName } from "../parts/account.js";
import { foreign, time } from "../parts/text.js";
import { ask, changed, POLL_MS, useAnswer } from "../state/api.js";
import { may, moderator } from "../state/session.js";
import { kept } from "../state/store.js";

/** The text that is being written, and the number of the policy that it began from. */
const edit = kept("policy", null);

function History({ published, rollBack }) {
  if (!published.length) return html`<${Empty}>None has been published, so each worker uses its own.<//>`;
  const back = (to, label) => may("policy") && html`<button class="link" onClick=${() => rollBack(to)}>${label}</button>`;
  return html`
    <ul class="sanctions">
      ${published.map(
        ({ number, version, changed_by, changed_at, note, toml }, at) => html`
          <li key=${number}>
            <b>Policy ${number}</b>
            ${at ? back(number, "Put in force again") : html`<span class="chip allow">in force</span>`}
            <p class="remark">${foreign(changed_by)}, ${time(changed_at)}${note && html`: ${foreign(note)}`}</p>
            ${toml === null
              ? html`<p class="remark">Each worker uses its own.</p>`
              : html`<details><summary>${foreign(version)}</summary><pre>${toml}</pre></details>`}
          </li>
        `,
      )}
    </ul>
    ${published[0].toml !== null && back(0, "Go back to the workers' own")}
  `;
}

export function Policy() {
  const { data, error } = useAnswer("policy/history", {}, { every: POLL_MS });
  const draft = edit.use();
  const change = useAction(async (path, method, query, body) => {
    await ask(path, { method, body, query: { ...query, by: moderator() }, patient: true });
    if (body) edit.set(null);
    changed();
  });
  const subtitle = "A change is checked first, and every worker uses it within seconds.";
  const heading = html`<${Heading} title="Policy" subtitle=${subtitle} />`;
  if (!data) return html`${heading}<${Awaited} error=${error} />`;
  const { toml, number } = draft ?? data;
  function onSubmit(event) {
    event.preventDefault();
    const note = new FormData(event.target).get("note");
    withName(() => change.run("policy", "PUT", { note, replaces: number }, toml));
  }
  const rollBack = (to) => withName(() => change.run("policy/rollback", "POST", { to }));
  return html`
    ${heading}
    <div class="split">
      <form class="panel policy" onSubmit=${onSubmit}>
        <label class="field">
          <span>${draft ? "Your change" : "In force"}, in TOML</span>
          <textarea value=${toml} readonly=${!may("policy")} spellcheck=${false} required
            onInput=${({ target }) => edit.set({ toml: target.value, number })} />
        </label>
        ${number !== data.number &&
        html`<p class="problem">
          Policy ${data.number} was published while you wrote.
          <button type="button" class="link" onClick=${() => edit.set({ toml, number: data.number })}>I have taken it in</button>
        </p>`}
        ${change.problem}
        ${!may("policy") && html`<p class="remark">Changing it needs a policy token.</p>`}
        ${draft &&
        html`<div class="controls">
          <label class="field"><span>Why</span><input name="note" maxlength="500" /></label>
          <button class="primary" aria-busy=${change.busy}>Publish</button>
          <button type="button" onClick=${() => edit.set(null)}>Discard</button>
        </div>`}
      </form>
      <${Panel} title="History"><${History} published=${data.published} rollBack=${rollBack} /><//>
    </div>
  `;
}
