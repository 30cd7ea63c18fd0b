// The row of thumbnails. Only those in sight exist, so thousands cost no more than a dozen.

import { $, element } from "../api.js";
import { filterBy, go } from "./browse.js";
import { exportMark, FILTERS, isEdited, listed, recordOf, state, watch } from "./store.js";
import { thumbnailOf, wantThumbnails } from "./thumbnails.js";

const strip = $("filmstrip");
const MARKS = { keeper: "★", edited: "✎", exported: "✓", "out of date": "↻", clip: "▶" };
let items = [];
let cells = new Map();

const pitch = () => parseFloat(getComputedStyle(strip).getPropertyValue("--pitch"));

function cellFor(item) {
  const cell = element("div", { id: `item-${item.id}`, role: "option", title: item.name });
  cell.append(element("img", { alt: "", draggable: false, hidden: true }), element("b"), element("span"));
  cell.onclick = (event) => go(item, { extend: event.shiftKey, toggle: event.ctrlKey || event.metaKey });
  return cell;
}

function fill(cell, item, index) {
  const [image, fault, badges] = cell.children;
  const thumbnail = thumbnailOf(item);
  const marks = [recordOf(item).keeper && "keeper", isEdited(item) && "edited", exportMark(item), item.video && "clip"].filter(Boolean);
  cell.style.setProperty("--index", index);
  cell.ariaSelected = item.id === state.current || state.selection.has(item.id);
  cell.classList.toggle("current", item.id === state.current);
  cell.ariaPosInSet = index + 1;
  cell.ariaSetSize = items.length;
  const label = [item.name, ...marks].join(", ");
  if (cell.ariaLabel !== label) {
    badges.replaceChildren(...marks.map((mark) => element("i", { className: mark.split(" ")[0], title: mark }, MARKS[mark])));
  }
  cell.ariaLabel = label;
  if (thumbnail?.address && image.src !== thumbnail.address) image.src = thumbnail.address;
  image.hidden = !thumbnail?.address;
  fault.textContent = thumbnail?.fault ? "Unreadable" : "";
}

function draw() {
  const first = Math.max(Math.floor(strip.scrollLeft / pitch()) - 1, 0);
  const inSight = items.slice(first, first + Math.ceil(strip.clientWidth / pitch()) + 3);
  const same = inSight.length === cells.size && [...cells.keys()].every((id, index) => id === inSight[index].id);
  cells = new Map(inSight.map((item) => [item.id, cells.get(item.id) ?? cellFor(item)]));
  inSight.forEach((item, index) => fill(cells.get(item.id), item, first + index));
  if (!same) $("reel").replaceChildren(...cells.values());
  wantThumbnails(inSight, draw);
}

strip.onscroll = draw;
strip.addEventListener("wheel", (event) => (strip.scrollLeft += event.deltaY), { passive: true });
new ResizeObserver(draw).observe(strip);
for (const button of $("filters").children) button.onclick = () => filterBy(button.value);

watch("items current selection filter records exported dragging online", () => {
  if (state.dragging) return;
  items = listed();
  $("strip").hidden = !state.items.length;
  $("reel").style.setProperty("--count", items.length);
  for (const button of $("filters").children) {
    button.ariaPressed = button.value === state.filter;
    button.lastChild.textContent = state.items.filter(FILTERS[button.value]).length;
  }
  const several = state.selection.size && new Set([...state.selection, state.current]).size;
  const index = items.findIndex(({ id }) => id === state.current);
  $("position").textContent = `${index + 1} of ${items.length}${several > 1 ? ` · ${several} selected` : ""}`;
  draw();
});

watch("current filter", () => {
  const index = items.findIndex(({ id }) => id === state.current);
  const [earliest, latest] = [(index + 2) * pitch() - strip.clientWidth, (index - 1) * pitch()];
  strip.scrollLeft = Math.min(Math.max(strip.scrollLeft, earliest), latest);
  strip.setAttribute("aria-activedescendant", `item-${state.current}`);
  draw();
});
