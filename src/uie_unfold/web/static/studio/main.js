// The commands, and the buttons and keys that give them.

import { $ } from "../api.js";
import { selectAll, step } from "./browse.js";
import { nudgeCrop } from "./crop.js";
import { adjust, automaticForAll, copy, paste, redo, reset, toggleKeeper, undo, useForAll } from "./edits.js";
import { openExport } from "./exports.js";
import "./filmstrip.js";
import "./measure.js";
import "./panel.js";
import { togglePlay, trim } from "./player.js";
import "./preview.js";
import { currentItem, set, state } from "./store.js";
import { keepInStep } from "./sync.js";
import { saveCorrection, saveLut } from "./takeaway.js";
import { removeAdded } from "./uploads.js";
import { moveWipe, pan, toggleZoom } from "./viewer.js";

function use(tool) {
  if (tool && (!state.shown || (tool === "crop" && currentItem().video))) return;
  set({ tool: state.tool === tool ? null : tool, playing: false, zoomed: state.zoomed && (tool ?? "grey") === "grey" });
}

// By the id of the button, with the keys. "Mod" is Ctrl or ⌘.
const COMMANDS = {
  undo: [undo, "Mod+Z"],
  redo: [redo, "Mod+Shift+Z", "Mod+Y"],
  keep: [toggleKeeper, "K"],
  zoom: [() => toggleZoom(), "Z"],
  clipping: [() => set({ clipping: !state.clipping }), "J"],
  explain: [() => use("explain"), "H"],
  grey: [() => use("grey"), "W"],
  crop: [() => use("crop"), "C"],
  chart: [() => use("chart"), "T"],
  done: [() => (state.tool ? use(null) : set({ zoomed: false, selection: new Set() })), "Escape"],
  reset: [reset, "R"],
  copy: [copy, "Mod+C"],
  paste: [paste, "Mod+V"],
  lock: [useForAll, "L"],
  automatic: [() => adjust({ correction: undefined })],
  "automatic-all": [automaticForAll],
  unbalance: [() => adjust({ grey: undefined })],
  lut: [saveLut],
  "save-correction": [saveCorrection],
  add: [() => $("files").click(), "O"],
  choose: [() => $("files").click()],
  remove: [removeAdded, "Delete", "Backspace"],
  export: [() => openExport(), "E"],
  "export-all": [() => openExport("all"), "Shift+E"],
  "select-all": [selectAll, "Mod+A"],
  first: [() => step(-Infinity), "Home"],
  last: [() => step(Infinity), "End"],
  play: [togglePlay, " "],
  "trim-start": [() => trim("start"), "["],
  "trim-end": [() => trim("end"), "]"],
  untrim: [() => adjust({ start: undefined, end: undefined })],
  help: [() => $("help-dialog").showModal(), "?"],
};
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const PAN = 120; // pixels

const byKey = new Map();
for (const [id, [run, ...keys]] of Object.entries(COMMANDS)) {
  if ($(id)) $(id).onclick = run;
  for (const key of keys) byKey.set(key, run);
}

// A control keeps the arrows and the space bar only if the user came to it by keyboard.
const byKeyboard = () => document.body.classList.contains("tabbed");
addEventListener("pointerdown", () => document.body.classList.remove("tabbed"), true);

function arrow(event, [across, down]) {
  if (byKeyboard() && event.target === $("wipe")) moveWipe(0.05 * across);
  else if (state.tool === "crop") nudgeCrop(0.01 * across, 0.01 * down);
  else if (state.zoomed && (event.shiftKey || down)) pan(PAN * across, PAN * down);
  else if (across) step(across, { extend: event.shiftKey });
}

function commandFor(event) {
  const { key, target } = event;
  const takers = key === " " ? "button, summary, select" : key.length > 1 && key !== "Escape" && "input, select";
  if (byKeyboard() && takers && target.matches(takers)) return null;
  if (ARROWS[key]) return event.altKey ? null : () => arrow(event, ARROWS[key]);
  const letter = /^[a-z]$/i.test(key);
  const held = letter ? [(event.ctrlKey || event.metaKey) && "Mod", event.altKey && "Alt", event.shiftKey && "Shift"] : [];
  const name = [...held.filter(Boolean), letter ? key.toUpperCase() : key].join("+");
  if (name === "B") return () => set({ onlyBefore: true });
  if (name === "Enter" && state.tool && !byKeyboard()) return () => use(null);
  if (name === "Mod+C" && String(getSelection())) return null;
  return byKey.has(name) && (event.repeat && !name.includes("Mod+") ? () => {} : byKey.get(name));
}

addEventListener("keydown", (event) => {
  if (event.key === "Tab") document.body.classList.add("tabbed");
  const run = !document.querySelector("dialog[open]") && commandFor(event);
  if (!run) return;
  event.preventDefault();
  run();
});
addEventListener("keyup", (event) => {
  if (event.key.toLowerCase() === "b") set({ onlyBefore: false });
  const ours = !byKeyboard() && !document.querySelector("dialog[open]");
  if (event.key === " " && ours) event.preventDefault(); // or Firefox would press the last button too
});
addEventListener("blur", () => set({ onlyBefore: false }));

set({});
keepInStep();
