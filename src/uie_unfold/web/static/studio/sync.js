// Keeps the page and the server agreed, through reloads, restarts and other tabs.

import { ask, Stopped, sleep } from "../api.js";
import { notify } from "./notices.js";
import { set, state, watch } from "./store.js";

const UNSAVED = "uie-unfold unsaved";
let pending = JSON.parse(localStorage.getItem(UNSAVED) ?? "{}"); // records, by key
let revision = null;
let edits = 0; // made on this page
let saving = Promise.resolve();
let wake = () => {};

function hold(records) {
  pending = records;
  localStorage.setItem(UNSAVED, JSON.stringify(pending));
  set({ unsaved: Object.keys(pending).length });
}

async function send() {
  const sent = pending;
  if (!Object.keys(sent).length) return;
  const answer = await ask("/api/records", sent, "PUT");
  if (answer.before === revision) revision = answer.revision;
  hold(Object.fromEntries(Object.entries(pending).filter(([key, record]) => record !== sent[key])));
}

// Resolves once every edit is on disk.
export const flush = () => (saving = saving.then(send, send));

export function store(records) {
  edits++;
  set({ records: { ...state.records, ...records } });
  hold({ ...pending, ...records });
  if (!state.dragging) flush().catch(() => wake());
}

export async function reload(scan = false) {
  const known = edits;
  const unsaved = pending;
  const { place, revision: newest, ...library } = await ask(`/api/library?scan=${scan}`);
  revision = known === edits ? newest : null;
  library.records = { ...library.records, ...(known === edits ? unsaved : state.records) };
  const { current, filter, options } = state.loaded ? state : { ...state, ...place };
  const ids = library.items.map((item) => item.id);
  const near = Math.min(state.items.findIndex((item) => item.id === current), ids.length - 1);
  set({ ...library, filter, options, current: ids.includes(current) ? current : (ids[Math.max(near, 0)] ?? null) });
  set({ loaded: true });
}

async function check() {
  await flush().catch((error) => {
    if (error instanceof Stopped) throw error;
    notify({ id: "unsaved", text: `Your latest edits are not saved: ${error.message}`, fault: true });
  });
  if (!state.loaded || !state.online) await reload(true);
  const status = await ask("/api/status");
  if (status.revision !== revision) await reload();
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

let placing = Promise.resolve();
watch("current filter options online", () => {
  if (!state.loaded) return;
  placing = placing.then(() => {
    const { current, filter, options } = state;
    return ask("/api/place", { current, filter, options }, "PUT").catch(() => wake());
  });
});
