// Asks the server for its latest frame, again and again, and goes on asking when the server is gone.

import { byMotion, unpacked } from "./points.js";

const RETRY_MS = 500;
const GIVE_UP_MS = 5000;
const SENSORS_EVERY_MS = 250;

export function nowS() {
  return performance.now() / 1000;
}

export class Connection {
  // The server's latest answer, when it came, and what has gone wrong since.
  answer = null;
  answeredS = -Infinity;
  failure = null;
  // Since when the tab has been asking. A hidden tab asks for nothing.
  askingSinceS = nowS();
  result = null;
  sensors = null;
  sensorsS = -Infinity;
  sensorsFailure = "";

  #onChange;
  #isAskingForSensors = false;
  #sensorsAskedMs = -Infinity;

  constructor(onChange) {
    this.#onChange = onChange;
    document.addEventListener("visibilitychange", () => {
      this.askingSinceS = nowS();
      onChange();
    });
  }

  async run() {
    for (;;) {
      if (document.hidden) await new Promise((go) => document.addEventListener("visibilitychange", go, { once: true }));
      try {
        this.#take(await this.#ask("latest", this.result));
        this.#askForSensors();
      } catch (error) {
        this.failure = error;
      }
      this.#onChange();
      if (this.failure || this.answer.ending) await new Promise((go) => setTimeout(go, RETRY_MS));
    }
  }

  async #ask(path, shown) {
    const query = new URLSearchParams({ run: this.answer?.run ?? "", shown: shown?.number ?? "" });
    const response = await fetch(`${path}?${query}`, { signal: AbortSignal.timeout(GIVE_UP_MS) });
    if (!response.ok) throw new ServerError(await response.text());
    return response.json();
  }

  #take(answer) {
    if (answer.run !== this.answer?.run) {
      this.result = null;
      this.sensors = null;
      this.sensorsFailure = "";
    }
    if (answer.result) {
      const points = answer.result.points === null ? [] : unpacked(answer.result.points, 4);
      this.result = { ...answer.result, points: byMotion(points), pointCount: points.length };
    }
    this.answer = answer;
    this.answeredS = nowS();
    this.failure = null;
  }

  // This follows an answer, so the server decodes its pictures in the pause between two frames. They are drawn with
  // the next answer, so a browser on the same machine also works only in that pause.
  async #askForSensors() {
    const { run, source } = this.answer;
    const areWanted = this.result && (source.has_sensors || source.is_dense);
    if (!areWanted || this.sensors?.number === this.result.number) return;
    if (this.#isAskingForSensors || performance.now() < this.#sensorsAskedMs + SENSORS_EVERY_MS) return;
    this.#isAskingForSensors = true;
    this.#sensorsAskedMs = performance.now();
    try {
      const sensors = await decoded(await this.#ask("sensors", this.sensors));
      if (sensors && run === this.answer.run) {
        this.sensors = sensors;
        this.sensorsS = nowS();
        this.sensorsFailure = "";
      }
    } catch (error) {
      if (error instanceof ServerError) this.sensorsFailure = error.message;
    }
    this.#isAskingForSensors = false;
  }
}

// The server answered, but with an error.
export class ServerError extends Error {}

async function decoded(sensors) {
  if (!sensors) return null;
  for (const view of [...Object.values(sensors.cameras), sensors.echoes].filter(Boolean)) {
    view.image = new Image();
    view.image.src = view.picture;
    await view.image.decode();
  }
  return { ...sensors, lidar: sensors.lidar === null ? [] : unpacked(sensors.lidar, 3) };
}
