// People, drawn from their 15 joints. A person has `joints`, and a `colour` of three bytes.

import { traceDisc, traceLine } from "./canvas.js";

// The rows of `Joint` in rtpose_core/people/skeleton.py.
export const PELVIS = 0;
export const HEAD = 8;
const THORAX = 7;
const TRUNK_CORNERS = [1, 4, 9, 7, 12];
const TRUNK_EDGE_RADIUS_M = 0.05;
const HEAD_RADIUS_M = 0.105;
// Each limb has its two joints, and its radius at each of them.
const LIMBS = [
  [1, 2, 0.07, 0.052],
  [2, 3, 0.052, 0.036],
  [4, 5, 0.07, 0.052],
  [5, 6, 0.052, 0.036],
  [9, 10, 0.046, 0.037],
  [10, 11, 0.037, 0.03],
  [12, 13, 0.046, 0.037],
  [13, 14, 0.037, 0.03],
];
const SPINE = [PELVIS, THORAX, 0.085, 0.075];
const NECK = [THORAX, HEAD, 0.04, 0.04];
const STICKS = [[3, 2, 1, 0, 4, 5, 6], [11, 10, 9, 7, 12, 13, 14], [0, 7, 8]];

export function cssColour([red, green, blue], brightness = 1, opacity = 1) {
  return `rgb(${red * brightness} ${green * brightness} ${blue * brightness} / ${opacity})`;
}

export function highest(joints) {
  return Math.max(...joints.map((joint) => joint[2]));
}

// Solid figures. Far parts are drawn first, so that near ones cover them.
export function drawBodies(context, camera, people) {
  const parts = people.flatMap((person) => bodyParts(camera, person));
  parts.sort((a, b) => b.depth - a.depth);
  for (const { shapes, colour } of parts) {
    // Three coats, each narrower and brighter than the last, make a part look round.
    for (const [width, brightness] of [[1, 0.62], [0.8, 0.84], [0.5, 1]]) {
      context.fillStyle = cssColour(colour, brightness);
      context.strokeStyle = context.fillStyle;
      for (const drawShape of shapes) drawShape(context, width);
    }
  }
}

function bodyParts(camera, { joints, colour }) {
  const pixels = joints.map((joint) => camera.project(joint));
  if (pixels.includes(null)) return [];
  const scale = camera.pixelsPerMetre(pixels[PELVIS][2]);
  const depthOf = (first, second) => (pixels[first][2] + pixels[second][2]) / 2;
  const limb = ([first, second, firstM, secondM]) => (context, width) =>
    fillTaper(context, pixels[first], pixels[second], firstM * scale * width, secondM * scale * width);
  const trunk = (context, width) => {
    context.beginPath();
    traceLine(context, TRUNK_CORNERS.map((joint) => pixels[joint]));
    context.closePath();
    context.lineWidth = 2 * TRUNK_EDGE_RADIUS_M * scale * width;
    context.fill();
    context.stroke();
  };
  const head = limb([HEAD, HEAD, HEAD_RADIUS_M, HEAD_RADIUS_M]);

  const parts = [{ shapes: [trunk, limb(SPINE), limb(NECK), head], depth: depthOf(PELVIS, THORAX), colour }];
  for (let upper = 0; upper < LIMBS.length; upper += 2) {
    const shapes = [limb(LIMBS[upper]), limb(LIMBS[upper + 1])];
    const [middle, end] = LIMBS[upper + 1];
    parts.push({ shapes, depth: depthOf(middle, end), colour });
  }
  return parts;
}

// Two discs, and all that lies between them.
function fillTaper(context, start, end, startRadius, endRadius) {
  const across = Math.atan2(end[1] - start[1], end[0] - start[0]) + Math.PI / 2;
  context.beginPath();
  context.arc(start[0], start[1], startRadius, across, across + Math.PI);
  context.arc(end[0], end[1], endRadius, across + Math.PI, across + 2 * Math.PI);
  context.fill();
}

// Thin lines through the pixels of 15 joints, any of which may be null. The head is a ring.
export function drawSticks(context, pixels, colour, lineWidth) {
  context.beginPath();
  for (const stick of STICKS) traceLine(context, stick.map((joint) => pixels[joint]));
  if (pixels[HEAD] && pixels[THORAX] && pixels[PELVIS]) {
    const spine = Math.hypot(pixels[THORAX][0] - pixels[PELVIS][0], pixels[THORAX][1] - pixels[PELVIS][1]);
    traceDisc(context, pixels[HEAD], spine / 6);
  }
  context.strokeStyle = colour;
  context.lineWidth = lineWidth;
  context.stroke();
}
