// An export's progress and outcome. Failures come first, and stay until the report is closed.

import { $, element, request, signed } from "../api.js";
import { counted } from "./edits.js";
import { set, state, watch } from "./store.js";
import { checkNow } from "./sync.js";
import { download } from "./takeaway.js";

export const startedHere = new Set(); // exports whose download is still to begin

function summary({ running, cancelled, saved, total, kept, folder, failures }) {
  if (running) return state.online ? `Exporting: ${saved} of ${total}` : `The export was interrupted after ${saved} of ${total}.`;
  const parts = [
    failures.length && `${counted(failures.length, "problem")}.`,
    cancelled && "Cancelled.",
    `${saved} of ${total} exported${folder && saved ? ` to ${folder}` : ""}.`,
    kept && `${counted(kept, "earlier file")} kept.`,
  ];
  return parts.filter(Boolean).join(" ");
}

$("close-report").onclick = () => {
  if (!state.export.running || !state.online) set({ export: null });
  request("/api/export", undefined, "DELETE").then(checkNow, checkNow);
};

watch("export online downloads", () => {
  const status = state.export;
  $("download").href = signed("/api/export/download");
  $("download").hidden = !state.downloads || !state.online || Boolean(status?.running);
  $("report").hidden = !status;
  if (!status) return;
  const running = status.running && state.online;
  $("status").textContent = summary(status);
  $("progress").hidden = !running;
  $("progress").value = status.progress;
  $("close-report").textContent = running ? "Cancel" : "Close";
  $("failures").replaceChildren(...status.failures.map((text) => element("li", {}, text)));
  const note = ({ text, name, more }) => element("li", {}, `${name}${more ? ` and ${more} more` : ""}: ${text}.`);
  $("notes").hidden = !status.notes.length;
  $("notes").firstElementChild.textContent = counted(status.notes.length, "note");
  $("notes").lastElementChild.replaceChildren(...status.notes.map(note));
  if (!status.running && startedHere.delete(status.id) && status.downloads && !status.cancelled) download($("download").href);
});
