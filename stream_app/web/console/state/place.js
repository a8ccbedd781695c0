// The view that the address names, and the reader's place in it.

import { given } from "./api.js";
import { store } from "./store.js";

export const address = (view, query = {}) => `#${view}?${given(query)}`.replace(/\?$/, "");

function parse() {
  const [, view, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  return { view: view || "live", query: Object.fromEntries(new URLSearchParams(query)), hash: location.hash };
}

export const place = store(parse());
/** The address at which each view was left. */
export const lastAddresses = new Map();
const scrolls = new Map();
// The case that had the focus at each address, and those after it.
const focused = new Map();

export function go(view, query, { replace } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address(view, query));
  place.set(parse());
}

export const cards = () => [...document.querySelectorAll("main .case")];

/** When the element with the focus goes, the focus moves to its case, the next one, or the title. */
function keepFocus() {
  if (document.activeElement !== document.body) return;
  const names = focused.get(location.hash) ?? [];
  const card = names.map((name) => cards().find((each) => each.dataset.name === name)).find(Boolean);
  (card ?? document.querySelector("h1"))?.focus({ preventScroll: true });
}

export function restorePlace() {
  scrollTo(0, scrolls.get(location.hash) ?? 0);
  if (!document.activeElement.closest("main, dialog")) document.activeElement.blur();
  keepFocus();
}

export function followPlace() {
  history.scrollRestoration = "manual";
  addEventListener("hashchange", () => place.set(parse()));
  addEventListener("scroll", () => location.hash === place.get().hash && scrolls.set(location.hash, scrollY));
  place.follow(({ view, hash }) => lastAddresses.set(view, hash));
  addEventListener("focusin", ({ target }) => {
    const names = cards().map((card) => card.dataset.name);
    const at = names.indexOf(target.closest(".case")?.dataset.name);
    if (at >= 0) focused.set(location.hash, [...names.slice(at), ...names.slice(0, at).reverse()]);
    else if (target.matches("main :not(h1)")) focused.delete(location.hash);
  });
  new MutationObserver((all) => all.some((each) => each.removedNodes.length) && keepFocus()).observe(
    document.body,
    { childList: true, subtree: true },
  );
}
