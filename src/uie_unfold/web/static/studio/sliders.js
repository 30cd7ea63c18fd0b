// One slider for each part of the Edit. Their ranges come from the server.

import { $, element } from "../api.js";
import { adjust } from "./edits.js";
import { currentLook, set, state, watch } from "./store.js";

const PLACES = { strength: "basic", warmth: "basic", exposure: "basic", tint: "colour", saturation: "colour" };
Object.assign(PLACES, { shadows: "tone", highlights: "tone" }); // the rest go under "texture"
const LABELS = { specks: "Remove specks", detail: "Local contrast" };

// Makes a range input change one part of the look. A drag is one step of undo.
export function drive(input, name, usual) {
  let gesture = {};
  input.oninput = () => {
    const value = Number(input.value);
    adjust({ [name]: value === usual ? undefined : value }, { gesture });
  };
  input.onchange = () => (gesture = {});
  input.onpointerdown = () => set({ dragging: true });
  input.ondblclick = () => adjust({ [name]: undefined });
}
for (const end of ["pointerup", "pointercancel"]) addEventListener(end, () => set({ dragging: false }));

export const signed = (value, digits = 0) => (value > 0 ? "+" : value < 0 ? "−" : "") + Math.abs(value).toFixed(digits);

function shownValue(name, value, slider) {
  if (value === null) return "Auto";
  if (name === "exposure") return signed(value, 2);
  return slider.low < 0 ? signed(100 * value) : `${Math.round(100 * value)}%`;
}

function build(name, slider) {
  const input = element("input", { id: name, type: "range", min: slider.low, max: slider.high, step: 0.01 });
  const text = LABELS[name] ?? name[0].toUpperCase() + name.slice(1);
  const label = element("label", { htmlFor: name, ondblclick: () => adjust({ [name]: undefined }) }, text);
  drive(input, name, slider.default);
  $(PLACES[name] ?? "texture").append(element("div", { className: "slider", title: slider.help }, label, element("output"), input));
  return input;
}

watch("sliders current records", () => {
  const look = currentLook();
  for (const [name, slider] of Object.entries(state.sliders)) {
    const input = $(name) ?? build(name, slider);
    const value = look[name] ?? slider.default;
    input.value = value ?? 1;
    input.previousSibling.textContent = shownValue(name, value, slider);
    input.parentNode.classList.toggle("moved", name in look);
  }
});
