// What every view is built from.

import { html, useLayoutEffect, useRef, useState } from "../html.js";
import { go, place } from "../state/place.js";
import { dialog, seen } from "../state/session.js";
import { printable } from "./text.js";

export const Heading = ({ title, subtitle, children }) => html`
  <header class="heading">
    <div>
      <h1 tabindex="-1">${title}</h1>
      <p>${subtitle}</p>
    </div>
    <div class="controls">${children}</div>
  </header>
`;

export const Panel = ({ title, children }) => html`
  <section class="panel">
    <h2>${title}</h2>
    ${children}
  </section>
`;

export const Empty = ({ children }) => html`<div class="empty">${children}</div>`;

/** Stands for an answer that has not come. */
export const Awaited = ({ error }) => html`
  <${Empty}>${error ? error.message + (error.passing ? " Trying again." : "") : "Loading…"}<//>
`;

/** Sets one field of the address. Without `choices` it is free text. */
export function Filter({ name, label, choices, type = "search", placeholder = "Any" }) {
  const { view, query } = place.use();
  const value = query[name] ?? "";
  const [typed, setTyped] = useState(null);
  function onChange({ target }) {
    setTyped(null);
    go(view, { ...query, [name]: target.value.trim() });
  }
  const onInput = ({ target }) => setTyped(target.value);
  const all = choices && new Map([...choices, ...(choices.some(([v]) => v === value) ? [] : [[value, value]])]);
  return html`
    <label class="field">
      <span>${label}</span>
      ${all
        ? html`<select value=${value} onChange=${onChange}>
            ${[...all].map(([choice, text]) => html`<option value=${choice}>${printable(text)}</option>`)}
          </select>`
        : html`<input ...${{ type, placeholder, onInput, onChange }} value=${typed ?? value} />`}
    </label>
  `;
}

export const GameFilter = ({ games = seen("game") }) =>
  html`<${Filter} name="game" label="Game" choices=${[["", "All"], ...games.map((game) => [game, game])]} />`;

/** Runs a request for a button, and keeps its failure in view. */
export function useAction(action) {
  const [state, setState] = useState({});
  async function run(...values) {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await action(...values);
      setState({});
    } catch (error) {
      const unknown = error.passing ? " It may not have been done, and it is safe to try again." : "";
      setState({ problem: html`<p class="problem" role="alert">${error.message}${unknown}</p>` });
    }
  }
  return { ...state, run };
}

/** A form that closes once `submit`, which gets its fields, has succeeded. */
export function Dialog({ title, verb = "Continue", submit, children }) {
  const element = useRef();
  useLayoutEffect(() => element.current.showModal(), []);
  const close = () => element.current?.close();
  const action = useAction(async (fields) => {
    await submit?.(fields);
    close();
  });
  function onSubmit(event) {
    event.preventDefault();
    action.run(Object.fromEntries(new FormData(event.target)));
  }
  return html`
    <dialog ref=${element} aria-label=${title} onClose=${() => dialog.set(null)}>
      <form onSubmit=${onSubmit}>
        <h2>${title}</h2>
        ${children} ${action.problem}
        <div class="controls">
          <button class="primary" aria-busy=${action.busy}>${verb}</button>
          ${submit && html`<button type="button" onClick=${close}>Cancel</button>`}
        </div>
      </form>
    </dialog>
  `;
}

export const open = (Component, properties) => dialog.set({ Component, properties });
