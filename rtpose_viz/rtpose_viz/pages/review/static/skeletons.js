// Skeletons with a handle on each joint. All views draw them alike, from the joints' pixels.

import { FONT, themeColour, traceDisc, traceLine } from "./canvas.js";

export const PELVIS = 0;
const HEAD = 8;
const REACH_PX = 10;
const LETTERED_RADIUS_PX = 5.5;
const OUTLINE = "#000";

// A figure is { person, index, isChosen, pixels, pixelsPerMetre }. A joint that cannot be seen has the pixel null.
export function drawFigures(context, figures, setup) {
  for (const figure of chosenFirst(figures).reverse()) {
    context.globalAlpha = figure.isChosen ? 1 : 0.75;
    drawBones(context, figure, setup.bones);
    drawHandles(context, figure, setup.jointNames);
    const seen = figure.pixels.filter(Boolean);
    if (figure.pixels[HEAD]) {
      const top = Math.min(...seen.map((pixel) => pixel[1]));
      const text = figure.isChosen ? `▼ ${figure.person.id}` : `${figure.person.id}`;
      drawTag(context, text, [figure.pixels[HEAD][0], top - 14 - 2 * handleRadius(figure)], figure.person.colour);
    }
  }
  context.globalAlpha = 1;
}

// The joint under the pointer, as { figure, joint }, or null.
// The pelvis is drawn on top, so a press on it takes it even where a hip or a hand is nearer to the pointer.
export function jointAt(figures, pointer) {
  let nearest = null;
  let nearestPx = REACH_PX;
  for (const figure of chosenFirst(figures)) {
    for (const [joint, pixel] of figure.pixels.entries()) {
      if (!pixel) continue;
      const across = Math.abs(pixel[0] - pointer[0]);
      const down = Math.abs(pixel[1] - pointer[1]);
      if (joint === PELVIS && Math.max(across, down) <= pelvisRadius(figure)) return { figure, joint };
      if (Math.hypot(across, down) < nearestPx) {
        nearest = { figure, joint };
        nearestPx = Math.hypot(across, down);
      }
    }
  }
  return nearest;
}

export function drawTag(context, text, pixel, colour) {
  setFont(context, 13);
  context.lineWidth = 3;
  context.strokeStyle = OUTLINE;
  context.strokeText(text, pixel[0], pixel[1]);
  context.fillStyle = colour;
  context.fillText(text, pixel[0], pixel[1]);
}

function chosenFirst(figures) {
  return [...figures].sort((one, other) => other.isChosen - one.isChosen);
}

function handleRadius(figure) {
  return Math.min(Math.max(0.03 * figure.pixelsPerMetre, 2), 7);
}

function pelvisRadius(figure) {
  return handleRadius(figure) + 1.5;
}

function drawBones(context, figure, bones) {
  const width = Math.max(0.7 * handleRadius(figure), 2);
  context.beginPath();
  for (const bone of bones) traceLine(context, bone.map((joint) => figure.pixels[joint]));
  stroke(context, OUTLINE, width + 1.5);
  stroke(context, figure.person.colour, width);

  // A flaw gets a ring around each of its joints, and the bones between them change colour.
  context.beginPath();
  for (const flaw of figure.person.flaws) {
    const flawedBones = bones.filter((bone) => bone.every((joint) => flaw.joints.includes(joint)));
    for (const bone of flawedBones) traceLine(context, bone.map((joint) => figure.pixels[joint]));
    const pixels = flaw.joints.map((joint) => figure.pixels[joint]).filter(Boolean);
    for (const pixel of pixels) traceDisc(context, pixel, handleRadius(figure) + 5);
  }
  stroke(context, themeColour("--flagged"), 2.5);
}

function drawHandles(context, figure, jointNames) {
  const colours = { left: themeColour("--left-joint"), right: themeColour("--right-joint") };
  setFont(context, 9);
  for (let joint = jointNames.length - 1; joint >= PELVIS; joint--) {
    const pixel = figure.pixels[joint];
    if (!pixel) continue;
    context.beginPath();
    if (joint === PELVIS) {
      const radius = pelvisRadius(figure);
      context.rect(pixel[0] - radius, pixel[1] - radius, 2 * radius, 2 * radius);
    } else {
      traceDisc(context, pixel, handleRadius(figure));
    }
    const side = jointNames[joint].split(" ")[0];
    context.fillStyle = colours[side] ?? "#fff";
    context.fill();
    stroke(context, OUTLINE, 1);
    if (side in colours && handleRadius(figure) >= LETTERED_RADIUS_PX) {
      context.fillStyle = OUTLINE;
      context.fillText(side[0].toUpperCase(), pixel[0], pixel[1] + 0.5);
    }
  }
}

function setFont(context, sizePx) {
  context.font = `bold ${sizePx}px ${FONT}`;
  context.textAlign = "center";
  context.textBaseline = "middle";
}

function stroke(context, colour, width) {
  context.strokeStyle = colour;
  context.lineWidth = width;
  context.stroke();
}
