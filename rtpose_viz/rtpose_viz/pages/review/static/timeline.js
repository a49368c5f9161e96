// The strip that shows each frame's doubt. A click or a drag on it goes to a frame.

import { clearedContext, themeColour } from "./canvas.js";

const FLAGS_PX = 6;
const RANGE_PX = 5;
const GAP_PX = 2;
// Where frames share a column, the highest rank shows. A doubt, from 0 to 1, is its own rank.
const RANKS = { unlabelled: -3, rejected: -2, reviewed: -1 };

export class Timeline {
  #canvas;
  #shown;

  constructor(canvas, shown, onGoTo) {
    this.#canvas = canvas;
    this.#shown = shown;
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !shown.setup) return;
      canvas.setPointerCapture(event.pointerId);
      onGoTo(this.#frameAt(event));
    });
    canvas.addEventListener("pointermove", (event) => {
      if (!shown.setup) return;
      canvas.title = `Frame ${this.#frameAt(event)}`;
      if (canvas.hasPointerCapture(event.pointerId)) onGoTo(this.#frameAt(event));
    });
  }

  #frameAt(event) {
    const box = this.#canvas.getBoundingClientRect();
    const count = this.#shown.setup.frameCount;
    return Math.min(Math.max(Math.floor(((event.clientX - box.left) / box.width) * count), 0), count - 1);
  }

  draw() {
    const { timeline, frame } = this.#shown;
    if (!timeline) return;
    const context = clearedContext(this.#canvas);
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const count = timeline.frames.length;
    const fill = (first, last, top, bottom, leastPx) => {
      const left = Math.min(Math.floor((first * width) / count), width - leastPx);
      context.fillRect(left, top, Math.max(Math.floor(((last + 1) * width) / count) - left, leastPx), bottom - top);
    };

    const top = FLAGS_PX + GAP_PX;
    const bottom = height - RANGE_PX - GAP_PX;
    const colours = {};
    for (const kind of ["sure", "doubtful", ...Object.keys(RANKS)]) colours[kind] = themeColour(`--${kind}`);
    const columns = Math.min(count, width);
    for (let column = 0; column < columns; column++) {
      const first = Math.floor((column * count) / columns);
      const last = Math.floor(((column + 1) * count) / columns) - 1;
      const worst = timeline.frames.slice(first, last + 1).reduce((a, b) => (rank(b) > rank(a) ? b : a));
      context.fillStyle = colours[worst] ?? colours.sure;
      fill(first, last, top, bottom, 1);
      if (worst in RANKS) continue;
      context.globalAlpha = worst;
      context.fillStyle = colours.doubtful;
      fill(first, last, top, bottom, 1);
      context.globalAlpha = 1;
    }

    context.fillStyle = themeColour("--flagged");
    for (const number of timeline.flawed) fill(number, number, 0, FLAGS_PX, 3);
    context.fillStyle = themeColour("--range");
    if (frame.range) fill(...frame.range, height - RANGE_PX, height, 3);
    context.fillStyle = "#fff";
    context.fillRect(((frame.number + 0.5) * width) / count - 1.5, 0, 3, height);
  }
}

function rank(frame) {
  return RANKS[frame] ?? frame;
}
