// The room with the sensors' points and the skeletons: in perspective, or from straight above.

import { Camera } from "./camera.js";
import { themeColour } from "./canvas.js";
import { drawFloor, drawRadar } from "./floor.js";
import { drawLidar, drawRadarPoints, drawSquares } from "./points.js";
import { PELVIS, drawTag } from "./skeletons.js";
import { View, bounds } from "./view.js";

const FLOOR_REACH_M = 10;
const NEIGHBOUR_ALPHA = 0.35;
const NEAR_LIDAR_M = 0.9;
const ROOM_LIDAR_STRIDE = 3;
const EMPTY_ROOM = [[0, 0, 0], [6, -2.5, 2], [6, 2.5, 2]];
const RADAR = [0, 0, 0];
const DOWN = Math.PI / 2;
const LEAST_DISTANCE_M = 0.6;
const MOST_METRES_ACROSS = 200;
// The view closes in once it could be this much nearer. Until then it holds still, so that motion can be seen.
const CLOSE_IN_SHARE = 0.65;

// The focal length is in widths of the canvas. One that is very long shows no perspective.
// The room is what is left free around the subject.
const IN_PERSPECTIVE = { caption: "3D", pitch: 0.22, focalWidths: 1.3, roomM: 0.35, closeUpRoomM: 0.22 };
const FROM_ABOVE = { caption: "radar, from above", pitch: DOWN, focalWidths: 200, roomM: 0.8, closeUpRoomM: 0.6 };

export class SpaceView extends View {
  #camera = new Camera();
  #isFromAbove;
  #look;
  // It is "never" before the first framing, and "by hand" after the reviewer has zoomed or panned.
  #framed = "never";

  constructor(element, shown, { isFromAbove }) {
    super(element, shown);
    this.#isFromAbove = isFromAbove;
    this.#look = isFromAbove ? FROM_ABOVE : IN_PERSPECTIVE;
    this.#camera.pitch = this.#look.pitch;
    this.#camera.update();
  }

  figureOf(person) {
    const pixels = person.joints.map((joint) => this.#camera.project(joint));
    const seen = pixels.find(Boolean);
    return seen ? { pixels, pixelsPerMetre: this.#camera.pixelsPerMetre(seen[2]) } : null;
  }

  drawBackground(context) {
    const { setup, radar, showsLidar } = this.shown;
    const project = (point) => this.#camera.project(point);
    drawFloor(context, project, FLOOR_REACH_M);
    if (this.#isFromAbove) {
      drawRadar(context, project, setup.toFloor);
      const [column, row] = project(RADAR);
      drawTag(context, "radar", [column, row + 16], themeColour("--radar"));
    } else if (showsLidar) {
      this.#drawLidar(context, project);
    }
    if (!radar) return `${this.#look.caption}: reading the radar…`;
    context.globalAlpha = NEIGHBOUR_ALPHA;
    for (const points of radar.neighbours) drawRadarPoints(context, project, points);
    context.globalAlpha = 1;
    drawRadarPoints(context, project, radar.points, this.shown.isCloseUp ? 1.4 : 1);
    return this.#look.caption;
  }

  // The points around the chosen person are the ones that matter. The rest only show the room, so fewer will do.
  #drawLidar(context, project) {
    const pelvis = this.chosenPerson?.joints[PELVIS];
    const isNear = (point) => pelvis && Math.hypot(point[0] - pelvis[0], point[1] - pelvis[1]) < NEAR_LIDAR_M;
    const points = this.shown.sensors.lidar;
    drawLidar(context, project, points.filter((_, index) => index % ROOM_LIDAR_STRIDE === 0));
    context.fillStyle = themeColour("--near-lidar");
    drawSquares(context, project, points.filter(isNear), this.shown.isCloseUp ? 2.5 : 1.5);
  }

  reset() {
    this.#framed = "never";
  }

  keepInView(joint) {
    const camera = this.#camera;
    const [width, height] = this.size;
    if (width === 0 || height === 0) return;
    camera.centre = [width / 2, height / 2];
    camera.focal = this.#look.focalWidths * width;

    const subject = this.#subject();
    const target = bounds(subject).middle;
    const distance = this.#fittingDistance(subject, target);
    const holdsStill = joint !== undefined || this.#framed === "by hand";
    let required = subject;
    if (holdsStill) required = this.chosenPerson?.joints ?? [];
    if (joint !== undefined) required = required.slice(joint, joint + 1);
    const isLost = !required.every((point) => this.contains(camera.project(point)));
    const isTooFar = !holdsStill && distance < CLOSE_IN_SHARE * camera.distance;
    if (this.#framed === "never" || isLost || isTooFar) {
      camera.target = target;
      camera.distance = distance;
      camera.update();
      this.#framed = "automatically";
    }
  }

  // The points that the view is to show: the chosen person in a close-up, and otherwise everyone.
  #subject() {
    if (this.shown.isCloseUp && this.chosenPerson) return this.chosenPerson.joints;
    const joints = this.shown.people.flatMap((person) => person.joints);
    if (joints.length === 0) return EMPTY_ROOM;
    return this.#isFromAbove ? [RADAR, ...joints] : joints;
  }

  #fittingDistance(points, target) {
    const camera = this.#camera;
    const roomM = this.shown.isCloseUp ? this.#look.closeUpRoomM : this.#look.roomM;
    let distance = LEAST_DISTANCE_M;
    for (const point of points) {
      const along = (axis) => axis.reduce((sum, value, index) => sum + value * (point[index] - target[index]), 0);
      const forWidth = ((Math.abs(along(camera.right)) + roomM) * camera.focal) / (0.47 * this.size[0]);
      const forHeight = ((Math.abs(along(camera.up)) + roomM) * camera.focal) / (0.47 * this.size[1]);
      distance = Math.max(distance, Math.max(forWidth, forHeight) - along(camera.forward));
    }
    return distance;
  }

  // A drag moves a joint across the screen, at the joint's own depth.
  dragShift(pixel, by) {
    return { shift_m: this.#acrossScreen(by, pixel[2]) };
  }

  #acrossScreen([rightPx, downPx], depth) {
    const camera = this.#camera;
    const scale = camera.pixelsPerMetre(depth);
    return camera.right.map((right, axis) => (rightPx * right - downPx * camera.up[axis]) / scale);
  }

  dragBackground(by, pans) {
    const camera = this.#camera;
    if (pans || this.#isFromAbove) {
      const shift = this.#acrossScreen(by, camera.distance);
      camera.target = camera.target.map((value, axis) => value - shift[axis]);
      camera.update();
      this.#framed = "by hand";
    } else {
      camera.orbit(...by);
    }
  }

  // It zooms towards the chosen person, whose middle stays where it is on the screen.
  zoom(factor) {
    const camera = this.#camera;
    const focalWidths = this.#look.focalWidths;
    const distance = camera.distance / factor;
    if (distance < LEAST_DISTANCE_M * focalWidths || distance > MOST_METRES_ACROSS * focalWidths) return;
    const fixed = this.chosenPerson ? bounds(this.chosenPerson.joints).middle : camera.target;
    camera.target = camera.target.map((value, axis) => fixed[axis] + (value - fixed[axis]) / factor);
    camera.distance = distance;
    camera.update();
    this.#framed = "by hand";
  }
}
