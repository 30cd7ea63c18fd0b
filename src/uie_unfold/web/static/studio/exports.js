// Starting an export and following it, and the list of messages about files.

import { $, element, getJson, postJson, request } from "../api.js";

const POLL_MS = 200;

export function tell(name, text, failed = true) {
  $("messages").append(element("li", { className: failed ? "fault" : "" }, `${name}: ${text}`));
}

function show(state) {
  $("running").hidden = !state.running;
  $("export-one").disabled = $("export-all").disabled = state.running;
  $("progress").value = state.progress;
  $("download").hidden = state.running || !state.downloads.length;
  const count = `${state.saved} of ${state.total} exported`;
  const ending = state.running ? "…" : state.folder ? ` to ${state.folder}` : ".";
  $("status").textContent = state.error ?? (state.cancelled ? "Cancelled. " : "") + count + ending;
  $("messages").replaceChildren();
  for (const { name, text, failed } of state.messages) tell(name, text, failed);
}

export async function follow(state) {
  for (; state.running; state = await getJson("/api/export")) {
    show(state);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
  show(state);
  if (state.downloads.length) $("download").click();
}

export async function startExport(items, look) {
  const asked = { ...look, items: items.map(({ id }) => id), overwrite: $("overwrite").checked };
  await postJson("/api/export", asked)
    .then(follow)
    .catch((error) => tell("Export", error.message));
}

$("cancel").onclick = () => request("/api/export", { method: "DELETE" });
