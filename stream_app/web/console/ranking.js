// A week's ranking of players, with its histogram and categories.

import { download, get } from "./api.js";
import { bar, categoryBars, columns, tiles } from "./charts.js";
import { address, categoryName, count, empty, h, heading, panel } from "./dom.js";
import { percent, playerLink, weekName } from "./dom.js";
import { action } from "./shell.js";
import { categoryChip } from "./verdict.js";

const WEEKS = [0, 1, 2, 3, 4];
const MINIMUMS = [1, 5, 20, 100];

function table(players, weeks_ago) {
  const largest = Math.max(...players.map((player) => player.lower_bound));
  const titles = ["#", "Player", "Lower bound", "Propensity", "Toxic / all", "Offences"];
  const rows = players.map((player, index) => {
    const offences = Object.entries(player.categories).sort((a, b) => b[1] - a[1]);
    const link = playerLink(player.player_id);
    link.href = address("player", { id: player.player_id, weeks_ago });
    return [
      index + 1,
      link,
      h(".meter", {}, h("b", {}, percent(player.lower_bound)), bar(player.lower_bound, largest)),
      percent(player.propensity),
      `${count(player.toxic_messages)} / ${count(player.messages)}`,
      h(".chips", {}, ...offences.map(([name, n]) => categoryChip(name, ` ${count(n)}`))),
    ];
  });
  const row = (tag, cells) => h("tr", {}, ...cells.map((cell) => h(tag, {}, cell)));
  const body = rows.map((cells) => row("td", cells));
  return h("table", {}, h("thead", {}, row("th", titles)), h("tbody", {}, body));
}

const histogram = (bins) =>
  columns(
    ".histogram",
    bins.map(({ low, high, players }, index) => ({
      value: players,
      label: index % 5 ? "" : `${Math.round(low * 100)}%`,
      title: `${percent(low)} to ${percent(high)}: ${count(players)}`,
    })),
  );

export async function ranking(page, query, signal) {
  const { weeks_ago = 0, min_messages = 20, category = "" } = query;
  const [{ players, until }, summary] = await Promise.all([
    get("v1/propensity", { weeks_ago, min_messages, category, limit: 50 }, signal),
    get("v1/propensity/summary", { weeks_ago, min_messages }, signal),
  ]);

  const changed = (change) => address("ranking", { ...query, ...change });
  function select(name, ariaLabel, chosen, values, label) {
    const option = (value) => h("option", { value, selected: value == chosen }, label(value));
    const onchange = (event) => (location.hash = changed({ [name]: event.target.value }));
    return h("select", { ariaLabel, onchange }, values.map(option));
  }
  function exporter(format, label) {
    const save = () => download("v1/propensity", { format, until }, `propensity.${format}`);
    return h("button", { onclick: action(save), title: "Export every player of the week" }, label);
  }

  const categories = [...new Set(["", category, ...Object.keys(summary.categories)])];
  const nobody = summary.messages
    ? empty(
        `Nobody here has ${min_messages} or more messages. `,
        h("a", { href: changed({ min_messages: 1, category: "" }) }, "Rank everyone"),
      )
    : empty("Nobody wrote in this week.");
  const share = summary.messages ? summary.toxic_messages / summary.messages : null;
  page.replaceChildren(
    heading(
      "Players",
      "Ranked by the lower bound of their toxic share, so that 1 of 1 is below 40 of 200.",
      select("weeks_ago", "Week", weeks_ago, WEEKS, weekName),
      select("category", "Category", category, categories, (c) => categoryName(c || "All offences")),
      select("min_messages", "Minimum", min_messages, MINIMUMS, (n) => `${n}+ messages`),
      exporter("csv", "CSV"),
      exporter("jsonl", "JSON Lines"),
    ),
    tiles(
      ["Players", count(summary.players), "wrote in this week"],
      ["Messages", count(summary.messages), "were assessed"],
      ["Toxic", count(summary.toxic_messages), `${percent(share)} of those`],
      ["Not assessed", count(summary.unassessed), "in languages the model never learned"],
    ),
    h(
      ".split",
      {},
      panel(
        category ? `Ranking by ${categoryName(category)} alone` : "Ranking",
        players.length ? table(players, weeks_ago) : nobody,
      ),
      h(
        "aside",
        {},
        panel("Players by propensity", histogram(summary.histogram)),
        panel("Toxic messages by category", categoryBars(summary.categories)),
      ),
    ),
  );
}
