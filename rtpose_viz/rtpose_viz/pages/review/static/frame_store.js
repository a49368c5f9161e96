// What the sensors saw in a few frames: the one that is shown, and those that are likeliest to come next.
// They are fetched and decoded ahead, so that a step has only to draw them.

import { byMotion, unpacked } from "./points.js";

// Reading ahead waits this long, so that it does not slow the drawing of the frame that is shown.
const AHEAD_DELAY_MS = 40;

// For "sensors", which are the LiDAR and the cameras, or for "radar".
export class FrameStore {
  #kind;
  #onRead;
  #wanted = [];
  #readings = new Map();
  #ready = new Map();
  #isReadingAhead = false;

  // `onRead(number)` is called when a frame becomes ready.
  constructor(kind, onRead = () => {}) {
    this.#kind = kind;
    this.#onRead = onRead;
  }

  // Gives undefined for a frame that is not ready.
  get(number) {
    return this.#ready.get(number);
  }

  // Resolves once the frame is ready.
  read(number) {
    if (!this.#readings.has(number)) this.#readings.set(number, this.#fetch(number, this.#readings, this.#ready));
    return this.#readings.get(number);
  }

  // These frames are read in this order, and all others are forgotten.
  want(numbers) {
    this.#wanted = numbers;
    for (const kept of [this.#readings, this.#ready]) {
      for (const number of kept.keys()) if (!numbers.includes(number)) kept.delete(number);
    }
    if (!this.#isReadingAhead) this.#readAhead();
  }

  // A new run may show another recording. A fetch that is still on its way ends up in the old maps.
  clear() {
    this.#readings = new Map();
    this.#ready = new Map();
  }

  // One frame is read at a time, so that a held key leaves no backlog.
  async #readAhead() {
    this.#isReadingAhead = true;
    const next = () => this.#wanted.find((number) => !this.#readings.has(number));
    while (next() !== undefined) {
      if (next() !== this.#wanted[0]) await new Promise((resolve) => setTimeout(resolve, AHEAD_DELAY_MS));
      if (next() !== undefined) await this.read(next());
    }
    this.#isReadingAhead = false;
  }

  async #fetch(number, readings, ready) {
    const isRadar = this.#kind === "radar";
    let content;
    try {
      const response = await fetch(`${this.#kind}?frame=${number}`);
      if (!response.ok) throw new Error(await response.text());
      content = isRadar ? decodedRadar(await response.json()) : await decodedSensors(await response.json());
    } catch (error) {
      const problems = [`The ${this.#kind} of this frame cannot be shown: ${error.message}.`];
      content = isRadar ? { points: {}, neighbours: [], problems } : { lidar: [], cameras: {}, problems };
    }
    if (readings.has(number)) ready.set(number, content);
    this.#onRead(number);
  }
}

async function decodedSensors(sensors) {
  const decodings = Object.values(sensors.cameras).map((camera) => {
    camera.image = new Image();
    camera.image.src = camera.url;
    return camera.image.decode();
  });
  const lidar = unpacked(sensors.lidar, 3);
  await Promise.all(decodings);
  return { ...sensors, lidar };
}

function decodedRadar(radar) {
  const decoded = (points) => byMotion(unpacked(points, 4));
  return { ...radar, points: decoded(radar.points), neighbours: radar.neighbours.map(decoded) };
}
