// State that outlives a view. Components that read it are drawn again when it changes.

import { useLayoutEffect, useState } from "../html.js";

export function store(value) {
  const listeners = new Set();
  return {
    get: () => value,
    set(next) {
      value = next;
      for (const listener of [...listeners]) listener(next);
    },
    follow: (listener) => listeners.add(listener),
    use() {
      const [, draw] = useState(value);
      useLayoutEffect(() => {
        listeners.add(draw);
        draw(value);
        return () => listeners.delete(draw);
      }, [listeners]);
      return value;
    },
  };
}

/** One that also outlives a reload of its tab. */
export function kept(key, initial) {
  const state = store(JSON.parse(sessionStorage.getItem(key)) ?? initial);
  state.follow((value) => sessionStorage.setItem(key, JSON.stringify(value)));
  return state;
}
