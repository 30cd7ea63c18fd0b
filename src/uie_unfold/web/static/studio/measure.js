// The tools that measure colour in the picture: a grey, and a chart with corners that can be dragged.

import { $, clamp, element } from "../api.js";
import { adjust, adopt, askAbout } from "./edits.js";
import { attempt, worded } from "./notices.js";
import { currentItem, set, state, watch } from "./store.js";
import { onDrag, pointOf } from "./viewer.js";

const UNBALANCED = { warmth: undefined, tint: undefined };
const BY_HAND = "Drag the four rings onto the chart's corner patches.";

$("canvas").addEventListener("click", (event) => {
  const [item, point] = [currentItem(), state.shown && pointOf(event)];
  if (state.tool !== "grey" || !point || point.some((share) => share < 0 || share > 1)) return;
  attempt("Measuring…", item, async () => {
    adjust({ ...(await askAbout(item, "grey", { point })), ...UNBALANCED }, { items: [item] });
    set({ tool: null });
  });
});

const rings = [1, 2, 3, 4].map((number) => element("i", { ariaLabel: `Corner ${number}` }));
let corners = [];
let latest = null;

function drawChart(outlines = []) {
  const path = (points) => `M${points.join("L")}Z`;
  $("chart-frame").setAttribute("d", path(corners));
  $("chart-patches").setAttribute("d", outlines.map(path).join(""));
  corners.forEach(([x, y], index) => Object.assign(rings[index].style, { left: `${100 * x}%`, top: `${100 * y}%` }));
}

async function calibrate(given) {
  const [item, turn] = [currentItem(), (latest = {})];
  $("chart-result").textContent = given ? "Measuring…" : "Looking for a chart…";
  let text;
  try {
    const found = await askAbout(item, "chart", { corners: given, edition: $("chart-edition").value });
    if (latest !== turn) return;
    corners = given ?? found.corners;
    drawChart(found.outlines);
    // Or else the chart's colours would not be what was measured.
    const plain = Object.fromEntries([...Object.keys(state.sliders), "grey"].map((name) => [name, undefined]));
    adopt(found, plain, [item]);
    const { before, after, left_out: unseen } = found.scores;
    const notes = found.notes.map((note) => note.replace("--corners picks", "Drag the rings to pick"));
    text = [`ΔE ${before.toFixed(1)} → ${after.toFixed(1)} (${unseen.toFixed(1)} with each patch left out).`, ...notes].join(" ");
  } catch (error) {
    text = `${worded(item, error)} ${BY_HAND}`;
  }
  if (latest === turn) $("chart-result").textContent = text;
}

rings.forEach((ring, index) => {
  const move = (event) => {
    latest = null;
    corners[index] = pointOf(event).map((share) => clamp(share, 0, 1));
    drawChart();
  };
  onDrag($("chart-marks").appendChild(ring), move, () => calibrate(corners));
});

$("chart-edition").addEventListener("change", () => calibrate(corners));

watch("tool", () => {
  latest = null;
  if (state.tool !== "chart") return;
  corners = [[0.3, 0.35], [0.7, 0.35], [0.7, 0.65], [0.3, 0.65]];
  drawChart();
  calibrate();
});
