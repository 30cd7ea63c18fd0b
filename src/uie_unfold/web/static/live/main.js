import { $, ask, request } from "../api.js";

const STATUS_MS = 500;
const pause = () => new Promise((resolve) => setTimeout(resolve, STATUS_MS));

async function showFrame(after) {
  const response = await request(`/api/frame?after=${after}`);
  document.body.classList.toggle("live", response.status === 200);
  if (response.status !== 200) return after;
  const bitmap = await createImageBitmap(await response.blob());
  Object.assign($("picture"), { width: bitmap.width, height: bitmap.height });
  $("picture").getContext("bitmaprenderer").transferFromImageBitmap(bitmap);
  return response.headers.get("frame-number");
}

async function showStatus() {
  try {
    const { state, source, fps, delay_ms, dropped } = await ask("/api/status");
    $("state").textContent = state;
    $("source").textContent = source;
    $("figures").textContent = `${fps.toFixed(1)} fps · ${delay_ms} ms delay · ${dropped} dropped`;
  } catch (error) {
    $("state").textContent = error.message;
    document.body.classList.remove("live");
  }
}

setInterval(showStatus, STATUS_MS);
for (let number = 0; ; ) number = await showFrame(number).catch(() => pause().then(() => 0));
