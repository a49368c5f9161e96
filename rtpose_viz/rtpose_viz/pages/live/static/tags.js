// The tag above each person, with their id, posture and sigma.

import { HEAD, cssColour, highest } from "./bodies.js";
import { FONT, themeColour, traceLine } from "./canvas.js";
import { sigmaText } from "./panels.js";

const ABOVE_HEAD_M = 0.22;
const HEIGHT_PX = 22;
const PADDING_PX = 8;
const GAP_PX = 2;

// A tag that would cover another tag or a person is moved up, and keeps a line to its own person.
export function drawTags(context, project, people, canvasWidth) {
  context.font = `600 13px ${FONT}`;
  const bodies = people.map((person) => boxAround(person.joints.map(project).filter(Boolean)));
  const tags = [];
  for (const person of people.toSorted((a, b) => a.id - b.id)) {
    const [x, y] = person.joints[HEAD];
    const anchor = project([x, y, highest(person.joints) + ABOVE_HEAD_M]);
    if (!anchor || anchor[0] < 0 || anchor[0] > canvasWidth || anchor[1] < 0) continue;
    const text = [person.id, person.posture, sigmaText(person)].filter((part) => part !== "").join(" · ");
    const width = context.measureText(text).width + 2 * PADDING_PX;
    const left = Math.min(Math.max(anchor[0] - width / 2, GAP_PX), canvasWidth - width - GAP_PX);
    const tag = { left, top: anchor[1] - HEIGHT_PX, width, height: HEIGHT_PX, text, anchor, colour: person.colour };
    const covers = (boxes) => boxes.some((box) => overlap(tag, box));
    while (tag.top > 0 && (covers(tags) || covers(bodies))) tag.top -= GAP_PX;
    while (tag.top < GAP_PX || covers(tags)) tag.top += GAP_PX; // there was no room above
    tags.push(tag);
  }
  context.lineWidth = 1;
  for (const tag of tags) drawLine(context, tag);
  for (const tag of tags) drawTag(context, tag);
}

function drawLine(context, { top, height, anchor, colour }) {
  context.beginPath();
  traceLine(context, [anchor, [anchor[0], top + height]]);
  context.strokeStyle = cssColour(colour, 1, 0.7);
  context.stroke();
}

function drawTag(context, { left, top, width, height, text, colour }) {
  context.beginPath();
  context.roundRect(left, top, width, height, height / 2);
  context.fillStyle = themeColour("--panel");
  context.strokeStyle = cssColour(colour);
  context.fill();
  context.stroke();
  context.textAlign = "center";
  context.textBaseline = "middle";
  context.fillStyle = themeColour("--text");
  context.fillText(text, left + width / 2, top + height / 2 + 1);
}

function boxAround(pixels) {
  const columns = pixels.map((pixel) => pixel[0]);
  const rows = pixels.map((pixel) => pixel[1]);
  const left = Math.min(...columns);
  const top = Math.min(...rows);
  return { left, top, width: Math.max(...columns) - left, height: Math.max(...rows) - top };
}

function overlap(a, b) {
  const across = a.left < b.left + b.width + GAP_PX && b.left < a.left + a.width + GAP_PX;
  return across && a.top < b.top + b.height + GAP_PX && b.top < a.top + a.height + GAP_PX;
}
