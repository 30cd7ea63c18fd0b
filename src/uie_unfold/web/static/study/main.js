import { $, ask, request } from "../api.js";

let trial = null;

async function advance(url, body) {
  const name = $("name").value;
  $("scale").disabled = true; // until the next picture is on screen
  try {
    const state = await ask(url, { name, ...body });
    if (state.trial) {
      const query = new URLSearchParams({ name, trial: state.trial });
      const picture = await (await request(`/api/picture?${query}`)).blob();
      URL.revokeObjectURL($("picture").src);
      $("picture").src = URL.createObjectURL(picture);
      await $("picture").decode();
    }
    trial = state.trial;
    $("welcome").hidden = true;
    $("trial").hidden = !trial;
    $("thanks").hidden = Boolean(trial);
    $("count").textContent = `Picture ${state.done + 1} of ${state.total}`;
    $("problem").textContent = "";
  } catch (error) {
    $("problem").textContent = error.message;
  }
  $("scale").disabled = false;
}

$("welcome").onsubmit = (event) => {
  event.preventDefault();
  advance("/api/next");
};
for (const button of $("scale").children) {
  button.onclick = () => advance("/api/ratings", { trial, score: Number(button.value) });
}
addEventListener("keydown", (event) => {
  if (trial && !event.repeat) $("scale").children[event.key - 1]?.click();
});
