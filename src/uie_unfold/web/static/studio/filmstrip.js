// The row of thumbnails. Only those in sight exist, so thousands cost no more than a dozen.

import { $, element } from "../api.js";

const PITCH = 102;
const MARGIN = 8;
const SETTLE_MS = 80; // thumbnails that only fly past are never fetched

export class Filmstrip {
  items = [];
  #shown = new Map();
  #current = -1;

  constructor(onSelect) {
    this.onSelect = onSelect;
    const strip = $("filmstrip");
    strip.onscroll = () => this.#update();
    strip.addEventListener("wheel", (event) => (strip.scrollLeft += event.deltaY), { passive: true });
    new ResizeObserver(() => this.#update()).observe(strip);
  }

  add(items) {
    this.items = this.items.concat(items);
    $("filmstrip").hidden = !this.items.length;
    $("reel").style.width = `${this.items.length * PITCH + MARGIN}px`;
    this.#update();
  }

  mark(index) {
    this.#current = index;
    const strip = $("filmstrip");
    const earliest = (index + 1) * PITCH + MARGIN - strip.clientWidth;
    strip.scrollLeft = Math.min(Math.max(strip.scrollLeft, earliest), index * PITCH);
    this.#update();
  }

  #update() {
    const { scrollLeft, clientWidth } = $("filmstrip");
    const first = Math.max(Math.floor(scrollLeft / PITCH) - 1, 0);
    const end = Math.min(Math.ceil((scrollLeft + clientWidth) / PITCH) + 1, this.items.length);
    for (const [index, button] of this.#shown) {
      if (index >= first && index < end) continue;
      button.querySelector("img")?.removeAttribute("src");
      button.remove();
      this.#shown.delete(index);
    }
    for (let index = first; index < end; index++) {
      if (!this.#shown.has(index)) this.#shown.set(index, this.#button(index));
      this.#shown.get(index).ariaCurrent = index === this.#current;
    }
  }

  #button(index) {
    const { id, name, video } = this.items[index];
    const image = element("img", { alt: "", draggable: false, fetchPriority: "low" });
    image.onerror = () => image.replaceWith(element("span", { className: "fault" }, "Unreadable"));
    const button = element("button", { title: name, ariaLabel: name }, image);
    button.classList.toggle("video", video);
    button.style.left = `${MARGIN + index * PITCH}px`;
    button.onclick = () => this.onSelect(index);
    setTimeout(() => button.isConnected && (image.src = `/api/items/${id}/thumbnail`), SETTLE_MS);
    return $("reel").appendChild(button);
  }
}
