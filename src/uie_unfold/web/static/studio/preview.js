// Fetches what should be on screen. One request is out at a time, and is always for the newest state.

import { request, Stopped } from "../api.js";
import { worded } from "./notices.js";
import { currentItem, currentLook, only, set, state, watch } from "./store.js";
import { checkNow } from "./sync.js";

const DRAFT = 1200; // pixels a side, while a slider moves or a clip plays
const HIDDEN = { crop: ["crop"], chart: ["crop", "degrees"] }; // what each tool shows the picture without

// Each layer remembers what it last asked for, so the original is fetched only when it changes.
const asked = { shown: {}, detail: {} };

function wanted(layer) {
  const look = only(currentLook(), (name) => !HIDDEN[state.tool]?.includes(name));
  const shrink = state.dragging || state.playing ? Math.min(DRAFT / Math.max(...state.room), 1) : 1;
  const room = state.room.map((side) => Math.ceil(side * shrink));
  const where = layer === "shown" ? { room } : { region: state.region };
  const place = JSON.stringify([state.current, state.time, look.crop, look.degrees, where]);
  const body = { look, time: state.time, clipping: state.clipping, ...where };
  return { place, body, all: place + JSON.stringify(body) };
}

async function fetchLayer(layer, item, next) {
  const before = next.place !== asked[layer].place || !state[layer];
  const response = await request(`/api/items/${item.id}/picture`, { ...next.body, before });
  const facts = JSON.parse(response.headers.get("picture"));
  const data = await response.blob();
  const parts = [data.slice(0, facts.lengths[0]), data.slice(facts.lengths[0])].slice(0, 1 + before);
  const bitmaps = await Promise.all(parts.map((part) => createImageBitmap(part)));
  if (item.id !== state.current) return bitmaps.forEach((bitmap) => bitmap.close());
  const old = state[layer];
  const histograms = [facts.histograms[0], facts.histograms[1] ?? old.histograms[1]];
  const made = { ...facts, id: item.id, region: next.body.region, histograms };
  asked[layer] = next;
  if (layer === "shown" && before) dropDetail();
  set({ [layer]: { ...made, after: bitmaps[0], before: bitmaps[1] ?? old.before }, problem: null });
  old?.after.close();
  if (before) old?.before.close();
}

function dropDetail() {
  asked.detail = {};
  set({ detail: null });
}

function outdated() {
  const layers = state.region && !state.playing && state.shown?.id === state.current ? ["detail", "shown"] : ["shown"];
  // While the hand moves at 100%, the part in sight comes first.
  return layers.find((layer) => wanted(layer).all !== asked[layer].all);
}

async function catchUp() {
  if (state.busy) return;
  set({ busy: true });
  for (let layer; state.online && currentItem() && (layer = outdated()); ) {
    const [item, next] = [currentItem(), wanted(layer)];
    try {
      await fetchLayer(layer, item, next);
    } catch (error) {
      if (error instanceof Stopped || error instanceof TypeError) {
        checkNow();
        break;
      }
      if (item.id !== state.current) continue;
      asked.shown = { all: wanted("shown").all };
      set({ problem: worded(item, error), shown: null, detail: null, playing: false });
    }
  }
  if (!currentItem()) {
    asked.shown = {};
    set({ shown: null, detail: null });
  }
  set({ busy: false });
}

watch("current", () => (asked.shown = { place: asked.shown.place }));
watch("current records tool clipping dragging playing time room region online", catchUp);
