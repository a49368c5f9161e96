// A perspective camera that orbits a target. The world's axes are x forward, y left and z up, in metres.

const NEAREST_M = 0.2;
const LOWEST_PITCH = 0;
const HIGHEST_PITCH = Math.PI / 2;
const RADIANS_PER_PX = 0.006;

export class Camera {
  target = [4, 0, 0.9];
  distance = 12;
  // With a yaw of 0 it looks along x. A positive yaw turns it to the left, and a positive pitch makes it look down.
  yaw = 0;
  pitch = 0.35;
  // The focal length, and the place of the target on the canvas. Both are in CSS pixels.
  focal = 1000;
  centre = [0, 0];

  constructor() {
    this.update();
  }

  // Call this after a change of target, distance, yaw or pitch.
  update() {
    const level = Math.cos(this.pitch);
    const rise = Math.sin(this.pitch);
    const ahead = [Math.cos(this.yaw), Math.sin(this.yaw)];
    this.forward = [level * ahead[0], level * ahead[1], -rise];
    this.right = [ahead[1], -ahead[0], 0];
    this.up = [rise * ahead[0], rise * ahead[1], level];
    this.eye = this.target.map((value, axis) => value - this.distance * this.forward[axis]);
  }

  // Turns the scene as a drag of that many pixels would.
  orbit(rightPx, downPx) {
    this.yaw -= rightPx * RADIANS_PER_PX;
    this.pitch = Math.min(Math.max(this.pitch + downPx * RADIANS_PER_PX, LOWEST_PITCH), HIGHEST_PITCH);
    this.update();
  }

  // Gives [column, row, depth], or null for a point that is behind the camera.
  project(point) {
    const offset = [point[0] - this.eye[0], point[1] - this.eye[1], point[2] - this.eye[2]];
    const depth = dot(offset, this.forward);
    if (depth < NEAREST_M) return null;
    const scale = this.pixelsPerMetre(depth);
    return [this.centre[0] + scale * dot(offset, this.right), this.centre[1] - scale * dot(offset, this.up), depth];
  }

  pixelsPerMetre(depth) {
    return this.focal / depth;
  }
}

function dot(a, b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
