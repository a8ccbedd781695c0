// The console's frame, and the view that its address names.

import { html, render, useEffect, useLayoutEffect, useState } from "./html.js";
import { Account, SignIn } from "./parts/account.js";
import { followKeys } from "./parts/keys.js";
import { Awaited, Empty, open } from "./parts/layout.js";
import { count } from "./parts/text.js";
import { Tray } from "./parts/tray.js";
import { POLL_MS } from "./state/api.js";
import { keepSending } from "./state/decisions.js";
import { followPlace, go, lastAddresses, place, restorePlace } from "./state/place.js";
import { caller, casesOf, dialog, keepInTouch, pulse } from "./state/session.js";
import { Live, Queue } from "./views/lists.js";
import { Overview } from "./views/overview.js";
import { Player } from "./views/player.js";
import { Policy } from "./views/policy.js";
import { Ranking } from "./views/ranking.js";
import { Trial } from "./views/trial.js";

const VIEWS = new Map([
  ["overview", [Overview, "Overview"]],
  ["review", [Queue, "Review queue"]],
  ["live", [Live, "Live feed"]],
  ["ranking", [Ranking, "Players"]],
  ["trial", [Trial, "Try a conversation"]],
  ["policy", [Policy, "Policy"]],
  ["player", [Player]],
]);

/** It goes by the age of the last answer, since a hung worker sends no error. */
function Status() {
  const { overview, at, problem } = pulse.use();
  const [now, setNow] = useState(Date.now());
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const isLive = overview && !problem && now - at < 3 * POLL_MS;
  const stale = `No answer since ${new Date(at).toLocaleTimeString()}`;
  return html`<span class="status ${isLive ? "live" : ""}" role="status" title=${problem}>${isLive ? "Live" : stale}</span>`;
}

function Top({ view, known }) {
  pulse.use();
  function find(event) {
    event.preventDefault();
    go("player", { id: new FormData(event.target).get("id") });
    event.target.reset();
  }
  const waiting = casesOf({ state: "pending" });
  const link = ([name, [, title]]) =>
    title &&
    html`<a href=${(name === "review" && lastAddresses.get(name)) || `#${name}`} aria-current=${name === view ? "page" : null}>
      ${title}${name === "review" && waiting > 0 && html`<span class="badge">${count(waiting)}</span>`}
    </a>`;
  return html`
    <header class="top">
      <a class="brand" href="#overview"><img src="console/icon.svg" alt="" />Matchwarden</a>
      <nav aria-label="Views">${[...VIEWS].map(link)}</nav>
      <form id="find" role="search" onSubmit=${find}>
        <input name="id" data-key="/" aria-label="Player id" placeholder="Find a player by id" maxlength="256" required />
      </form>
      ${known && html`<${Status} />`}
      <${Account} />
    </header>
  `;
}

function Locked({ known }) {
  const { problem } = pulse.use();
  useEffect(() => known === false && open(SignIn), [known]);
  if (known === null) return html`<${Awaited} error=${problem && { message: problem, passing: true }} />`;
  return html`<${Empty}><button class="primary" onClick=${() => open(SignIn)}>Sign in</button><//>`;
}

function Console() {
  const { view, query, hash } = place.use();
  const known = caller.use();
  const shown = dialog.use();
  const [View, title = "Player"] = VIEWS.get(view) ?? VIEWS.get("live");
  useLayoutEffect(() => {
    document.title = `${title} · Matchwarden`;
    restorePlace();
  }, [hash, Boolean(known)]);
  return html`
    <${Top} view=${view} known=${known} />
    <main>${known ? html`<${View} key=${query.id} query=${query} />` : html`<${Locked} known=${known} />`}</main>
    ${known && html`<${Tray} />`}
    ${shown && html`<${shown.Component} ...${shown.properties} />`}
  `;
}

followPlace();
followKeys();
keepSending();
keepInTouch();
render(html`<${Console} />`, document.getElementById("console"));
