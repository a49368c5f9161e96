// The 3D scene. The floor and the LiDAR have a canvas of their own, which is drawn less often than the people's.

import { PELVIS, cssColour, drawBodies, drawSticks } from "./bodies.js";
import { Camera } from "./camera.js";
import { clearedContext, themeColour, traceDisc, traceLine } from "./canvas.js";
import { drawFloor, drawRadar } from "./floor.js";
import { Framing } from "./framing.js";
import { drawLidar, drawRadarPoints } from "./points.js";
import { drawTags } from "./tags.js";

const FLOOR_REACH_M = 10;
const LIDAR_OPACITY = 0.6;
const FOOT_RING_M = 0.35;
// The view's own moves pause between their steps, to spare a machine that also runs the radar.
const MOVE_STEP_MS = 25;
const ZOOM_PER_WHEEL_PX = 0.0015;

export class Scene {
  #stage = document.querySelector("#stage");
  #resetButton = document.querySelector("#reset");
  #camera = new Camera();
  #framing = new Framing(this.#camera);
  #project = (point) => this.#camera.project(point);
  #roomDrawn = { view: "", lidar: null };
  #content = null;
  #isDrawRequested = false;

  constructor() {
    const stage = this.#stage;
    const canvas = document.querySelector("#scene");
    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", (event) => {
      if (!canvas.hasPointerCapture(event.pointerId)) return;
      this.#camera.orbit(event.movementX, event.movementY);
      this.#framing.jump();
      this.#requestDraw();
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#framing.zoomAt([event.offsetX, event.offsetY], Math.exp(-event.deltaY * ZOOM_PER_WHEEL_PX));
      this.#requestDraw();
    });
    this.#resetButton.addEventListener("click", () => {
      this.#framing.reset();
      this.#requestDraw();
    });
    new ResizeObserver(() => {
      this.#framing.jump();
      this.#requestDraw();
    }).observe(stage);
  }

  // `content` has the run's name, the radar's pose, the people, and of each layer what is to be shown.
  show(content) {
    if (content.run !== this.#content?.run) this.#framing.forget();
    this.#content = content;
    this.#requestDraw();
  }

  #requestDraw() {
    if (this.#isDrawRequested || !this.#content) return;
    this.#isDrawRequested = true;
    requestAnimationFrame(() => {
      this.#isDrawRequested = false;
      this.#draw(this.#content);
      if (this.#framing.isMoving) setTimeout(() => this.#requestDraw(), MOVE_STEP_MS);
    });
  }

  #draw(content) {
    const { people, labelled, toFloor } = content;
    const poses = [...people.map((person) => person.joints), ...labelled];
    const size = [this.#stage.clientWidth, this.#stage.clientHeight];
    this.#framing.aim(poses, toFloor[2][3], size);
    this.#resetButton.hidden = !this.#framing.isUsersOwn;
    this.#drawRoom(content, floorReach(poses), size);

    const context = clearedContext(document.querySelector("#scene"));
    for (const person of people) this.#drawFootRing(context, person);
    if (content.showsSigma) for (const person of people) this.#drawSigma(context, person);
    drawBodies(context, this.#camera, people);
    drawRadarPoints(context, this.#project, content.points);
    for (const joints of labelled) drawSticks(context, joints.map(this.#project), themeColour("--truth"), 1.5);
    drawTags(context, this.#project, people, size[0]);
  }

  #drawRoom({ lidar, toFloor, showsRadar }, reachM, size) {
    const view = JSON.stringify([this.#camera, size, window.devicePixelRatio, reachM, toFloor, showsRadar]);
    if (view === this.#roomDrawn.view && lidar === this.#roomDrawn.lidar) return;
    this.#roomDrawn = { view, lidar };
    const context = clearedContext(document.querySelector("#room"));
    drawFloor(context, this.#project, reachM);
    context.globalAlpha = LIDAR_OPACITY;
    if (lidar) drawLidar(context, this.#project, lidar);
    context.globalAlpha = 1;
    if (showsRadar) drawRadar(context, this.#project, toFloor);
  }

  // It shows where on the floor the person is.
  #drawFootRing(context, { joints, colour }) {
    const [x, y] = joints[PELVIS];
    const angles = Array.from({ length: 33 }, (_, step) => (step * Math.PI) / 16);
    const ring = angles.map((angle) => [x + FOOT_RING_M * Math.cos(angle), y + FOOT_RING_M * Math.sin(angle), 0]);
    context.beginPath();
    traceLine(context, ring.map(this.#project));
    context.fillStyle = "rgb(0 0 0 / 0.35)";
    context.strokeStyle = cssColour(colour, 1, 0.55);
    context.lineWidth = 1.5;
    context.fill();
    context.stroke();
  }

  // A faint ball around each joint, whose radius is that joint's sigma.
  #drawSigma(context, { joints, sigma, colour }) {
    if (!sigma) return;
    context.fillStyle = cssColour(colour, 1, 0.11);
    joints.map(this.#project).forEach((pixel, joint) => {
      if (!pixel) return;
      context.beginPath();
      traceDisc(context, pixel, sigma[joint] * this.#camera.pixelsPerMetre(pixel[2]));
      context.fill();
    });
  }
}

// The floor reaches past everyone.
export function floorReach(poses, leastM = FLOOR_REACH_M) {
  const distances = poses.map((joints) => Math.hypot(joints[PELVIS][0], joints[PELVIS][1]));
  return Math.max(leastM, ...distances.map((distance) => 2 * Math.ceil((distance + 1) / 2)));
}
