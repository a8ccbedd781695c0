// The latest flagged lines.

import { get, sleep } from "./api.js";
import { card, newestFirst } from "./cases.js";
import { empty, h, heading } from "./dom.js";
import { report } from "./shell.js";

const POLL_MS = 1500;

export async function live(page, _query, signal) {
  const status = h("span.status", { role: "status" }, "Live");
  const list = h(".cases");
  const subtitle = "Toxic lines and lines for review, newest first. Masked words are marked.";
  page.replaceChildren(heading("Live feed", subtitle, status), list);

  // A list that moved under the pointer would put a decision on the wrong line.
  const held = () => Boolean(list.querySelector(".case:hover, input:focus"));
  const label = (state) => (status.textContent = status.dataset.state = state);
  let shown = new Map();

  function draw(cases) {
    const keyed = cases.map((one) => [JSON.stringify(one), one]);
    const reusable = (key) => (shown.get(key)?.isConnected ? shown.get(key) : null);
    shown = new Map(keyed.map(([key, one]) => [key, reusable(key) ?? card(one)]));
    const cards = cases.length ? [...shown.values()] : [empty("Nothing has been flagged yet.")];
    if (cards.length !== list.childElementCount || cards.some((c, i) => c !== list.children[i])) {
      list.replaceChildren(...cards);
    }
  }

  while (!signal.aborted) {
    try {
      if (!document.hidden) {
        const { cases } = await get("v1/verdicts", { limit: 30 }, signal);
        if (status.dataset.state === "Reconnecting") report(null);
        if (!held()) draw(newestFirst(cases));
        label(held() ? "Paused while you read" : "Live");
      }
    } catch (error) {
      if (signal.aborted || error.cause === "token") throw error;
      label("Reconnecting");
      report(error);
    }
    await sleep(POLL_MS);
  }
}
