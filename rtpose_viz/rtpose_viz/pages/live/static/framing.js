// Aims the camera so that the radar and everyone are in view. It moves seldom, and leaves the angle to the user.

import { PELVIS } from "./bodies.js";
import { nowS } from "./connection.js";

const YAW = -0.6;
const PITCH = 0.3;
// The view also holds where people have been for this long, so that it does not follow their every step.
const REMEMBERED_S = 15;
const CELL_M = 0.5;
const ROOM_AROUND_M = 0.7;
const HEADROOM_M = 2.3;
const EMPTY_ROOM = [[2, 0, 0], [4, -2, 0], [4, 2, 0]];
const MARGIN_PX = 16;
// It closes in only once that would make everything this much larger.
const WORTH_CLOSING_IN = 1.2;
const MOVE_S = 0.5;

export class Framing {
  #camera;
  #seenS = new Map();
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
    this.#seenS.clear();
    this.jump();
  }

  zoomAt(pixel, factor) {
    const zoom = Math.min(Math.max(this.#zoom * factor, 0.3), 10);
    this.#shift = this.#shift.map((shift, axis) => pixel[axis] - ((pixel[axis] - shift) * zoom) / this.#zoom);
    this.#zoom = zoom;
  }

  // `poses` are the joints of everyone in the scene, and `size` is the canvas's width and height.
  aim(poses, radar, size) {
    const wanted = this.#fitted([radar, [0, 0, 0], ...this.#placesInUse(poses), ...poses.flat()], size);
    const essentials = poses.flatMap((joints) => [...joints, ...around(joints[PELVIS], ROOM_AROUND_M / 3)]);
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
      this.#seenS.set(`${x} ${y}`, { place: [x, y], seenS: nowS() });
    }
    // While nobody is there, the view stays as the last person left it.
    for (const [key, { seenS }] of this.#seenS) {
      if (poses.length > 0 && nowS() > seenS + REMEMBERED_S) this.#seenS.delete(key);
    }
    const places = this.#seenS.size > 0 ? [...this.#seenS.values()].map(({ place }) => place) : EMPTY_ROOM;
    return places.flatMap((place) => around(place, ROOM_AROUND_M));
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

// The corners of an upright box around a place on the floor, with room for a person and their tag.
function around([x, y], reach) {
  return [-reach, reach].flatMap((dx) =>
    [-reach, reach].flatMap((dy) => [0, HEADROOM_M].map((z) => [x + dx, y + dy, z])),
  );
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
