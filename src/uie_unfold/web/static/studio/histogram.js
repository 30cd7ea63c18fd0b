const COLORS = ["#c33", "#2a3", "#35d"]; // they add up to a light grey

// `counts` holds each channel's bins. Without it, the canvas is left empty.
export function drawHistogram(canvas, counts = []) {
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
      context.lineTo((bin * width) / (bins.length - 1), height * (1 - (0.92 * count) / tallest));
    });
    context.lineTo(width, height);
    context.fillStyle = COLORS[channel];
    context.fill();
  });
}
