// The floor, with its distances from the radar, and the radar itself. The floor's origin is under the radar.

import { FONT, themeColour, traceLine } from "./canvas.js";

const RAYS_DEG = [-90, -60, -30, 0, 30, 60, 90];
const ARC_STEP_DEG = 3;
const MOST_RINGS = 14;
const LABEL_SPACING_PX = 34;
const RADAR_HALF_SIZE_M = [0.025, 0.08, 0.08];

// A half disc in front of the radar, with a ring at each metre, or at every few if it is large.
// `project` takes a point to its pixel, or to null. The distances are written along the bearing `labelsDeg`.
export function drawFloor(context, project, reachM, labelsDeg = 0) {
  const stepM = Math.ceil(reachM / MOST_RINGS);
  const distances = [];
  for (let distance = stepM; distance < reachM + stepM; distance += stepM) distances.push(distance);

  // It is filled ring by ring, since the parts that lie behind the camera must be left out.
  context.beginPath();
  for (const distance of distances) {
    const inner = arc(distance - stepM).map(project);
    const outer = arc(distance).map(project);
    const seen = [...outer.keys()].filter((step) => inner[step] && outer[step]);
    traceLine(context, [...seen.map((step) => outer[step]), ...seen.reverse().map((step) => inner[step])]);
  }
  context.fillStyle = themeColour("--floor");
  context.fill();

  context.beginPath();
  for (const distance of distances) traceLine(context, arc(distance).map(project));
  for (const bearing of RAYS_DEG) {
    const points = [0, ...distances].map((distance) => onFloor(distance, bearing));
    traceLine(context, points.map(project));
  }
  context.strokeStyle = themeColour("--floor-line");
  context.lineWidth = 1;
  context.stroke();

  context.font = `12px ${FONT}`;
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.fillStyle = themeColour("--muted");
  let last = null;
  for (const distance of distances) {
    const pixel = project(onFloor(distance, labelsDeg));
    if (!pixel || (last && Math.hypot(pixel[0] - last[0], pixel[1] - last[1]) < LABEL_SPACING_PX)) continue;
    context.fillText(`${distance} m`, pixel[0], pixel[1]);
    last = pixel;
  }
}

function onFloor(distance, bearingDeg) {
  const bearing = (bearingDeg * Math.PI) / 180;
  return [distance * Math.cos(bearing), distance * Math.sin(bearing), 0];
}

function arc(distance) {
  const points = [];
  for (let bearing = -90; bearing <= 90; bearing += ARC_STEP_DEG) points.push(onFloor(distance, bearing));
  return points;
}

// A blue box on a pole. `toFloor` is the radar's pose, as the rows of a 4 x 4 matrix.
export function drawRadar(context, project, toFloor) {
  const [x, y, z] = RADAR_HALF_SIZE_M;
  const pixelOf = (point) => project(toFloor.slice(0, 3).map((row) => placed(row, point)));
  const face = (ahead) => [[ahead, y, z], [ahead, -y, z], [ahead, -y, -z], [ahead, y, -z], [ahead, y, z]].map(pixelOf);
  const front = face(x);
  const back = face(-x);
  if ([...front, ...back].includes(null)) return;

  context.beginPath();
  traceLine(context, [project([0, 0, 0]), pixelOf([0, 0, 0])]);
  context.strokeStyle = themeColour("--muted");
  context.lineWidth = 2;
  context.stroke();

  const sides = [0, 1, 2, 3].map((corner) => [front[corner], front[corner + 1], back[corner + 1], back[corner]]);
  context.fillStyle = themeColour("--radar");
  context.strokeStyle = themeColour("--radar");
  for (const corners of [front, back, ...sides]) {
    context.beginPath();
    traceLine(context, corners);
    context.fill();
    context.stroke();
  }
}

function placed(row, point) {
  return row[0] * point[0] + row[1] * point[1] + row[2] * point[2] + row[3];
}
