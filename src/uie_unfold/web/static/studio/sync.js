// Keeps the page and the server agreed, through reloads, restarts and other tabs.

import { ask, Stopped, sleep } from "../api.js";
import { notify, withdraw } from "./notices.js";
import { currentItem, recordOf, set, state, watch, withChanges } from "./store.js";
import * as unsaved from "./unsaved.js";

const WHILE_EXPORTING = 3000; // milliseconds between reloads, since each output is a change

let revision = null;
let loadedAt = 0;
let queue = Promise.resolve();
let wake = () => {};
let doubt = null; // the last notice about keeper marks, which is not given twice

// An answer that is older than a change must not arrive after that change has been saved.
const inTurn = (work) => (queue = queue.then(work, work));

function show(records, changes) {
  set({ records: withChanges(records, changes), unsaved: Object.keys(changes).length });
}

async function send() {
  await unsaved.send(async (changes) => {
    const { refused } = await ask("/api/records", changes, "PUT");
    for (const why of Object.values(refused)) notify({ text: `A picture ${why}`, fault: true });
  });
  set({ unsaved: Object.keys(unsaved.all()).length });
  withdraw("unsaved");
}

// Resolves once every edit is on disk.
const flush = () => inTurn(send);

// `changes` holds, by key, the parts of the look that were touched and perhaps `keeper`.
export function store(changes) {
  unsaved.add(changes);
  show(state.records, unsaved.all());
  if (!state.dragging) flush().catch(() => wake());
}

async function load(scan) {
  const { place, revision: newest, records, ...library } = await ask(`/api/library?scan=${scan}`);
  [revision, loadedAt] = [newest, performance.now()];
  const { current, filter, options } = state.loaded ? state : { ...state, ...place };
  const ids = library.items.map((item) => item.id);
  const near = Math.min(state.items.findIndex((item) => item.id === current), ids.length - 1);
  show(records, unsaved.all());
  set({ ...library, filter, options, current: ids.includes(current) ? current : (ids[Math.max(near, 0)] ?? null) });
  set({ loaded: true });
}

export const reload = (scan = false) => inTurn(() => load(scan));

// Resolves once the page shows what is stored, with whatever could not be saved on top.
export async function check() {
  await flush().catch((error) => {
    show(state.records, unsaved.all()); // with those of other tabs
    if (error instanceof Stopped) throw error;
    const text = `Your latest edits are not saved: ${error.message} This browser holds them, and exports have them.`;
    notify({ id: "unsaved", text, fault: true });
  });
  if (!state.loaded || !state.online) await reload(true);
  const status = await ask("/api/status");
  const busy = state.dragging || (status.export?.running && performance.now() < loadedAt + WHILE_EXPORTING);
  if (status.revision === revision) set({ searching: status.searching });
  else if (!busy) await reload();
  const same = JSON.stringify(status.export) === JSON.stringify(state.export);
  set({ online: true, export: same ? state.export : status.export, downloads: status.downloads });
}

export const checkNow = () => wake();

export async function keepInStep() {
  for (;;) {
    const woken = new Promise((resolve) => (wake = resolve));
    await check().catch((error) => {
      if (error instanceof Stopped) set({ online: false, playing: false });
      else notify({ id: "sync", text: error.message, fault: true });
    });
    await Promise.race([woken, sleep(state.export?.running ? 250 : 1000)]);
  }
}

watch("dragging", () => state.dragging || flush().catch(() => wake()));

watch("searching", () => {
  if (state.searching) notify({ id: "searching", text: "Matching the files with their edits…", working: true });
  else withdraw("searching");
});

watch("items records", () => {
  const names = state.items.filter((item) => recordOf(item).keeper === null).map(({ name }) => name);
  const text = `An earlier version could not tell these from a retouched copy, so mark the keeper again: ${names.join(", ")}.`;
  if (!names.length) withdraw("doubt");
  else if (text !== doubt) notify({ id: "doubt", text, fault: true });
  doubt = text;
});

let placing = Promise.resolve();
watch("current filter options online", () => {
  if (!state.loaded) return;
  placing = placing.then(() => {
    const { filter, options } = state;
    return ask("/api/place", { name: currentItem()?.name ?? null, filter, options }, "PUT").catch(() => wake());
  });
});
