// Thumbnails of the results. Few are fetched at once, so the main picture never waits behind them.

import { request, Stopped } from "../api.js";
import { only, recordOf, spelled, state } from "./store.js";

const AT_ONCE = 2;
const KEPT = 1500;
const made = new Map(); // by id: { look, address }, or { look, fault }
const fetching = new Set();

const lookOf = (item) => only(recordOf(item).look, (name) => name !== "start" && name !== "end");
export const thumbnailOf = (item) => made.get(item.id);

function keep(id, thumbnail) {
  for (const old of [id, made.size >= KEPT && made.keys().next().value]) {
    if (made.get(old)?.address) URL.revokeObjectURL(made.get(old).address);
    made.delete(old);
  }
  made.set(id, thumbnail);
}

// Calls `arrived` as each comes in, which should ask again.
export function wantThumbnails(items, arrived) {
  for (const item of items) {
    if (fetching.size >= AT_ONCE || !state.online || state.dragging) return;
    const look = spelled(lookOf(item));
    if (fetching.has(item.id) || made.get(item.id)?.look === look) continue;
    fetching.add(item.id);
    request(`/api/items/${item.id}/thumbnail`, { look: lookOf(item) })
      .then((response) => response.blob())
      .then(
        (picture) => ({ look, address: URL.createObjectURL(picture) }),
        // A server that has stopped says nothing about the file.
        (error) => (error instanceof Stopped || error instanceof TypeError ? null : { look, fault: true }),
      )
      .then((thumbnail) => {
        fetching.delete(item.id);
        if (!thumbnail) return;
        keep(item.id, thumbnail);
        arrived();
      });
  }
}
