// The picture: a before-and-after wipe, fitted to the window or at 100%.

import { $, clamp } from "../api.js";
import { set, state, watch } from "./store.js";

const MARGIN = 16;
const SLOP = 4; // pixels that a click may wander
const canvas = $("canvas");
let wipe = 0.5;
let center = [0.5, 0.5];

// Where the full picture lies on the canvas, in device pixels.
function place() {
  const { size } = state.shown;
  const fit = Math.min(...state.room.map((side, axis) => side / size[axis]));
  const [width, height] = size.map((side) => Math.round(side * (state.zoomed ? 1 : fit)));
  const [x, y] = [width, height].map((side, axis) => {
    const room = [canvas.width, canvas.height][axis];
    const reach = Math.min(room / side, 1) / 2;
    if (state.zoomed) center[axis] = clamp(center[axis], reach, 1 - reach);
    return Math.round(room / 2 - side * (state.zoomed ? center[axis] : 0.5));
  });
  const seen = [Math.max(x, 0), Math.max(y, 0), Math.min(x + width, canvas.width), Math.min(y + height, canvas.height)];
  return { x, y, width, height, seen };
}

function paint(side, from, to) {
  const context = canvas.getContext("2d");
  const { x, y, width, height } = place();
  context.save();
  context.beginPath();
  context.rect(from, 0, to - from, canvas.height);
  context.clip();
  context.imageSmoothingQuality = state.dragging || state.playing ? "low" : "high";
  const { zoomed, detail, region } = state;
  const covered = zoomed && detail && `${detail.region}` === `${region}` && state.dragging;
  if (!covered) context.drawImage(state.shown[side], x, y, width, height);
  if (zoomed && detail) context.drawImage(detail[side], x + detail.region[0], y + detail.region[1]);
  context.restore();
}

const replace = (name, value) => JSON.stringify(value) !== JSON.stringify(state[name]) && set({ [name]: value });

function draw() {
  const ratio = devicePixelRatio;
  canvas.getContext("2d").clearRect(0, 0, canvas.width, canvas.height);
  const divided = state.shown && !state.tool && !state.onlyBefore;
  $("wipe").hidden = !divided;
  if (!state.shown) return replace("region", null);
  const { x, y, width, height, seen } = place();
  const [left, top, right, bottom] = seen;
  const split = Math.round(left + (right - left) * (divided ? wipe : Number(state.onlyBefore)));
  paint("before", 0, split);
  paint("after", split, canvas.width);
  const [atLeft, atTop, tall] = [split, top, bottom - top].map((length) => `${length / ratio}px`);
  Object.assign($("wipe").style, { left: atLeft, top: atTop, height: tall });
  $("wipe").ariaValueNow = Math.round(100 * wipe);
  replace("region", state.zoomed ? [left - x, top - y, right - x, bottom - y] : null);
  replace("frame", [x, y, width, height].map((length) => length / ratio));
}

// Where a pointer is in the picture, as shares of its width and height.
export function pointOf(event) {
  const stage = canvas.getBoundingClientRect();
  const [x, y, width, height] = state.frame;
  return [(event.clientX - stage.left - x) / width, (event.clientY - stage.top - y) / height];
}

export function toggleZoom(event) {
  if (!state.shown || (state.tool && state.tool !== "grey")) return;
  if (event && !state.zoomed) center = pointOf(event);
  set({ zoomed: !state.zoomed });
}

// By this many CSS pixels.
export function pan(...moves) {
  if (!state.shown) return;
  center = center.map((share, axis) => share + (moves[axis] * devicePixelRatio) / state.shown.size[axis]);
  draw();
}

export function moveWipe(by) {
  wipe = clamp(wipe + by, 0, 1);
  draw();
}

function wipeTo(event) {
  const [left, , right] = place().seen;
  const x = (event.clientX - canvas.getBoundingClientRect().left) * devicePixelRatio;
  moveWipe((x - left) / (right - left) - wipe);
}

// Calls `move(event, previous)` once the pointer has really moved, so clicks stay clicks.
export function onDrag(target, move, done = () => {}) {
  let last = null;
  let moving = false;
  target.addEventListener("pointerdown", (event) => {
    if (event.button || !state.shown) return;
    event.stopPropagation();
    target.setPointerCapture(event.pointerId);
    [last, moving] = [event, false];
  });
  target.addEventListener("pointermove", (event) => {
    if (!last || !state.shown) return;
    moving ||= Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY) > SLOP;
    if (!moving) return;
    move(event, last);
    last = event;
  });
  target.addEventListener("lostpointercapture", () => {
    if (last && moving) done();
    last = null;
  });
}

onDrag($("wipe"), wipeTo);
onDrag(canvas, (event, last) => {
  if (state.zoomed) pan(last.clientX - event.clientX, last.clientY - event.clientY);
  else if (!state.tool) wipeTo(event);
});
for (const target of [canvas, $("wipe")]) target.ondblclick = (event) => state.tool || toggleZoom(event);
canvas.addEventListener("wheel", (event) => state.zoomed && pan(event.deltaX, event.deltaY), { passive: true });

new ResizeObserver(() => {
  const sides = [canvas.clientWidth, canvas.clientHeight];
  [canvas.width, canvas.height] = sides.map((side) => Math.round(side * devicePixelRatio));
  replace("room", sides.map((side) => Math.max(Math.round((side - 2 * MARGIN) * devicePixelRatio), 1)));
  draw();
}).observe(canvas);

watch("shown detail zoomed onlyBefore tool", draw);
watch("frame", () => {
  const [left, top, width, height] = (state.frame ?? []).map((length) => `${length}px`);
  Object.assign($("overlay").style, { left, top, width, height });
});
