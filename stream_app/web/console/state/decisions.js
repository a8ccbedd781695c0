// Decisions on their way. One leaves this list when a worker has stored it, or by its moderator's
// own choice. The workers take a repeat for the same decision, so sending again is always safe.

import { ask, changed, sleep } from "./api.js";
import { moderator } from "./session.js";
import { kept, store } from "./store.js";

/** Oldest first. One with a `refusal` waits for its moderator. */
export const unsent = kept("decisions", []);
/** Notes that are being written, by case. */
export const drafts = kept("drafts", {});
/** This tab's stored decisions, by case. */
export const stored = store({});
/** The one of them that was stored last. */
export const latest = store(null);

export function idsOf({ verdict, correction }) {
  const { game, match_id, player_id, message_id } = verdict ?? correction;
  return { game, match_id, player_id, message_id };
}

export const nameOf = (one) => JSON.stringify(Object.values(idsOf(one)));

export function draft(name, note) {
  const { [name]: _, ...others } = drafts.get();
  drafts.set(note == null ? others : { ...others, [name]: note });
}

/** What a moderator had in view, so that a worker can refuse a decision on anything else. */
export const inView = (verdict, correction) => ({
  judged_at: verdict?.judged_at,
  replaces: correction?.corrected_at ?? null,
});

export function decide(ids, text, toxic, note, seen) {
  const name = nameOf({ correction: ids });
  const body = { ...ids, toxic, note: note || null, moderator: moderator(), ...seen };
  const others = unsent.get().filter((each) => each.name !== name || !each.refusal);
  unsent.set([...others, { id: Math.random(), name, text: text.slice(0, 200), body }]);
  draft(name, null);
}

export const giveUp = ({ name }) => unsent.set(unsent.get().filter((each) => each.name !== name));

const amend = (id, fields) =>
  unsent.set(unsent.get().map((each) => (each.id === id ? { ...each, ...fields } : each)));

export const retry = ({ id, body }, fields) => amend(id, { body: { ...body, ...fields }, refusal: null });

const sending = new Set();

async function send({ id, name, body }) {
  sending.add(name);
  try {
    const correction = await ask("corrections", { body });
    stored.set({ ...stored.get(), [name]: correction });
    // A later decision on the same case was made with this one in view.
    const follows = (each) => ({ ...each, body: { ...each.body, replaces: correction.corrected_at } });
    const rest = unsent.get().filter((each) => each.id !== id);
    unsent.set(rest.map((each) => (each.name === name ? follows(each) : each)));
    latest.set(correction);
    changed();
  } catch (error) {
    if (error.passing) {
      amend(id, { delay: error.message });
      await sleep(1000);
    } else {
      amend(id, { refusal: { status: error.status, message: error.message } });
    }
  }
  sending.delete(name);
  sendAll();
}

/** Each case's in order, and one at a time. */
function sendAll() {
  for (const [name, [first]] of Map.groupBy(unsent.get(), (each) => each.name)) {
    if (!first.refusal && !sending.has(name)) send(first);
  }
}

export function keepSending() {
  unsent.follow(sendAll);
  sendAll();
  addEventListener("beforeunload", (event) => unsent.get().length && event.preventDefault());
}
