// The review queue, and the decisions already made.

import { caseList } from "./cases.js";
import { address, h, heading } from "./dom.js";

const TABS = {
  pending: "Needs review",
  unreviewed: "Other toxic lines",
  confirmed: "Confirmed",
  overturned: "Overturned",
};

export async function review(page, { state = "pending" }, signal) {
  const tabs = Object.entries(TABS).map(([name, label]) =>
    h("a", { href: address("review", { state: name }), ariaCurrent: name === state }, label),
  );
  const whenEmpty = state === "pending" ? "Nothing is waiting for review." : "There are none.";
  page.replaceChildren(
    heading(
      "Review queue",
      "A decision changes the player's propensity at once, and can be changed again.",
      h(".tabs", {}, tabs),
    ),
    await caseList({ state }, signal, whenEmpty),
  );
}
