// What can be had from one picture besides an export: its stages, a LUT and its correction.

import { $, element } from "../api.js";
import { askAbout } from "./edits.js";
import { attempt } from "./notices.js";
import { currentItem, currentLook, state, watch } from "./store.js";

const UNSEEN = 1; // ΔE

export function download(href, name = "") {
  element("a", { href, download: name }).click();
}

function save(text, item, suffix) {
  const address = URL.createObjectURL(new Blob([text]));
  download(address, item.name.split("/").pop().replace(/\.[^.]*$/, suffix));
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

export function saveLut() {
  const item = currentItem();
  attempt("Making the LUT…", item, async () => {
    const { text, difference } = await askAbout(item, "lut");
    save(text, item, ".cube");
    const why = "A LUT is the same all over the frame, with no local contrast, denoising or crop";
    const how = difference < UNSEEN ? "Its colours match" : `Its colours are ΔE ${difference.toFixed(1)} from`;
    return { id: "lut", text: `${why}. ${how} the picture on screen.`, stays: true };
  });
}

export function saveCorrection() {
  const item = currentItem();
  attempt("Saving the correction…", item, async () => {
    save((await askAbout(item, "correction")).text, item, ".json");
    const own = currentLook().correction || state.saved;
    return own ? "Saved for --correction." : "Saved for --correction, as a lock: the same all over the frame.";
  });
}

watch("tool current time", () => {
  const [item, time] = [currentItem(), state.time];
  $("stages").replaceChildren();
  if (state.tool !== "explain" || state.playing) return;
  attempt("Running the stages…", item, async () => {
    const panels = await askAbout(item, "explanation");
    if (state.current !== item.id || state.time !== time) return;
    const figure = ([caption, src]) => element("figure", {}, element("img", { src, alt: "" }), element("figcaption", {}, caption));
    $("stages").replaceChildren(...Object.entries(panels).map(figure));
  });
});

watch("tool current records", () => {
  const look = currentLook();
  const differences = [
    (look.correction || state.saved) && "This picture uses another correction, so the editor does not show this result.",
    Object.keys(look).some((name) => name !== "correction") && "Your adjustments come afterwards, and are not shown here.",
    currentItem()?.video && "This is one frame alone; the clip's colour is steadied over time.",
  ];
  $("explained").textContent = ["The automatic correction, stage by stage.", ...differences.filter(Boolean)].join(" ");
});
