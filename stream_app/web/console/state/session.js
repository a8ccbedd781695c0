// Who is working, and what the workers last said of themselves.

import { ask, changes, POLL_MS, sleep, token } from "./api.js";
import { kept, store } from "./store.js";

/** The token's name and rights: null until known, and false while a token is needed. */
export const caller = store(null);
/** For a token that is nobody's own. Each tab keeps its own, so the name shown is the one sent. */
export const typedName = kept("name", localStorage.getItem("name"));
typedName.follow((name) => (name ? localStorage.setItem("name", name) : localStorage.removeItem("name")));
/** The latest overview, when it came, and why a later one did not. */
export const pulse = store({ overview: null, at: Date.now(), problem: null });
/** The dialog that is open: a component, and its properties. */
export const dialog = store(null);

export const moderator = () => caller.get()?.name ?? typedName.get();
export const may = (right) => Boolean(caller.get()?.rights?.includes(right));

/** A token replaces the one in use only once a worker has accepted it. */
export async function signIn(key) {
  const known = await ask("me", { key });
  token.set(key);
  caller.set(known);
}

export function signOut() {
  token.set(null);
  typedName.set(null);
  caller.set(false);
}

async function beat() {
  const key = token.get();
  try {
    if (!caller.get()) caller.set(await ask("me"));
    pulse.set({ overview: await ask("overview"), at: Date.now(), problem: null });
  } catch (error) {
    if (error.status === 401 && key === token.get()) caller.set(false);
    else pulse.set({ ...pulse.get(), problem: error.message });
  }
}

export async function keepInTouch() {
  changes.follow(beat);
  caller.follow((known) => known && beat());
  for (; ; await sleep(POLL_MS)) if (caller.get() !== false) await beat();
}

const counts = () => pulse.get().overview?.counts ?? [];

/** How many cases there are with these fields. Without a category, each counts once. */
export const casesOf = ({ game, category, ...fields }) =>
  counts()
    .filter((count) => count.category === (category || null) && (!game || count.game === game))
    .filter((count) => Object.entries(fields).every(([name, value]) => !value || count[name] === value))
    .reduce((sum, count) => sum + count.cases, 0);

export const seen = (field) => [...new Set(counts().map((count) => count[field]))].filter(Boolean).sort();
