// A camera's picture. Without a calibration, no skeletons are drawn on it.

import { View, bounds } from "./view.js";

const CLOSE_UP_FILL = 0.72;
const MOST_ZOOM = 12;
const BODY_HEIGHT_M = 1.6;

export class PictureView extends View {
  // The picture's pixel in the middle of the canvas, and how much larger it is drawn than when all of it fits.
  #middle = null;
  #zoom = 1;

  get #camera() {
    return this.shown.sensors?.cameras[this.element.id];
  }

  get #wholeScale() {
    return Math.min(...this.size.map((side, axis) => side / this.#camera.size[axis]));
  }

  get #scale() {
    return this.#zoom * this.#wholeScale;
  }

  // The middle, moved so that no more of the canvas is empty than must be.
  get #boundedMiddle() {
    return this.#camera.size.map((side, axis) => {
      const half = Math.min(this.size[axis] / this.#scale, side) / 2;
      return Math.min(Math.max(this.#middle?.[axis] ?? side / 2, half), side - half);
    });
  }

  #toCanvas(pixel) {
    const middle = this.#boundedMiddle;
    return pixel.map((value, axis) => (value + 0.5 - middle[axis]) * this.#scale + this.size[axis] / 2);
  }

  #pixelsInPicture(person) {
    const isInside = (pixel) => pixel?.every((value, axis) => value >= 0 && value < this.#camera.size[axis]);
    return (person?.pixels[this.element.id] ?? []).filter(isInside);
  }

  figureOf(person) {
    const inPicture = person.pixels[this.element.id];
    if (!inPicture || !this.#camera) return null;
    const pixels = inPicture.map((pixel) => pixel && this.#toCanvas(pixel));
    const { extent } = bounds(pixels.filter(Boolean));
    return { pixels, pixelsPerMetre: Math.max(...extent, 0) / BODY_HEIGHT_M };
  }

  drawBackground(context) {
    const side = this.element.id;
    const title = this.shown.setup.cameras.length > 1 ? `${side} camera` : "camera";
    if (!this.#camera) return `${title}: no picture of this frame`;
    const [width, height] = this.#camera.size;
    context.drawImage(this.#camera.image, ...this.#toCanvas([-0.5, -0.5]), width * this.#scale, height * this.#scale);
    const chosen = this.chosenPerson;
    if (chosen && !chosen.pixels[side]) return `${title}: not calibrated, so no skeletons`;
    if (chosen && this.#pixelsInPicture(chosen).length === 0) return `${title}: person ${chosen.id} is outside it`;
    return title;
  }

  reset() {
    this.#zoom = 1;
  }

  keepInView(joint) {
    if (!this.#camera || joint !== undefined) return;
    const pixels = this.#pixelsInPicture(this.chosenPerson);
    if (this.shown.isCloseUp && pixels.length > 0) {
      const { middle, extent } = bounds(pixels);
      const fittingScale = Math.min(...this.size.map((side, axis) => (CLOSE_UP_FILL * side) / extent[axis]));
      this.#middle = middle;
      this.#setZoom(fittingScale / this.#wholeScale);
    } else if (this.shown.isCloseUp || !pixels.every((pixel) => this.contains(this.#toCanvas(pixel)))) {
      this.reset();
    }
  }

  dragShift(_pixel, by) {
    return { camera: this.element.id, shift_px: by.map((value) => value / this.#scale) };
  }

  dragBackground(by) {
    if (this.#camera) this.#middle = this.#boundedMiddle.map((value, axis) => value - by[axis] / this.#scale);
  }

  // It zooms towards the chosen person.
  zoom(factor) {
    if (!this.#camera) return;
    const pixels = this.#pixelsInPicture(this.chosenPerson);
    if (this.#zoom === 1) this.#middle = pixels.length > 0 ? bounds(pixels).middle : null;
    this.#setZoom(this.#zoom * factor);
  }

  #setZoom(zoom) {
    this.#zoom = Math.min(Math.max(zoom, 1), MOST_ZOOM);
  }
}
