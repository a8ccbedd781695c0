// One player's weekly trend, and the lines behind a week's score.

import { get } from "./api.js";
import { caseList } from "./cases.js";
import { categoryBars, columns, tiles } from "./charts.js";
import { address, count, foreign, h, heading, panel, percent, weekName } from "./dom.js";
import { report } from "./shell.js";

const HOUR_MS = 3_600_000;

/** The rule by which the worker counts: whole hours, and no trust in a clock a day ahead. */
function inWeek({ sent_at, judged_at }, until) {
  const counted = sent_at > judged_at + 24 * HOUR_MS ? judged_at : sent_at;
  const age = Math.floor(until / HOUR_MS) - Math.floor(counted / HOUR_MS);
  return age >= 0 && age < 7 * 24;
}

function overview(id, weeks, week) {
  const trend = weeks.map((one, index) => {
    const weeks_ago = weeks.length - 1 - index;
    return {
      value: one.propensity ?? 0,
      figure: percent(one.propensity),
      label: weekName(weeks_ago),
      title: `${count(one.toxic_messages)} of ${count(one.messages)}`,
      href: address("player", { id, weeks_ago }),
      ariaCurrent: one === week,
    };
  });
  return [
    tiles(
      ["Propensity", percent(week.propensity), "share of messages that were toxic"],
      ["Lower bound", percent(week.lower_bound), "Wilson, 95%"],
      ["Toxic messages", count(week.toxic_messages), `of ${count(week.messages)} assessed`],
      ["Not assessed", count(week.unassessed), "in languages the model never learned"],
    ),
    h(
      ".split",
      {},
      panel("Weekly trend", columns(".trend", trend)),
      panel("Toxic messages by category", categoryBars(week.categories)),
    ),
  ];
}

export async function player(page, { id = "", weeks_ago = 0 }, signal) {
  const figures = h("");

  async function drawFigures() {
    const { weeks } = await get("v1/propensity/trend", { player_id: id }, signal);
    const week = weeks.at(-1 - weeks_ago);
    figures.replaceChildren(...overview(id, weeks, week));
    return week;
  }

  const { until } = await drawFigures();
  // A line that was never flagged has no stored time, so every week lists it.
  const keep = ({ verdict }) => !verdict || inWeek(verdict, until);
  const cases = await caseList({ player_id: id }, signal, "Nothing was flagged.", keep);
  cases.addEventListener("decided", () => drawFigures().catch(report));
  page.replaceChildren(
    heading(foreign(id), weekName(weeks_ago)),
    figures,
    h("h2", {}, "The lines behind the score"),
    cases,
  );
}
