// Every change to a picture's record, with undo and redo.

import { ask } from "../api.js";
import { go } from "./browse.js";
import { attempt, notify } from "./notices.js";
import { currentItem, currentLook, only, recordOf, selected, set, spelled, state } from "./store.js";
import { store } from "./sync.js";

const OWN = ["crop", "degrees", "start", "end"]; // these belong to one picture, and are not copied
const MOST_UNDONE = 200;

export const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Only the parts that differ are stored, so what another window did to the others stays.
function changesBetween(before, after) {
  const changes = {};
  for (const [key, { look, keeper }] of Object.entries(after)) {
    const old = before[key];
    const names = Object.keys({ ...old.look, ...look });
    const touched = names.filter((name) => JSON.stringify(old.look[name]) !== JSON.stringify(look[name]));
    changes[key] = { look: Object.fromEntries(touched.map((name) => [name, look[name] ?? null])) };
    if (keeper !== old.keeper) changes[key].keeper = Boolean(keeper);
  }
  return changes;
}

// `update` gives each item's new record. Changes with the same `gesture` are undone together.
function change(items, update, gesture) {
  const [before, after] = [{}, {}];
  for (const item of items) {
    const old = recordOf(item);
    const record = { ...old, ...update(old) };
    if (record.keeper === old.keeper && spelled(record.look) === spelled(old.look)) continue;
    [before[item.key], after[item.key]] = [old, record];
  }
  if (!Object.keys(after).length) return;
  const undo = state.history.undo.slice(-MOST_UNDONE);
  const last = gesture && undo.at(-1)?.gesture === gesture && undo.at(-1).id === state.current && undo.pop();
  undo.push({ before: { ...before, ...last?.before }, after: { ...last?.after, ...after }, gesture, id: state.current });
  set({ history: { undo, redo: [] } });
  store(changesBetween(before, after));
}

// A part that is undefined goes back to its default.
const merged = (look, parts) => only({ ...look, ...parts }, (name) => !(name in parts) || parts[name] !== undefined);

export function adjust(parts, { gesture, items = [currentItem()] } = {}) {
  change(items.filter(Boolean), ({ look }) => ({ look: merged(look, parts) }), gesture);
}

function travel(from, to, [start, end]) {
  const step = state.history[from].at(-1);
  if (!step) return;
  set({ history: { [from]: state.history[from].slice(0, -1), [to]: [...state.history[to], step] } });
  store(changesBetween(step[start], step[end]));
  if (!(currentItem()?.key in step.after)) go(state.items.find((item) => item.key in step.after));
}
export const undo = () => travel("undo", "redo", ["after", "before"]);
export const redo = () => travel("redo", "undo", ["before", "after"]);

export const reset = () => change(selected(), () => ({ look: {} }));

export function toggleKeeper() {
  const keeper = !recordOf(currentItem()).keeper;
  change(selected(), () => ({ keeper }));
}

export function copy() {
  set({ copied: only(currentLook(), (name) => !OWN.includes(name)) });
  notify({ id: "copy", text: "Edit copied. Select pictures, and paste." });
}

export function paste() {
  if (!state.copied) return;
  const items = selected();
  change(items, ({ look }) => ({ look: { ...state.copied, ...only(look, (name) => OWN.includes(name)) } }));
  notify({ id: "copy", text: `Edit given to ${counted(items.length, "picture")}.` });
}

export const askAbout = (item, what, more) =>
  ask(`/api/items/${item.id}/${what}`, { look: recordOf(item).look, time: state.time, ...more });

export function adopt({ correction, name }, parts, items) {
  set({ corrections: { ...state.corrections, [correction]: name } });
  adjust({ correction, ...parts }, { items });
}

export function useForAll() {
  const item = currentItem();
  attempt("Locking…", item, async () => {
    const { correction } = recordOf(item).look;
    const found = correction ? { correction, name: state.corrections[correction] } : await askAbout(item, "lock");
    adopt(found, {}, state.items);
    return "Every picture now starts from this correction. Undo takes that back.";
  });
}

export function automaticForAll() {
  const { correction } = currentLook();
  const items = state.items.filter((item) => recordOf(item).look.correction === correction);
  adjust({ correction: undefined }, { items });
}
