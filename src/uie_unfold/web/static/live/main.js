// The figures are of what is drawn here, which is all that a pilot sees.

import { $, ask, request, sleep } from "../api.js";

const FROZEN_MS = 600;
const WINDOW_MS = 2000; // over which the figures are taken
const context = $("picture").getContext("2d", { alpha: false });
const waiting = []; // frames that are not drawn yet: two, if they came within one refresh
let drawn = []; // when each recent frame was, and its delay
let newest = -Infinity; // when the frame on screen was decoded
let status = { state: "Connecting" };
let original = false;
let sharpness = 1; // falls while frames are missed, as a pilot needs smooth motion more

function draw() {
  const { frame, decoded, original: before } = waiting.shift();
  if (waiting.length) requestAnimationFrame(draw);
  const { codedWidth: width, codedHeight: height } = frame;
  if (width !== context.canvas.width || height !== context.canvas.height) Object.assign(context.canvas, { width, height });
  context.drawImage(frame, 0, 0);
  frame.close();
  newest = decoded;
  drawn.push({ at: performance.now(), delay: performance.now() - decoded });
  $("badge").hidden = !before;
}

async function fetchFrame(after) {
  const wanted = original;
  const scale = (devicePixelRatio * Math.ceil(8 * sharpness)) / 8;
  const [width, height] = [$("picture").clientWidth, $("picture").clientHeight].map((side) => Math.round(side * scale));
  const response = await request(`/api/frame?${new URLSearchParams({ after, original: wanted, width, height })}`);
  if (response.status !== 200) return after;
  const { number, age, layout } = JSON.parse(response.headers.get("frame"));
  const decoded = performance.now() - age;
  sharpness = Math.min(Math.max(sharpness + (number > after + 1 ? -0.03 : 0.0003), 0.45), 1);
  const samples = await response.arrayBuffer();
  const frame = new VideoFrame(samples, { ...layout, transfer: [samples] });
  if (!waiting.length) requestAnimationFrame(draw);
  if (waiting.push({ frame, decoded, original: wanted }) > 2) waiting.shift().frame.close();
  return number;
}

function report() {
  const now = performance.now();
  drawn = drawn.filter(({ at }) => at > now - WINDOW_MS);
  const live = now - newest < FROZEN_MS;
  const frozen = newest > -Infinity && status.state !== "Ended" && `Frozen for ${((now - newest) / 1000).toFixed(0)} s`;
  const trouble = [frozen, status.state !== "Live" && status.state].filter(Boolean).join(" · ");
  document.body.classList.toggle("live", live);
  $("state").textContent = live ? status.state : trouble || "Connecting";
  $("alarm").textContent = live ? "" : $("state").textContent;
  $("source").textContent = status.source ?? "";
  $("replay").hidden = status.state !== "Ended";
  $("recording").hidden = !status.recording;
  const rate = drawn.length > 1 ? (1000 * (drawn.length - 1)) / (drawn.at(-1).at - drawn[0].at) : 0;
  const delay = drawn.reduce((sum, frame) => sum + frame.delay, 0) / drawn.length;
  const hurried = status.hurried ? " · not denoised, to keep up" : "";
  $("figures").textContent = live && rate ? `${rate.toFixed(0)} fps · ${delay.toFixed(0)} ms delay${hurried}` : "0 fps";
}

$("replay").onclick = () => request("/api/play", {});
$("original").onclick = () => ($("original").ariaPressed = original = !original);
$("full").onclick = $("picture").ondblclick = () =>
  document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen();
addEventListener("keydown", (event) => {
  const button = $({ b: "original", f: "full", r: "replay" }[event.key.toLowerCase()]);
  if (button && !button.hidden && !event.repeat && !event.ctrlKey && !event.metaKey) button.click();
});

setInterval(report, 100);
(async () => {
  for (; ; await sleep(400)) {
    status = await ask("/api/status").catch((error) => ({ state: error.message }));
    if (status.state === "Ready" && !document.hidden) await request("/api/play", {}).catch(() => {});
  }
})();
for (let number = 0; ; ) number = await fetchFrame(number).catch(() => sleep(400).then(() => 0));
