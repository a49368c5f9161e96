// The legend names only the layers that the scene has. A click on one hides it.

import { nowS } from "./connection.js";

// A layer stays in the legend for this long, so that one which comes and goes does not make it flicker.
const KEPT_S = 10;

export class Legend {
  #element = document.querySelector("#legend");
  #seenS = new Map();

  constructor(onChange) {
    this.#element.addEventListener("change", onChange);
  }

  forget() {
    this.#seenS.clear();
  }

  // `present` says of each layer whether the latest frame has it.
  show(present) {
    for (const label of this.#element.children) {
      const layer = label.dataset.layer;
      if (present[layer]) this.#seenS.set(layer, nowS());
      label.hidden = nowS() > (this.#seenS.get(layer) ?? -Infinity) + KEPT_S;
    }
  }

  isOn(layer) {
    return this.#element.querySelector(`[data-layer="${layer}"] input`).checked;
  }
}
