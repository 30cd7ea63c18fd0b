// The page's one state. Modules change it with `set`, and redraw in `watch`.

export const state = {
  // From the server
  loaded: false,
  online: true,
  searching: false, // not every picture's record has been found yet
  items: [],
  records: {}, // by key: { look, keeper }, where a keeper of null is in doubt
  exported: {}, // by key: the look that was exported
  corrections: {}, // names, by id
  saved: false, // the studio was started with --correction
  sliders: {},
  suffixes: [],
  export: null,
  downloads: 0,
  // Where the user is
  current: null, // an item's id
  selection: new Set(),
  filter: "all",
  options: { size: "", format: "", remove_location: false },
  // How the picture is shown
  tool: null, // "grey", "crop", "chart" or "explain"
  zoomed: false,
  clipping: false,
  onlyBefore: false,
  dragging: false, // so a smaller preview will do
  time: 0,
  playing: false,
  room: [800, 600], // for the picture, in device pixels
  region: null, // in sight at 100%
  frame: null, // where the picture lies on the stage, in CSS pixels
  // What is on screen
  shown: null, // { id, before, after, size, duration, leftAlone, histograms }
  detail: null, // { region, before, after }
  problem: null,
  busy: false,
  // Work in hand
  copied: null,
  history: { undo: [], redo: [] },
  unsaved: 0,
  uploading: null,
  notices: [],
};

const watchers = [];
let scheduled = false;

export function set(changes) {
  Object.assign(state, changes);
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    for (const watcher of watchers) {
      const now = watcher.names.map((name) => state[name]);
      if (watcher.seen?.every((value, index) => value === now[index])) continue;
      watcher.seen = now;
      watcher.run();
    }
  });
}

// Calls `run` whenever one of these fields has been replaced.
export const watch = (names, run) => watchers.push({ names: names.split(" "), run });

const UNTOUCHED = { look: {}, keeper: false };
export const recordOf = (item) => state.records[item?.key] ?? UNTOUCHED;
const indexes = new WeakMap(); // of each list of items, by id
export function currentItem() {
  if (!indexes.has(state.items)) indexes.set(state.items, new Map(state.items.map((item) => [item.id, item])));
  return indexes.get(state.items).get(state.current);
}
export const currentLook = () => recordOf(currentItem()).look;
export const isEdited = (item) => Object.keys(recordOf(item).look).length > 0;
export const spelled = (look) => JSON.stringify(Object.entries(look).sort());

export function exportMark(item) {
  const exported = state.exported[item.key];
  return exported && (spelled(exported) === spelled(recordOf(item).look) ? "exported" : "out of date");
}

export const FILTERS = {
  all: () => true,
  keepers: (item) => recordOf(item).keeper,
  edited: isEdited,
  unexported: (item) => exportMark(item) !== "exported",
};

// The current picture stays in the list until it is left, so nothing vanishes under the hand.
export const listed = () =>
  state.items.filter((item) => FILTERS[state.filter](item) || item.id === state.current);

export const selected = () =>
  state.items.filter(({ id }) => state.selection.has(id) || id === state.current);

export const only = (look, wanted) => Object.fromEntries(Object.entries(look).filter(([name]) => wanted(name)));

// In a change, a part of the look that is null goes back to its default.
export function withChanges(records, changes) {
  const result = { ...records };
  for (const [key, change] of Object.entries(changes)) {
    const old = records[key] ?? UNTOUCHED;
    const look = { ...old.look, ...change.look };
    result[key] = { ...old, ...change, look: only(look, (name) => look[name] !== null) };
  }
  return result;
}
