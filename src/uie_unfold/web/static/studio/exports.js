// The export dialog, which shows where files will go and asks once about those in the way.

import { $, ask } from "../api.js";
import { counted } from "./edits.js";
import { startedHere } from "./report.js";
import { currentItem, FILTERS, selected, set, state, watch } from "./store.js";
import { check, checkNow } from "./sync.js";
import * as unsaved from "./unsaved.js";

const dialog = $("export-dialog");
const form = dialog.querySelector("form");
const SCOPES = {
  this: () => [currentItem()].filter(Boolean),
  selection: () => (selected().length > 1 ? selected() : []),
  keepers: () => state.items.filter(FILTERS.keepers),
  all: () => state.items,
};
let blocked = false; // so it must be planned again when that ends
let planned = null; // the request, and the files in its way

function showPlan({ where = "", inTheWay = {}, count = 0 }) {
  const names = Object.values(inTheWay);
  const more = names.length > 3 ? ` and ${names.length - 3} more` : "";
  $("destination").textContent = where;
  $("in-the-way").hidden = $("keep-old").hidden = !names.length;
  $("in-the-way").textContent = `Already there, and different: ${names.slice(0, 3).join(", ")}${more}.`;
  $("keep-old").disabled = names.length === count;
  $("go").disabled = !count;
  $("go").value = names.length ? "replace" : "keep";
  $("go").textContent = names.length ? `Replace ${names.length} and export` : `Export ${count || ""}`;
  $("go").classList.toggle("primary", !names.length);
}

function awaited() {
  if (state.uploading) return "Waiting for the files that are being added…";
  if (state.export?.running) return "Waiting for the export that is running…";
  return state.searching && form.scope.value === "keepers" ? "Looking for the keepers…" : null;
}

async function plan() {
  const turn = (planned = {});
  showPlan({ where: "…" });
  await check().catch(() => {}); // another window may have changed the keepers
  if (planned !== turn) return;
  for (const radio of form.scope) {
    const { length } = SCOPES[radio.value]();
    radio.disabled = !length;
    radio.parentNode.lastChild.textContent = radio.value === "this" ? "" : length;
  }
  const items = SCOPES[form.scope.value]();
  const waiting = awaited();
  blocked = Boolean(waiting || !state.online);
  showPlan({ where: waiting || "…" });
  if (waiting || !items.length) return;
  const { size, format, remove_location } = state.options;
  const names = Object.fromEntries(items.map(({ id, name }) => [id, name]));
  const request = { items: names, size: Number(size) || null, format: format || null, remove_location, unsaved: unsaved.all() };
  try {
    const { folder, downloads, in_the_way: inTheWay } = await ask("/api/export/plan", request);
    if (planned !== turn) return;
    Object.assign(planned, { request, inTheWay });
    const where = [folder, downloads && `Your browser's downloads (${counted(downloads, "added file")})`];
    showPlan({ where: where.filter(Boolean).join("\n"), inTheWay, count: items.length });
    // Enter never replaces a file.
    if (document.activeElement === dialog && $("go").value === "keep") $("go").focus();
  } catch (error) {
    if (planned === turn) showPlan({ where: error.message });
  }
}

export function openExport(scope) {
  if (!currentItem() || dialog.open) return;
  form.scope.value = scope ?? (selected().length > 1 ? "selection" : state.filter === "keepers" ? "keepers" : "this");
  form.size.value = state.options.size;
  form.format.value = state.options.format;
  form.remove_location.checked = state.options.remove_location;
  dialog.showModal();
  dialog.focus();
  plan();
}

form.onchange = () => {
  set({ options: { size: form.size.value, format: form.format.value, remove_location: form.remove_location.checked } });
  plan();
};
$("no-export").onclick = () => dialog.close();
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.tagName !== "BUTTON" && $("go").value === "replace") event.preventDefault();
});
form.onsubmit = async (event) => {
  event.preventDefault();
  const { request, inTheWay } = planned;
  const replace = event.submitter.value === "replace" ? Object.keys(inTheWay) : [];
  showPlan({ where: $("destination").textContent });
  try {
    const status = await ask("/api/export", { ...request, replace });
    startedHere.add(status.id);
    dialog.close();
    set({ export: status });
    checkNow();
  } catch (error) {
    showPlan({ where: error.message });
  }
};

watch("uploading export online searching", () => {
  const now = Boolean(awaited() || !state.online);
  if (dialog.open && now !== blocked) plan();
  blocked = now;
});
