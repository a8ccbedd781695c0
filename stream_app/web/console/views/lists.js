// The review queue and the live feed: one list of cases, in two orders.

import { html, useRef, useState } from "../html.js";
import { Cards } from "../parts/case.js";
import { Shortcuts } from "../parts/keys.js";
import { Awaited, Empty, Filter, GameFilter, Heading, open } from "../parts/layout.js";
import { categoryName, count, counted } from "../parts/text.js";
import { hasNoChat, Welcome } from "../parts/welcome.js";
import { useCases } from "../state/cases.js";
import { address } from "../state/place.js";
import { casesOf, pulse, seen } from "../state/session.js";

const STATES = [["", "All"], ["pending", "Needs review"], ["unreviewed", "Never reviewed"], ["confirmed", "Confirmed"], ["overturned", "Overturned"]];
const FILTERS = ["state", "category", "game", "match_id", "player_id", "message_id", "order"];
const picked = (query) => Object.fromEntries(FILTERS.filter((name) => query[name]).map((name) => [name, query[name]]));

function Filters({ wanted, view, children }) {
  const choice = (category) => [category, `${categoryName(category)} (${count(casesOf({ ...counting(wanted), category }))})`];
  return html`
    <div class="controls filters">
      <${Filter} name="category" label="Category" choices=${[["", "All"], ...seen("category").map(choice)]} />
      <${GameFilter} />
      <${Filter} name="match_id" label="Match" />
      <${Filter} name="player_id" label="Player" />
      ${children}
      ${wanted.message_id && html`<a href=${address(view)}>This is one message. Show all</a>`}
    </div>
  `;
}

const counting = ({ game, category, state }) => ({ game, category, state });

function List({ wanted, paused, whenEmpty }) {
  const element = useRef();
  const isHeld = () => paused || scrollY > 0 || Boolean(element.current?.matches(":hover, :focus-within"));
  const list = useCases(wanted, isHeld);
  if (!list.loaded) return html`<${Awaited} error=${list.error} />`;
  const urgent = list.waiting.filter((one) => one.urgency >= 2).length;
  function release() {
    list.release();
    scrollTo(0, 0);
  }
  return html`
    ${list.waiting.length > 0 &&
    html`<button class="primary arrived" data-key="r" onClick=${release}>
      Show ${counted(list.waiting.length, "new case")}${urgent > 0 && `, ${urgent} urgent`}
    </button>`}
    <div ref=${element}>
      <${Cards} cases=${list.shown} />
      ${!list.shown.length && (hasNoChat() ? html`<${Welcome} />` : html`<${Empty}>${whenEmpty}<//>`)}
      ${list.more && html`<button class="more" onClick=${list.grow}>Show more</button>`}
    </div>
  `;
}

const shortcuts = html`<button onClick=${() => open(Shortcuts)}>Shortcuts</button>`;

export function Queue({ query }) {
  const { overview } = pulse.use();
  const wanted = { order: "urgency", ...picked(query), state: "pending" };
  const [all, some] = [casesOf({ state: "pending" }), casesOf(counting(wanted))];
  const part = wanted.game || wanted.category ? `, ${count(some)} of this ${wanted.category ? "kind" : "game"}` : "";
  return html`
    <${Heading} title="Review queue" subtitle=${overview && `${counted(all, "case")} waiting${part}.`}>${shortcuts}<//>
    <${Filters} wanted=${wanted} view="review">
      <${Filter} name="order" label="Order" choices=${[["", "Most urgent first"], ["newest", "Newest first"]]} />
    <//>
    <${List} wanted=${wanted} whenEmpty=${all ? "No waiting case passes these filters." : "Nothing is waiting."} />
  `;
}

export function Live({ query }) {
  pulse.use();
  const [paused, setPaused] = useState(false);
  const wanted = { ...picked(query), order: "newest" };
  return html`
    <${Heading} title="Live feed" subtitle="Every flagged or reported line, newest first. It holds still while you read.">
      <button aria-pressed=${paused} onClick=${() => setPaused(!paused)}>${paused ? "Resume" : "Pause"}</button>
      ${shortcuts}
    <//>
    <${Filters} wanted=${wanted} view="live"><${Filter} name="state" label="State" choices=${STATES} /><//>
    <${List} wanted=${wanted} paused=${paused} whenEmpty="No flagged line passes these filters." />
  `;
}
