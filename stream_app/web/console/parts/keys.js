// Keyboard shortcuts. Most press the element that has their `data-key`.

import { html } from "../html.js";
import { cards } from "../state/place.js";
import { Dialog, open } from "./layout.js";

const KEYS = [
  ["j, k", "Go to the next case, or the one before"],
  ["t", "Judge it toxic"],
  ["n", "Judge it not toxic"],
  ["e", "Write its note. Escape goes back to the case."],
  ["p", "Open its player's page"],
  ["u", "Open the case that you have just decided"],
  ["r", "Show the cases that have arrived"],
  ["o", "Go to a decision that was not saved"],
  ["/", "Find a player"],
];

export const Shortcuts = () => html`
  <${Dialog} title="Shortcuts" verb="Close">
    <dl>${KEYS.map(([key, deed]) => html`<dt><kbd>${key}</kbd></dt><dd>${deed}</dd>`)}</dl>
  <//>
`;

function press(event) {
  const { key, target } = event;
  const card = target.closest(".case");
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("dialog")) return;
  if (target.matches("input, select, textarea")) {
    if (key === "Escape") card?.focus();
    return;
  }
  if (key === "j" || key === "k") {
    const next = cards()[card ? cards().indexOf(card) + (key === "j" ? 1 : -1) : 0];
    next?.focus();
    next?.scrollIntoView({ block: "nearest" });
  } else if (key === "?") {
    open(Shortcuts);
  } else if (key === "p") {
    card?.querySelector(".judged .player").click();
  } else if (!event.repeat && key.length === 1) {
    const scope = "tne".includes(key) ? card : document;
    const element = scope?.querySelector(`[data-key="${CSS.escape(key)}"]`);
    if (!element) return;
    if (element.matches("input") || key === "o") element.focus();
    else element.click();
    event.preventDefault();
  }
}

export const followKeys = () => addEventListener("keydown", press);
