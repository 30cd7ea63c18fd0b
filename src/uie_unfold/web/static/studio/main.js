// Joins the controls to the viewer and the server.

import { $, element, getJson, request } from "../api.js";
import { follow, startExport, tell } from "./exports.js";
import { Filmstrip } from "./filmstrip.js";
import { drawHistogram } from "./histogram.js";
import { Viewer } from "./viewer.js";

const signed = (value) => (value > 0 ? "+" : value < 0 ? "−" : "") + Math.abs(value).toFixed(2);
const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;
const SLIDERS = {
  strength: (value) => `${Math.round(100 * value)}%`,
  warmth: signed,
  exposure: (value) => `${signed(value)} EV`,
};

const filmstrip = new Filmstrip(select);
const viewer = new Viewer(refresh);
const fetched = new Map(); // the last URL and result for each purpose
let current = -1;
let lock = {};
let explaining = false;
let loading = false;
let stale = false;

const item = () => filmstrip.items[current];
const look = () => ({
  ...Object.fromEntries(Object.keys(SLIDERS).map((name) => [name, $(name).valueAsNumber])),
  ...lock,
});

function address(id, path, values) {
  const pairs = Object.entries(values).flatMap(([key, value]) => [value].flat().map((v) => [key, v]));
  return `/api/items/${id}${path}?${new URLSearchParams(pairs)}`;
}

async function remember(purpose, url, read) {
  if (fetched.get(purpose)?.url !== url) {
    fetched.set(purpose, { url, result: await read(await request(url)) });
  }
  return fetched.get(purpose).result;
}

async function loadSide(id, name, values, region) {
  const bitmap = (purpose, more) =>
    remember(purpose, address(id, "/picture", { ...values, ...more }), async (response) =>
      createImageBitmap(await response.blob()),
    );
  const [whole, detail] = await Promise.all([bitmap(name), region && bitmap(`${name} detail`, { region })]);
  return { whole, detail: detail && { bitmap: detail, left: region[0], top: region[1] } };
}

async function load() {
  const { id } = item();
  const time = $("time").valueAsNumber;
  const json = (path) => remember(path, address(id, path, { time }), (response) => response.json());
  const { width, height, duration } = await json("");
  const size = [width, height];
  const sameSize = String(size) === String(viewer.size);
  const region = sameSize ? viewer.region : null;
  const [before, after] = await Promise.all([
    loadSide(id, "before", { time, original: true }, region),
    loadSide(id, "after", { time, ...look() }, region),
  ]);
  if (id !== item().id) return;
  Object.assign(viewer, { size, before, after }).draw();
  stale ||= viewer.zoomed && !sameSize;
  drawHistogram($("before-histogram"), before.whole);
  drawHistogram($("after-histogram"), after.whole);
  $("size").textContent = `${width} × ${height}`;
  $("time").max = duration ?? 0;
  $("clock").value = `${clock(time)} / ${clock(duration ?? 0)}`;
  if (explaining) {
    const figures = Object.entries(await json("/explanation")).map(([caption, src]) =>
      element("figure", {}, element("img", { src, alt: caption }), element("figcaption", {}, caption)),
    );
    $("explanation").replaceChildren(...figures);
  }
}

// One round of requests at a time, always for the newest state of the controls.
async function refresh() {
  for (const [name, format] of Object.entries(SLIDERS)) {
    $(name).previousElementSibling.value = format($(name).valueAsNumber);
  }
  stale = true;
  if (loading || !item()) return;
  loading = $("stage").ariaBusy = true;
  while (stale) {
    stale = false;
    const { name } = item();
    const problem = await load().catch((error) => `${name}: ${error.message}`);
    Object.assign($("problem"), { hidden: !problem || stale, textContent: problem ?? "" });
    $("explanation").hidden = !explaining || Boolean(problem);
  }
  loading = $("stage").ariaBusy = false;
  $("stage").classList.remove("loading");
}

function select(index) {
  if (!filmstrip.items[index]) return;
  current = index;
  filmstrip.mark(index);
  $("name").textContent = item().name;
  $("size").textContent = "";
  $("time").value = 0;
  $("scrubber").hidden = !item().video;
  $("empty").hidden = true;
  $("controls").disabled = $("zoom").disabled = $("explain").disabled = false;
  $("stage").classList.add("loading");
  refresh();
}

async function upload(files) {
  let first = true;
  for (const file of files) {
    try {
      const url = `/api/items?${new URLSearchParams({ name: file.name })}`;
      filmstrip.add([await getJson(url, { method: "POST", body: file })]);
      if (first) select(filmstrip.items.length - 1);
      first = false;
    } catch (error) {
      tell(file.name, error.message);
    }
  }
}

function toggleZoom(event) {
  if (!viewer.after) return;
  viewer.zoom(!viewer.zoomed, event);
  $("zoom").ariaPressed = viewer.zoomed;
}

function showOriginal(only) {
  viewer.onlyBefore = only;
  viewer.draw();
}

for (const name of [...Object.keys(SLIDERS), "time"]) $(name).oninput = refresh;
$("reset").onclick = () => {
  for (const name of Object.keys(SLIDERS)) $(name).value = $(name).defaultValue;
  refresh();
};
$("lock").onchange = ({ target }) => {
  lock = target.checked ? { lock: item().id, lock_time: $("time").valueAsNumber } : {};
  Object.assign($("locked"), { hidden: !target.checked, textContent: `From ${item().name}` });
  refresh();
};
$("zoom").onclick = () => toggleZoom();
$("canvas").ondblclick = toggleZoom;
$("explain").onclick = () => {
  $("explain").ariaPressed = explaining = !explaining;
  refresh();
};
$("add").onclick = $("choose").onclick = () => $("files").click();
$("files").onchange = ({ target }) => upload([...target.files]).then(() => (target.value = ""));
$("export-one").onclick = () => startExport([item()], look());
$("export-all").onclick = () => startExport(filmstrip.items, look());
$("lut").onclick = async () => {
  const { id, name } = item();
  try {
    const text = await (await request(address(id, "/lut", look()))).text();
    const href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    element("a", { href, download: name.replace(/\.[^.]*$/, ".cube") }).click();
  } catch (error) {
    tell(name, error.message);
  }
};

for (const type of ["dragover", "dragleave", "drop"]) {
  addEventListener(type, (event) => {
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") upload([...event.dataTransfer.files]);
  });
}

const BUTTON_KEYS = { z: "zoom", h: "explain", o: "add", r: "reset", l: "lock", e: "export-one" };
addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const step = { arrowleft: -1, arrowright: 1 }[key];
  if (step && event.target.type !== "range") {
    event.preventDefault();
    select(current + step);
  } else if (key === "b") showOriginal(true);
  else if (key === "e" && event.shiftKey) $("export-all").click();
  else if (!event.repeat) $(BUTTON_KEYS[key])?.click();
});
addEventListener("keyup", (event) => event.key.toLowerCase() === "b" && showOriginal(false));

filmstrip.add(await getJson("/api/items"));
$("empty").hidden = filmstrip.items.length > 0;
select(0);
refresh();
const earlier = await getJson("/api/export");
if (earlier?.running) follow(earlier);
