// A flagged line in its context, with the moderator's two choices.

import { get, post } from "./api.js";
import { empty, foreign, h, playerLink, time } from "./dom.js";
import { action, moderator } from "./shell.js";
import { chips, grounds, marked } from "./verdict.js";

const SHOWN_CONTEXT = 3;
const PAGE = 50;
const STATES = { pending: "Needs review", confirmed: "Confirmed", overturned: "Overturned" };

function chatLine(selector, line, text) {
  const channel = line.channel && line.channel !== "all" && h("small", {}, foreign(line.channel));
  return h(selector, {}, h(".sender", {}, playerLink(line.player_id), channel), h("p", {}, text));
}

function conversation(verdict) {
  const { evidence } = verdict;
  const lines = evidence.context.map((line) =>
    chatLine(line.player_id === verdict.player_id ? ".line.own" : ".line", line, foreign(line.text)),
  );
  const older = lines.splice(0, lines.length - SHOWN_CONTEXT);
  const summary = h("summary", {}, `${older.length} earlier line${older.length > 1 ? "s" : ""}`);
  return [
    older.length > 0 && h("details", {}, summary, older),
    ...lines,
    chatLine(".line.judged", verdict, marked(evidence.text, verdict.masks)),
  ];
}

function decision({ moderator: name, toxic, note, corrected_at }) {
  return h(
    "p.decision",
    {},
    foreign(name),
    ` judged it ${toxic ? "toxic" : "not toxic"}, `,
    time(corrected_at),
    note ? [": ", foreign(note)] : null,
  );
}

function flagged(verdict) {
  return { chips: chips(verdict), lines: conversation(verdict), time: time(verdict.sent_at) };
}

/** Of a line that was never flagged, only the correction is stored. */
function unflagged(correction) {
  const id = h("i", {}, "No text is stored for message ", foreign(correction.message_id));
  const chip = h("span.chip.plain", {}, "never flagged");
  return { chips: chip, lines: chatLine(".line.judged", correction, id) };
}

export function card({ verdict, correction, state }) {
  const { message_id, match_id, player_id, game } = verdict ?? correction;
  const wasToxic = verdict?.toxic ?? false;
  const parts = verdict ? flagged(verdict) : unflagged(correction);
  const note = h("input", { ariaLabel: "Note", placeholder: "Note", maxLength: 2000 });

  // A line sent to review may not be toxic, so each button says what it means.
  function choice(verb, outcome, toxic) {
    const onclick = action(async () => {
      const name = await moderator();
      if (!name) return;
      const ids = { message_id, match_id, player_id, game };
      const body = { ...ids, toxic, moderator: name, note: note.value || null };
      const made = await post("v1/corrections", body);
      const decided = card({ verdict, correction: made, state: outcome });
      element.replaceWith(decided);
      decided.dispatchEvent(new Event("decided", { bubbles: true }));
    });
    const label = `${verb}: ${toxic ? "toxic" : "not toxic"}`;
    return h(`button.${outcome}`, { onclick, disabled: state === outcome }, label);
  }

  const match = [game, match_id].filter(Boolean).join(" / ");
  const element = h(
    `article.case.${state}`,
    {},
    h(
      "header",
      {},
      parts.chips,
      STATES[state] && h(`span.chip.${state}`, {}, STATES[state]),
      h("span.origin", {}, foreign(match)),
      parts.time,
    ),
    h(".conversation", {}, parts.lines),
    correction && decision(correction),
    h(
      "footer",
      {},
      verdict ? grounds(verdict) : h("span.grounds"),
      note,
      choice("Confirm", "confirmed", wasToxic),
      choice("Overturn", "overturned", !wasToxic),
    ),
  );
  return element;
}

/** The API lists lines that were judged in one batch in no particular order. */
export const newestFirst = (cases) =>
  [...Map.groupBy(cases, (one) => one.verdict?.judged_at ?? one).values()].flatMap((batch) =>
    batch.sort((a, b) => b.verdict.sent_at - a.verdict.sent_at),
  );

/** The cases of a query that pass `keep`, a page at a time. */
export async function caseList(query, signal, whenEmpty, keep = () => true) {
  const list = h(".cases");
  const more = h("button.more", { onclick: action(load) }, "Show older");
  let before = null;

  async function load() {
    const wanted = list.childElementCount + PAGE;
    do {
      const page = await get("v1/verdicts", { ...query, before, limit: PAGE }, signal);
      list.append(...newestFirst(page.cases).filter(keep).map(card));
      before = page.next;
    } while (before && list.childElementCount < wanted);
    more.hidden = !before;
  }

  await load();
  return list.childElementCount ? h("", {}, list, more) : empty(whenEmpty);
}
