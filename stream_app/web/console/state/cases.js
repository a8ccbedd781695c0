// Lists of cases, which follow the workers and never move under a reader.

import { useEffect, useState } from "../html.js";
import { ask, POLL_MS, token, useReading } from "./api.js";
import { drafts, latest, nameOf, unsent } from "./decisions.js";

const PAGE = 50;
const LARGEST_PAGE = 200;
// By query, so that coming back to a list finds it as it was left.
const lists = new Map();
token.follow(() => lists.clear());

async function read(query, wanted, signal) {
  const cases = [];
  let before = null;
  do {
    const limit = Math.min(LARGEST_PAGE, wanted - cases.length);
    const page = await ask("verdicts", { query: { ...query, before, limit }, signal });
    cases.push(...page.cases);
    before = page.next;
  } while (before && cases.length < wanted);
  return { cases, more: Boolean(before) };
}

/** The workers list the cases of one batch in no particular order. */
const inOrder = (cases) =>
  [...Map.groupBy(cases, (one) => one.cursor.split("-")[0]).values()].flatMap((batch) =>
    batch.sort((a, b) => b.verdict?.sent_at - a.verdict?.sent_at),
  );

/** While `isHeld()`, cases change in place, and none comes or goes until the reader acts. */
export function useCases(query, isHeld = () => false) {
  const subject = JSON.stringify(query);
  if (!lists.has(subject)) lists.set(subject, { wanted: PAGE, shown: [], latest: latest.get() });
  const list = lists.get(subject);
  const [, draw] = useState();
  const reading = (signal) => read(query, list.wanted, signal);
  const { data, error } = useReading(reading, [subject, list.wanted], { every: POLL_MS });

  function show(release) {
    const current = new Map(inOrder(data.cases).map((one) => [nameOf(one), one]));
    const inUse = (name) => name in drafts.get() || unsent.get().some((each) => each.name === name);
    const shown = release ? [...current.values()] : [];
    list.shown.forEach((one, place) => {
      const name = nameOf(one);
      if (!release) shown.push(current.get(name) ?? { ...one, gone: true });
      else if (!current.has(name) && inUse(name)) shown.splice(place, 0, { ...one, gone: true });
    });
    const names = new Set(shown.map(nameOf));
    const waiting = data.cases.filter((one) => !names.has(nameOf(one)));
    Object.assign(list, { shown, waiting, more: data.more, loaded: true, grown: false });
    draw({});
  }

  useEffect(() => {
    if (!data) return;
    const decided = list.latest !== latest.get();
    list.latest = latest.get();
    show(decided || list.grown || !list.shown.length || !isHeld());
  }, [data]);

  return {
    ...list,
    error,
    release: () => data && show(true),
    grow() {
      Object.assign(list, { wanted: list.wanted + PAGE, grown: true });
      draw({});
    },
  };
}
