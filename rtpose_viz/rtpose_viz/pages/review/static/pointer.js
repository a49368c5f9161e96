// The mouse in the views. It drags joints, chooses people, and moves the view.

import { jointAt } from "./skeletons.js";

const CLICK_SLACK_PX = 3;
const ZOOM_PER_PX = 0.0015;
const LEFT_BUTTON = 0;

export class Pointer {
  // While a button is down: { view, start, last, pans, hit, isShifted, hasMoved }. `hit` is null on the background.
  #press = null;
  #callbacks;

  // The callbacks are onChoose(index), onDrag(drag), onDrop(drag) and onCancel(). dragging.py describes a drag.
  constructor(views, callbacks) {
    this.#callbacks = callbacks;
    for (const view of views) {
      const { canvas } = view;
      canvas.addEventListener("pointerdown", (event) => this.#down(view, event));
      canvas.addEventListener("pointermove", (event) => this.#move(view, event));
      canvas.addEventListener("pointerup", (event) => this.#up(event));
      canvas.addEventListener("pointerleave", () => pointAt(view, null));
      canvas.addEventListener("pointercancel", () => callbacks.onCancel());
      canvas.addEventListener("contextmenu", (event) => event.preventDefault());
      canvas.addEventListener("wheel", (event) => this.#wheel(view, event), { passive: false });
    }
  }

  get holdsJoint() {
    return Boolean(this.#press?.hit);
  }

  // Letting go of the button then does nothing.
  cancel() {
    this.#press = null;
  }

  #down(view, event) {
    const start = pixelOf(view, event);
    const isLeft = event.button === LEFT_BUTTON;
    const hit = isLeft ? jointAt(view.figures(), start) : null;
    this.#press = { view, start, last: start, pans: !isLeft, hit, isShifted: event.shiftKey, hasMoved: false };
    view.canvas.setPointerCapture(event.pointerId);
  }

  #move(view, event) {
    const pixel = pixelOf(view, event);
    const press = this.#press;
    if (!press) {
      pointAt(view, jointAt(view.figures(), pixel));
    } else if (press.hit) {
      press.hasMoved ||= Math.hypot(...difference(pixel, press.start)) > CLICK_SLACK_PX;
      if (press.hasMoved) this.#callbacks.onDrag(dragOf(press, pixel));
    } else {
      view.dragBackground(difference(pixel, press.last), press.pans);
      press.last = pixel;
      view.draw();
    }
  }

  #up(event) {
    const press = this.#press;
    this.#press = null;
    if (!press) return;
    if (!press.hit) bringBackIfLost(press.view);
    else if (press.hasMoved) this.#callbacks.onDrop(dragOf(press, pixelOf(press.view, event)));
    else this.#callbacks.onChoose(press.hit.figure.index);
  }

  #wheel(view, event) {
    event.preventDefault();
    if (this.holdsJoint) return;
    view.zoom(Math.exp(-event.deltaY * ZOOM_PER_PX));
    view.draw();
    bringBackIfLost(view);
  }
}

function pixelOf(view, event) {
  const box = view.canvas.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

function difference(pixel, other) {
  return [pixel[0] - other[0], pixel[1] - other[1]];
}

function dragOf(press, pixel) {
  const { figure, joint } = press.hit;
  const shift = press.view.dragShift(figure.pixels[joint], difference(pixel, press.start));
  return { person: figure.index, joint, whole_person: press.isShifted, ...shift };
}

function pointAt(view, hit) {
  if (view.pointedAt?.index === hit?.figure.index && view.pointedAt?.joint === hit?.joint) return;
  view.pointedAt = hit && { index: hit.figure.index, joint: hit.joint };
  view.canvas.style.cursor = hit ? "pointer" : "";
  view.draw();
}

// The reviewer may look closely at a hand, but may not lose the chosen person altogether.
function bringBackIfLost(view) {
  const chosen = view.figures().find((figure) => figure.isChosen);
  if (chosen && !chosen.pixels.some((pixel) => view.contains(pixel))) {
    view.keepInView();
    view.draw();
  }
}
