// The worker's API. Ids travel in queries and bodies: browsers rewrite `.` and `..` in a path.

import { useEffect, useState } from "../html.js";
import { kept, store } from "./store.js";

const PATIENCE_MS = 8000;
export const POLL_MS = 2000;

export const token = kept("token", null);
/** How many changes this tab has made. Each has every view ask again. */
export const changes = store(0);
export const changed = () => changes.set(changes.get() + 1);

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Failure extends Error {
  /** `status` is 0 where no answer came, and the request may still have taken effect. */
  constructor(message, status) {
    super(message);
    this.status = status;
    this.passing = status === 0 || status > 500;
  }
}

export const given = (query) =>
  new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));

/** `patient` is for scans of every player, which have no time limit. */
export async function ask(path, options = {}) {
  const { query = {}, body, method, signal, patient, as = "json", key = token.get() } = options;
  const signals = [signal, !patient && AbortSignal.timeout(PATIENCE_MS)].filter(Boolean);
  let response, answer;
  try {
    response = await fetch(`v1/${path}?${given(query)}`, {
      method: method ?? (body ? "POST" : "GET"),
      headers: key ? { Authorization: `Bearer ${key}` } : {},
      body: typeof body === "object" ? JSON.stringify(body) : body,
      signal: AbortSignal.any(signals),
    });
    answer = await (response.ok ? response[as]() : response.json().catch(() => ({})));
  } catch {
    throw new Failure("The worker does not answer.", 0);
  }
  if (response.ok) return answer;
  throw new Failure(answer.error ?? `The reply was ${response.status}.`, response.status);
}

/** Calls `read` at once, again after a passing failure, and with `every` for ever. */
export function useReading(read, inputs, { every } = {}) {
  const subject = JSON.stringify(inputs);
  const [state, setState] = useState({});
  const occasion = [subject, token.use(), changes.use()];
  useEffect(() => {
    const leaving = new AbortController();
    const { signal } = leaving;
    (async () => {
      for (let again = true; again && !signal.aborted; await sleep(every ?? POLL_MS)) {
        const outcome = await read(signal).then(
          (data) => ({ data, error: null }),
          (error) => ({ error }),
        );
        if (signal.aborted) return;
        setState((last) => ({ ...(last.subject === subject && last), ...outcome, subject }));
        again = outcome.error ? outcome.error.passing : Boolean(every);
      }
    })();
    return () => leaving.abort();
  }, occasion);
  return state.subject === subject ? state : {};
}

export const useAnswer = (path, query = {}, { every, patient } = {}) =>
  useReading((signal) => ask(path, { query, signal, patient }), [path, query], { every });

/** Saves a file only once all of it has arrived. */
export async function download(path, query, name) {
  const file = await ask(path, { query, patient: true, as: "blob" });
  const link = document.createElement("a");
  Object.assign(link, { href: URL.createObjectURL(file), download: name }).click();
  URL.revokeObjectURL(link.href);
}
