// Shows the view that the address names.

import { address, empty } from "./dom.js";
import { live } from "./live.js";
import { player } from "./player.js";
import { ranking } from "./ranking.js";
import { review } from "./review.js";
import { report } from "./shell.js";
import { trial } from "./trial.js";

const VIEWS = new Map(Object.entries({ live, review, ranking, player, trial }));
let leaving = new AbortController();

async function show() {
  const [asked, query] = location.hash.slice(1).split("?");
  const name = VIEWS.has(asked) ? asked : "live";
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name === "player" ? "ranking" : name}` ? "page" : null;
  }
  // A fresh element, so that a view that is still loading cannot draw over the next one.
  const page = document.createElement("main");
  page.append(empty("Loading…"));
  document.querySelector("main").replaceWith(page);
  report(null);
  try {
    await VIEWS.get(name)(page, Object.fromEntries(new URLSearchParams(query)), signal);
  } catch (error) {
    if (signal.aborted) return;
    page.replaceChildren(empty("This could not be loaded. Reload the page to try again."));
    report(error);
  }
}

document.getElementById("find").onsubmit = (event) => {
  event.preventDefault();
  location.hash = address("player", new FormData(event.target));
  event.target.reset();
};
addEventListener("hashchange", show);
show();
