// The points of the radar and the LiDAR. `project` takes a point to its pixel, or to null.

import { themeColour, traceDisc } from "./canvas.js";

const STILL_MPS = 0.05;
const FEW_POINTS = 200;

// The rows of a table that `packed` in packing.py made.
export function unpacked(text, columns) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  const values = Float32Array.from(new Int16Array(bytes.buffer)).map((hundredths) => hundredths / 100);
  const rows = [];
  for (let start = 0; start < values.length; start += columns) rows.push(values.subarray(start, start + columns));
  return rows;
}

// Sorts rows of x, y, z and velocity by how they move. The keys are names of colours in theme.css.
export function byMotion(rows) {
  return {
    still: rows.filter((row) => Math.abs(row[3]) < STILL_MPS),
    approaching: rows.filter((row) => row[3] <= -STILL_MPS),
    receding: rows.filter((row) => row[3] >= STILL_MPS),
  };
}

// Takes what `byMotion` gives. A single chip's few dozen points are drawn larger than a cascade's thousands.
export function drawRadarPoints(context, project, groups, scale = 1) {
  const areFew = Object.values(groups).reduce((count, points) => count + points.length, 0) < FEW_POINTS;
  for (const [motion, points] of Object.entries(groups)) {
    context.fillStyle = themeColour(`--${motion}`);
    if (!areFew) {
      drawSquares(context, project, points, 2.5 * scale);
      continue;
    }
    context.beginPath();
    for (const pixel of points.map(project).filter(Boolean)) traceDisc(context, pixel, 3.5 * scale);
    context.fill();
  }
}

export function drawLidar(context, project, points) {
  context.fillStyle = themeColour("--lidar");
  drawSquares(context, project, points, 1.5);
}

// Squares are several times quicker to draw than discs.
export function drawSquares(context, project, points, size) {
  for (const point of points) {
    const pixel = project(point);
    if (pixel) context.fillRect(pixel[0] - size / 2, pixel[1] - size / 2, size, size);
  }
}
