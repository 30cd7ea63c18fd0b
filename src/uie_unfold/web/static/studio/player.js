// Playing, scrubbing and trimming a clip.

import { $ } from "../api.js";
import { adjust } from "./edits.js";
import { currentItem, currentLook, set, state, watch } from "./store.js";

const LONGEST_STEP = 0.2; // seconds; a machine that can't keep up plays slowly, and does not stall
const SHORTEST = 0.1; // of a trimmed clip
const duration = () => (state.shown?.id === state.current && state.shown.duration) || 0;
const span = () => [currentLook().start ?? 0, currentLook().end ?? duration()];
const clock = (time) => `${Math.floor(time / 60)}:${(Math.floor((time % 60) * 10) / 10).toFixed(1).padStart(4, "0")}`;

function tick(now, then, time) {
  if (!state.playing) return;
  const end = span()[1];
  time = Math.min(time + (now - then) / 1000, state.shown.time + LONGEST_STEP, end);
  // The frame on screen lasts until its time has passed. At the end, none comes later.
  const stuck = !state.busy && state.shown.time < state.time - 0.001;
  if (time >= end || stuck) set({ time: stuck ? end : time, playing: false });
  else if (!state.busy && time > state.shown.time) set({ time });
  requestAnimationFrame((next) => tick(next, now, time));
}

export function togglePlay() {
  if (!duration()) return;
  const [start, end] = span();
  const again = !state.playing && (state.time >= end - 0.05 || state.time < start);
  set({ playing: !state.playing, time: again ? start : state.time });
}

let run = null;
watch("playing busy", () => {
  if (!state.playing) run = null;
  else if (!run && !state.busy) run = requestAnimationFrame((now) => tick(now, now, state.time));
});

export function trim(side) {
  if (!duration()) return;
  const [start, end] = span();
  const time = Number(state.time.toFixed(3));
  if (side === "start" && time < duration() - SHORTEST) {
    adjust({ start: time || undefined, ...(time > end - SHORTEST && { end: undefined }) });
  } else if (side === "end" && time > SHORTEST) {
    adjust({ end: time < duration() - 0.01 ? time : undefined, ...(time < start + SHORTEST && { start: undefined }) });
  }
}

$("time").oninput = () => set({ time: Number($("time").value), playing: false });

watch("current shown time playing records", () => {
  $("player").hidden = !currentItem()?.video;
  const [start, end] = span();
  const trimmed = "start" in currentLook() || "end" in currentLook();
  $("time").max = duration();
  $("time").value = state.time;
  $("time").style.setProperty("--from", `${(100 * start) / duration() || 0}%`);
  $("time").style.setProperty("--to", `${(100 * end) / duration() || 100}%`);
  $("clock").textContent = `${clock(state.time)} / ${clock(duration())}`;
  $("play").ariaLabel = state.playing ? "Pause" : "Play";
  $("play").ariaPressed = state.playing;
  $("untrim").hidden = !trimmed;
  $("untrim").textContent = `${clock(start)}–${clock(end)} ×`;
});
