// Aims the camera so that the radar and everyone are in view. It moves seldom, and leaves the angle to the user.

import { PELVIS, highest } from "./bodies.js";
import { nowS } from "./connection.js";

const YAW = -0.5;
const PITCH = 0.3;
// The view also holds where people have been for this long, so that it does not follow their every step.
const REMEMBERED_S = 15;
const CELL_M = 0.5;
const ROOM_AROUND_M = 0.7;
const ROOM_AROUND_RADAR_M = 0.2;
// The view reaches at least this high, and this far above someone's highest joint, where their tag is.
const LEAST_HEIGHT_M = 2.3;
const HEADROOM_M = 0.55;
const EMPTY_ROOM = [[2, 0], [4, -2], [4, 2]];
const MARGIN_PX = 16;
// It closes in only once that would make everything this much larger.
const WORTH_CLOSING_IN = 1.2;
const MOVE_S = 0.5;

export class Framing {
  #camera;
  #places = new Map();
  #from = null;
  #to = null;
  #movedS = 0;
  // The user's own zoom comes on top: a pixel p is shown at zoom * p + shift.
  #zoom = 1;
  #shift = [0, 0];

  constructor(camera) {
    this.#camera = camera;
    this.reset();
  }

  get isMoving() {
    return nowS() < this.#movedS + MOVE_S;
  }

  get isUsersOwn() {
    return this.#zoom !== 1 || this.#camera.yaw !== YAW || this.#camera.pitch !== PITCH;
  }

  reset() {
    Object.assign(this.#camera, { yaw: YAW, pitch: PITCH });
    this.#zoom = 1;
    this.#shift = [0, 0];
    this.jump();
  }

  // The next `aim` frames the scene anew, without a move.
  jump() {
    this.#to = null;
  }

  forget() {
    this.#places.clear();
    this.jump();
  }

  zoomAt(pixel, factor) {
    const zoom = Math.min(Math.max(this.#zoom * factor, 0.3), 10);
    this.#shift = this.#shift.map((shift, axis) => pixel[axis] - ((pixel[axis] - shift) * zoom) / this.#zoom);
    this.#zoom = zoom;
  }

  // `poses` are the joints of everyone in the scene, and `size` is the canvas's width and height.
  aim(poses, radarHeightM, size) {
    const radar = around([0, 0], ROOM_AROUND_RADAR_M, radarHeightM + ROOM_AROUND_RADAR_M);
    const wanted = this.#fitted([...radar, ...this.#placesInUse(poses), ...poses.flat()], size);
    const closelyAround = (joints) => around(joints[PELVIS], ROOM_AROUND_M / 3, highest(joints) + HEADROOM_M / 2);
    const essentials = poses.flatMap((joints) => [...joints, ...closelyAround(joints)]);
    const holds = (view) => this.#holds(view, essentials, size);
    if (!this.#to) {
      this.#from = this.#to = wanted;
    } else if (!holds(this.#to) || magnification(wanted) > WORTH_CLOSING_IN * magnification(this.#to)) {
      this.#from = this.#current();
      this.#to = wanted;
      this.#movedS = nowS();
    }
    const view = this.#current();
    this.#look({
      ...view,
      focal: view.focal * this.#zoom,
      centre: view.centre.map((value, axis) => value * this.#zoom + this.#shift[axis]),
    });
  }

  // Points around each place where someone has lately been.
  #placesInUse(poses) {
    for (const joints of poses) {
      const [x, y] = joints[PELVIS].map((metres) => Math.round(metres / CELL_M) * CELL_M);
      const height = Math.max(LEAST_HEIGHT_M, highest(joints) + HEADROOM_M);
      this.#places.set(`${x} ${y}`, { corners: around([x, y], ROOM_AROUND_M, height), seenS: nowS() });
    }
    // While nobody is there, the view stays as the last person left it.
    for (const [key, { seenS }] of this.#places) {
      if (poses.length > 0 && nowS() > seenS + REMEMBERED_S) this.#places.delete(key);
    }
    if (this.#places.size === 0) return EMPTY_ROOM.flatMap((place) => around(place, ROOM_AROUND_M, LEAST_HEIGHT_M));
    return [...this.#places.values()].flatMap((place) => place.corners);
  }

  // The view in which these points just fill the canvas.
  #fitted(points, size) {
    const target = [0, 1, 2].map((axis) => middle(points.map((point) => point[axis])));
    const radius = Math.max(...points.map((point) => Math.hypot(...point.map((value, axis) => value - target[axis]))));
    const distance = 3 * radius;
    this.#look({ target, distance, focal: 1, centre: [0, 0] });
    const pixels = points.map((point) => this.#camera.project(point));
    const along = [0, 1].map((axis) => pixels.map((pixel) => pixel[axis]));
    const focal = Math.min(...along.map((values, axis) => (size[axis] - 2 * MARGIN_PX) / span(values)));
    const centre = along.map((values, axis) => size[axis] / 2 - focal * middle(values));
    return { target, distance, focal, centre };
  }

  #holds(view, points, [width, height]) {
    this.#look(view);
    const pixels = points.map((point) => this.#camera.project(point));
    return pixels.every((pixel) => pixel && pixel[0] > 0 && pixel[0] < width && pixel[1] > 0 && pixel[1] < height);
  }

  #current() {
    const elapsed = Math.min((nowS() - this.#movedS) / MOVE_S, 1);
    const share = 1 - (1 - elapsed) ** 2;
    const between = (start, end) => start + share * (end - start);
    const from = this.#from;
    const to = this.#to;
    return {
      target: to.target.map((value, axis) => between(from.target[axis], value)),
      distance: between(from.distance, to.distance),
      focal: between(from.focal, to.focal),
      centre: to.centre.map((value, axis) => between(from.centre[axis], value)),
    };
  }

  #look(view) {
    Object.assign(this.#camera, view);
    this.#camera.update();
  }
}

// The corners of an upright box around a place on the floor.
function around([x, y], reach, height) {
  const corners = [[x - reach, y - reach], [x - reach, y + reach], [x + reach, y - reach], [x + reach, y + reach]];
  return corners.flatMap((corner) => [[...corner, 0], [...corner, height]]);
}

function magnification(view) {
  return view.focal / view.distance;
}

function middle(values) {
  return (Math.min(...values) + Math.max(...values)) / 2;
}

function span(values) {
  return Math.max(...values) - Math.min(...values);
}
