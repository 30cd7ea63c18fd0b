const BINS = 64;
const SIDE = 160;
const COLORS = ["#c33", "#2a3", "#35d"]; // they add up to a light grey

export function drawHistogram(canvas, bitmap) {
  const sampler = new OffscreenCanvas(SIDE, SIDE).getContext("2d", { willReadFrequently: true });
  sampler.imageSmoothingEnabled = false;
  sampler.drawImage(bitmap, 0, 0, SIDE, SIDE);
  const counts = COLORS.map(() => new Array(BINS).fill(0));
  sampler.getImageData(0, 0, SIDE, SIDE).data.forEach((value, index) => {
    if (index % 4 < 3) counts[index % 4][(value * BINS) >> 8]++;
  });
  // A clipped channel would dwarf the rest, so the end bins don't set the scale.
  const tallest = Math.max(1, ...counts.flatMap((bins) => bins.slice(1, -1)));
  const { width, height } = canvas;
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, width, height);
  context.globalCompositeOperation = "lighter";
  counts.forEach((bins, channel) => {
    context.beginPath();
    context.moveTo(0, height);
    bins.forEach((count, bin) => {
      context.lineTo((bin * width) / (BINS - 1), height * (1 - (0.92 * count) / tallest));
    });
    context.lineTo(width, height);
    context.fillStyle = COLORS[channel];
    context.fill();
  });
}
