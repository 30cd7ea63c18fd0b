// Cropping and straightening. The crop is left, top, right and bottom, as shares of the picture.

import { $, clamp, element } from "../api.js";
import { adjust } from "./edits.js";
import { drive, signed } from "./sliders.js";
import { currentLook, state, watch } from "./store.js";
import { onDrag, pointOf } from "./viewer.js";

const WHOLE = [0, 0, 1, 1];
const LEAST = 0.03;
const HANDLES = { nw: [0, 1], n: [1], ne: [2, 1], e: [2], se: [2, 3], s: [3], sw: [0, 3], w: [0] }; // the edges each moves
const crop = () => [...(currentLook().crop ?? WHOLE)];
let gesture = {};

function setCrop(box) {
  const rounded = box.map((share) => Number(clamp(share, 0, 1).toFixed(4)));
  adjust({ crop: String(rounded) === String(WHOLE) ? undefined : rounded }, { gesture });
}

// The chosen shape's width over its height, in shares. 0 is free.
function shape() {
  const [width, height] = state.shown.size;
  const chosen = $("aspect").value;
  return chosen === "own" ? 1 : (Number(chosen) * height) / width;
}

// Gives a box the chosen shape, about the point that is these shares of the way across and down it.
function shaped(box, anchors, wanted) {
  const sides = [box[2] - box[0], box[3] - box[1]];
  const fixed = anchors.map((share, axis) => box[axis] + share * sides[axis]);
  const room = anchors.map((share, axis) => Math.min(fixed[axis] / share || Infinity, (1 - fixed[axis]) / (1 - share) || Infinity));
  const width = Math.min(wanted, room[0], room[1] * shape());
  const size = [width, width / shape()];
  const start = fixed.map((at, axis) => at - anchors[axis] * size[axis]);
  return [...start, start[0] + size[0], start[1] + size[1]];
}

function resize(edges, point) {
  const box = crop();
  const anchors = [0.5, 0.5];
  for (const edge of edges) {
    const [axis, far] = [edge % 2, edge > 1];
    box[edge] = far ? clamp(point[axis], box[axis] + LEAST, 1) : clamp(point[axis], 0, box[axis + 2] - LEAST);
    anchors[axis] = far ? 0 : 1;
  }
  const widths = edges.map((edge) => (edge % 2 ? (box[3] - box[1]) * shape() : box[2] - box[0]));
  setCrop(shape() ? shaped(box, anchors, Math.max(...widths)) : box);
}

export function nudgeCrop(...moves) {
  const box = crop();
  const allowed = moves.map((by, axis) => clamp(by, -box[axis], 1 - box[axis + 2]));
  setCrop(box.map((share, edge) => share + allowed[edge % 2]));
}

const finish = () => (gesture = {});
for (const [name, edges] of Object.entries(HANDLES)) {
  const handle = $("crop-box").appendChild(element("i", { className: name }));
  onDrag(handle, (event) => resize(edges, pointOf(event)), finish);
}
onDrag($("crop-box"), (event, last) => nudgeCrop(...pointOf(event).map((at, axis) => at - pointOf(last)[axis])), finish);

$("aspect").onchange = () => {
  const box = crop();
  if (shape()) setCrop(shaped(box, [0.5, 0.5], Math.max(box[2] - box[0], (box[3] - box[1]) * shape())));
  finish();
};
$("uncrop").onclick = () => adjust({ crop: undefined, degrees: undefined });
drive($("degrees"), "degrees", 0);

watch("tool", () => ($("aspect").value = "0"));
watch("tool records", () => {
  const [left, top, right, bottom] = crop().map((share) => 100 * share);
  $("crop-box").style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
  $("degrees").value = currentLook().degrees ?? 0;
  $("angle").textContent = `${signed(currentLook().degrees ?? 0, 1)}°`;
});
