// What all views have in common. A view draws `shown`, which main.js describes.
//
// A subclass has these methods:
//   figureOf(person)           gives { pixels, pixelsPerMetre }, or null if the person cannot be drawn there
//   drawBackground(context)    draws all but the people, and returns the caption
//   keepInView(joint)          moves the view if it must. With a joint, only that one of the chosen person counts
//   reset()                    forgets how the reviewer has zoomed and panned
//   dragShift(pixel, by)       says how far a drag of `by` pixels moves the joint at `pixel`, as the server wants it
//   dragBackground(by, pans)   and zoom(factor) move the view

import { clearedContext } from "./canvas.js";
import { drawFigures, drawTag } from "./skeletons.js";

const MARGIN_PX = 8;

export class View {
  // The joint under the pointer, as { index, joint }, or null.
  pointedAt = null;

  constructor(element, shown) {
    this.element = element;
    this.canvas = element.querySelector("canvas");
    this.shown = shown;
    const button = element.querySelector("button");
    button.addEventListener("click", () => {
      button.textContent = element.classList.toggle("enlarged") ? "Shrink" : "Enlarge";
    });
  }

  get size() {
    return [this.canvas.clientWidth, this.canvas.clientHeight];
  }

  get chosenPerson() {
    return this.shown.people[this.shown.chosen];
  }

  figures() {
    const figures = [];
    for (const [index, person] of this.shown.people.entries()) {
      const figure = this.figureOf(person);
      if (figure) figures.push({ ...figure, person, index, isChosen: index === this.shown.chosen });
    }
    return figures;
  }

  contains(pixel) {
    return pixel !== null && this.size.every((side, axis) => pixel[axis] > MARGIN_PX && pixel[axis] < side - MARGIN_PX);
  }

  draw() {
    if (this.element.hidden || !this.shown.setup) return;
    const context = clearedContext(this.canvas);
    this.element.querySelector("figcaption").textContent = this.drawBackground(context);
    const figures = this.figures();
    drawFigures(context, figures, this.shown.setup);
    const pixel = figures.find((figure) => figure.index === this.pointedAt?.index)?.pixels[this.pointedAt.joint];
    if (pixel) drawTag(context, this.shown.setup.jointNames[this.pointedAt.joint], [pixel[0], pixel[1] + 26], "#fff");
  }
}

// The box around some points or pixels, as its middle and its extent along each axis.
export function bounds(points) {
  const middle = [];
  const extent = [];
  for (const axis of points[0]?.keys() ?? []) {
    const values = points.map((point) => point[axis]);
    middle.push((Math.min(...values) + Math.max(...values)) / 2);
    extent.push(Math.max(...values) - Math.min(...values));
  }
  return { middle, extent };
}
