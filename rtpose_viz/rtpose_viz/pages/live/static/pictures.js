// The pictures beside the scene: the view from above, and the cameras.

import { PELVIS, cssColour, drawSticks } from "./bodies.js";
import { FONT, clearedContext, themeColour, traceDisc } from "./canvas.js";
import { drawFloor } from "./floor.js";
import { drawRadarPoints } from "./points.js";
import { floorReach } from "./scene.js";

const LEAST_REACH_M = 6;
const MARGIN_PX = 10;
const RING_PX = 8;

// Forward is up, and left is left. It widens for someone far away, and stays so until the next run.
export class ViewFromAbove {
  #canvas = document.querySelector("#above canvas");
  #run = null;
  #reachM = LEAST_REACH_M;
  #sideM = 0;

  show({ run, people, labelled, points }, echoes) {
    if (run !== this.#run) {
      this.#run = run;
      this.#reachM = LEAST_REACH_M;
      this.#sideM = 0;
    }
    const poses = [...people.map((person) => person.joints), ...labelled];
    this.#reachM = floorReach(poses, Math.max(this.#reachM, echoes ? echoes.corners[0][0] : 0));
    this.#sideM = Math.max(this.#sideM, ...poses.map((joints) => Math.ceil(Math.abs(joints[PELVIS][1]) + 0.5)));

    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const scale = Math.min((height - 2 * MARGIN_PX) / this.#reachM, width / 2 / this.#sideM);
    const project = ([x, y]) => [width / 2 - scale * y, height - MARGIN_PX - scale * x];
    const context = clearedContext(this.#canvas);
    drawFloor(context, project, this.#reachM);
    if (echoes) drawEchoes(context, project, echoes);
    drawRadarPoints(context, project, points, 0.6);
    context.fillStyle = themeColour("--radar");
    context.fillRect(width / 2 - 5, height - MARGIN_PX - 2, 10, 6);
    for (const person of people) drawRing(context, project(person.joints[PELVIS]), person);
  }
}

// The picture's black lets the floor's rings show through.
function drawEchoes(context, project, { image, corners }) {
  const [topLeft, topRight, bottomLeft] = corners.map(project);
  const across = [topRight[0] - topLeft[0], topRight[1] - topLeft[1]];
  const down = [bottomLeft[0] - topLeft[0], bottomLeft[1] - topLeft[1]];
  context.save();
  context.globalCompositeOperation = "lighten";
  context.transform(...across, ...down, ...topLeft);
  context.drawImage(image, 0, 0, 1, 1);
  context.restore();
}

function drawRing(context, pixel, { id, colour }) {
  context.beginPath();
  traceDisc(context, pixel, RING_PX);
  context.strokeStyle = cssColour(colour);
  context.lineWidth = 2;
  context.stroke();
  context.font = `600 12px ${FONT}`;
  context.textAlign = "left";
  context.fillStyle = cssColour(colour);
  context.fillText(id, pixel[0] + RING_PX + 4, pixel[1]);
}

// A picture comes with the people of its own frame.
export function showCameras(cameras) {
  for (const side of ["left", "right"]) {
    const section = document.querySelector(`#${side}-camera`);
    section.hidden = !cameras[side];
    if (section.hidden) continue;
    const { image, people } = cameras[side];
    const canvas = section.querySelector("canvas");
    canvas.width = image.width;
    canvas.height = image.height;
    const context = canvas.getContext("2d");
    context.drawImage(image, 0, 0);
    context.lineJoin = "round";
    for (const { joints, colour } of people) {
      const pixels = joints.map((shares) => shares && [shares[0] * image.width, shares[1] * image.height]);
      drawSticks(context, pixels, cssColour(colour), 3);
    }
  }
}
