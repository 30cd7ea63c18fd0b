// The picture: a before-and-after wipe, fitted to the window or at 100%.

import { $ } from "../api.js";

const MARGIN = 14;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Viewer {
  size = null; // of the full picture
  before = null; // each side is { whole, detail }: a reduced bitmap, and a region at full size
  after = null;
  zoomed = false;
  onlyBefore = false;
  #wipe = 0.5;
  #center = [0.5, 0.5];

  constructor(onMoved) {
    this.onMoved = onMoved;
    const canvas = $("canvas");
    this.#drag($("wipe"), (event) => this.#wipeTo(event));
    this.#drag(canvas, (event) => (this.zoomed ? this.#pan(event) : this.#wipeTo(event)));
    $("wipe").onkeydown = (event) => {
      const step = { ArrowLeft: -0.05, ArrowRight: 0.05 }[event.key];
      if (!step) return;
      event.stopPropagation();
      this.#wipe = clamp(this.#wipe + step, 0, 1);
      this.draw();
    };
    new ResizeObserver(() => this.#moved()).observe(canvas);
  }

  // Toward the point under the pointer, if there is one.
  zoom(zoomed, event) {
    if (event && zoomed) {
      const { x, y, width, height } = this.#place();
      const ratio = devicePixelRatio;
      this.#center = [(event.offsetX * ratio - x) / width, (event.offsetY * ratio - y) / height];
    }
    this.zoomed = zoomed;
    $("stage").classList.toggle("zoomed", zoomed);
    this.#moved();
  }

  // Left, top, right and bottom of what is in sight, if that needs more than the reduced bitmap.
  get region() {
    if (!this.zoomed || !this.size) return null;
    const { x, y } = this.#place();
    const [left, top, right, bottom] = this.#visible();
    return [left - x, top - y, right - x, bottom - y];
  }

  draw() {
    const canvas = $("canvas");
    const ratio = devicePixelRatio;
    canvas.width = Math.round(canvas.clientWidth * ratio);
    canvas.height = Math.round(canvas.clientHeight * ratio);
    $("wipe").hidden = !this.after || this.onlyBefore;
    if (!this.after) return;
    const [left, top, right, bottom] = this.#visible();
    const split = Math.round(left + (right - left) * (this.onlyBefore ? 1 : this.#wipe));
    this.#paint(this.before, 0, split);
    this.#paint(this.after, split, canvas.width);
    const [x, y, height] = [split, top, bottom - top].map((length) => `${length / ratio}px`);
    Object.assign($("wipe").style, { left: x, top: y, height });
    $("wipe").ariaValueNow = Math.round(100 * this.#wipe);
  }

  #paint({ whole, detail }, from, to) {
    const context = $("canvas").getContext("2d");
    const { x, y, width, height } = this.#place();
    context.save();
    context.beginPath();
    context.rect(from, 0, to - from, context.canvas.height);
    context.clip();
    context.imageSmoothingQuality = "high";
    context.drawImage(whole, x, y, width, height);
    if (this.zoomed && detail) context.drawImage(detail.bitmap, x + detail.left, y + detail.top);
    context.restore();
  }

  // Where the full picture lies on the canvas, in device pixels.
  #place() {
    const room = [$("canvas").width, $("canvas").height];
    const margin = 2 * MARGIN * devicePixelRatio;
    const fit = Math.min(...room.map((side, axis) => (side - margin) / this.size[axis]));
    const [width, height] = this.size.map((side) => Math.round(side * (this.zoomed ? 1 : fit)));
    const [x, y] = [width, height].map((side, axis) => {
      const reach = Math.min(room[axis] / side, 1) / 2;
      this.#center[axis] = clamp(this.#center[axis], reach, 1 - reach);
      return Math.round(room[axis] / 2 - side * this.#center[axis]);
    });
    return { x, y, width, height };
  }

  #visible() {
    const { x, y, width, height } = this.#place();
    const canvas = $("canvas");
    const right = Math.min(x + width, canvas.width);
    return [Math.max(x, 0), Math.max(y, 0), right, Math.min(y + height, canvas.height)];
  }

  #drag(target, move) {
    target.onpointerdown = (event) => {
      if (!this.after) return;
      target.setPointerCapture(event.pointerId);
      move(event);
    };
    target.onpointermove = (event) => target.hasPointerCapture(event.pointerId) && move(event);
  }

  #wipeTo(event) {
    const [left, , right] = this.#visible();
    const x = (event.clientX - $("canvas").getBoundingClientRect().left) * devicePixelRatio;
    this.#wipe = clamp((x - left) / (right - left), 0, 1);
    this.draw();
  }

  #pan({ movementX, movementY }) {
    [movementX, movementY].forEach((moved, axis) => {
      this.#center[axis] -= (moved * devicePixelRatio) / this.size[axis];
    });
    this.#moved();
  }

  #moved() {
    this.draw();
    if (this.zoomed) this.onMoved();
  }
}
