// Which picture is current, and which are selected.

import { clamp } from "../api.js";
import { currentLook, FILTERS, listed, set, state, watch } from "./store.js";

let anchor = null;

// `extend` selects all up to the item, and `toggle` adds or removes that one.
export function go(item, { extend = false, toggle = false } = {}) {
  if (!item) return;
  const ids = listed().map(({ id }) => id);
  let selection = new Set();
  let current = item.id;
  if (extend) {
    const [first, last] = [anchor ?? state.current, item.id].map((id) => ids.indexOf(id)).sort((a, b) => a - b);
    selection = new Set(ids.slice(Math.max(first, 0), last + 1));
  } else if (toggle) {
    selection = new Set([...state.selection, state.current]);
    if (selection.delete(item.id)) current = selection.has(state.current) ? state.current : ([...selection][0] ?? item.id);
  }
  anchor = extend ? (anchor ?? state.current) : null;
  set({ selection, current });
}

export function step(by, how) {
  const items = listed();
  go(items[clamp(items.findIndex(({ id }) => id === state.current) + by, 0, items.length - 1)], how);
}

export const selectAll = () => set({ selection: new Set(listed().map(({ id }) => id)) });

export function filterBy(filter) {
  const matching = state.items.filter(FILTERS[filter]);
  set({ filter, selection: new Set() });
  if (!matching.some(({ id }) => id === state.current)) go(matching[0]);
}

watch("current", () => {
  const time = currentLook().start ?? 0;
  set({ time, playing: false, problem: null, tool: state.tool === "explain" ? "explain" : null });
});
