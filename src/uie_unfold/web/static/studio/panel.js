// The header and the side panel, apart from their sliders.

import { $ } from "../api.js";
import { drawHistogram } from "./histogram.js";
import { currentItem, currentLook, isEdited, recordOf, selected, state, watch } from "./store.js";

watch("shown", () => {
  drawHistogram($("after-histogram"), state.shown?.histograms[0]);
  drawHistogram($("before-histogram"), state.shown?.histograms[1]);
});

watch("items current shown problem busy playing loaded", () => {
  const item = currentItem();
  const ready = Boolean(item) && state.shown?.id === item.id;
  $("name").textContent = $("name").title = item?.name ?? "";
  $("size").textContent = ready ? state.shown.size.join(" × ") : "";
  $("empty").hidden = !state.loaded || Boolean(item);
  $("problem").hidden = !state.problem || !item;
  $("problem").textContent = state.problem;
  $("stage").ariaBusy = state.busy || !state.loaded;
  $("stage").classList.toggle("waiting", (state.busy && !state.playing) || !state.loaded);
  $("stage").classList.toggle("stale", !ready);
  $("controls").disabled = !item || Boolean(state.problem);
  for (const id of ["zoom", "clipping", "explain"]) $(id).disabled = $("controls").disabled;
  $("keep").disabled = $("export").disabled = !item;
  $("remove").hidden = !item?.uploaded;
  $("crop").disabled = Boolean(item?.video);
});

watch("current records corrections shown selection copied", () => {
  const look = currentLook();
  const alone = state.shown?.id === state.current && state.shown.leftAlone;
  const automatic = state.saved ? "Saved correction" : "Automatic";
  $("base-name").textContent = $("base-name").title = state.corrections[look.correction] ?? automatic;
  $("automatic").hidden = $("automatic-all").hidden = !look.correction;
  $("alone").hidden = !alone;
  $("balanced").hidden = !look.grey;
  $("keep").ariaPressed = recordOf(currentItem()).keeper;
  const items = selected();
  $("reset").disabled = !items.some(isEdited);
  $("reset").textContent = items.length > 1 ? `Reset ${items.length}` : "Reset";
  $("paste").disabled = !state.copied;
  $("paste").textContent = items.length > 1 ? `Paste to ${items.length}` : "Paste edit";
});

watch("tool zoomed clipping history online unsaved", () => {
  for (const tool of ["grey", "crop", "chart", "explain"]) $(tool).ariaPressed = state.tool === tool;
  $("zoom").ariaPressed = state.zoomed;
  $("clipping").ariaPressed = state.clipping;
  $("undo").disabled = !state.history.undo.length;
  $("redo").disabled = !state.history.redo.length;
  $("offline").hidden = state.online;
  Object.assign(document.body.dataset, { tool: state.tool ?? "", zoomed: state.zoomed, unsaved: state.unsaved });
});
