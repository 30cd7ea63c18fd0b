import { $, ask, request } from "../api.js";

const LOOK_MS = 400; // no one judges a picture in less, so an earlier press was meant for the last
let state = {};

function show(part) {
  for (const id of ["welcome", "known", "trial", "thanks"]) $(id).hidden = id !== part;
  $("undo").hidden = !state.last || !["trial", "thanks"].includes(part);
}

async function present() {
  if (!state.trial) return show("thanks");
  const query = new URLSearchParams({ name: $("name").value, trial: state.trial });
  const picture = await (await request(`/api/picture?${query}`)).blob();
  URL.revokeObjectURL($("picture").src);
  $("picture").src = URL.createObjectURL(picture);
  await $("picture").decode();
  $("count").textContent = `Picture ${state.done + 1} of ${state.total}`;
  show("trial");
}

function greet() {
  if (!state.done) return present();
  const rated = state.trial ? `${state.done} of the ${state.total}` : "all the";
  $("who").textContent = `“${$("name").value.trim()}” has already rated ${rated} pictures.`;
  $("resume").hidden = !state.trial;
  show("known");
}

// The scale stays off until the picture that it would rate is on screen.
async function advance(url, body, next = present) {
  $("scale").disabled = $("undo").disabled = true;
  $("problem").textContent = "";
  try {
    state = await ask(url, { name: $("name").value, ...body });
    await next();
    setTimeout(() => ($("scale").disabled = $("undo").disabled = false), LOOK_MS);
  } catch (error) {
    $("problem").textContent = `${error.message} Your ratings so far are saved.`;
    show("welcome");
  }
}

$("welcome").onsubmit = (event) => {
  event.preventDefault();
  advance("/api/next", {}, greet);
};
$("resume").onclick = () => advance("/api/next");
$("undo").onclick = (event) => event.detail < 2 && advance("/api/undo", { trial: state.last });
for (const button of $("scale").children) {
  button.onclick = (event) => event.detail < 2 && advance("/api/ratings", { trial: state.trial, score: Number(button.value) });
}
addEventListener("keydown", (event) => {
  if (event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  if (!$("trial").hidden) $("scale").children[event.key - 1]?.click();
  if (!$("undo").hidden && event.key === "Backspace") $("undo").click();
});
