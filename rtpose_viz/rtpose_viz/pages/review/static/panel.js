// The page's text: the facts of the frame, and what was done or has failed.

import { element } from "./controls.js";

export function byId(id) {
  return document.getElementById(id);
}

export function showSetup(setup) {
  byId("name").textContent = setup.name;
  byId("saving").textContent = `Each edit is saved at once, to ${setup.labelFile}.`;
  byId("unlabelled").textContent = setup.unlabelled;
  byId("notes").replaceChildren(...setup.notes.map((note) => element("p", note)));
  byId("frame-number").max = setup.frameCount - 1;
  byId("neighbours-legend").hidden = !setup.showsNeighbours;
  byId("views").dataset.cameras = setup.cameras.length;
  for (const side of ["left", "right"]) byId(side).hidden = !setup.cameras.includes(side);
  byId("lidar-legend").hidden = !setup.hasLidar;
}

export function showFacts(shown, onChoose) {
  const { timeline, frame, sensors, radar } = shown;
  byId("unlabelled").hidden = timeline.hasLabels;
  byId("progress").textContent = timeline.progress;
  byId("status").textContent = frame.status;
  byId("range").textContent = frame.range ? `Range: frames ${frame.range[0]} to ${frame.range[1]}.` : "";
  byId("people").replaceChildren(...shown.people.flatMap((_, index) => personLines(shown, index, onChoose)));
  byId("id-form").hidden = shown.chosen === null;
  showUnlessTyping(byId("frame-number"), frame.number);
  showUnlessTyping(byId("new-id"), "");
  const problems = [...sensors.problems, ...(radar?.problems ?? [])];
  byId("problems").replaceChildren(...problems.map((problem) => element("p", problem)));
}

function personLines(shown, index, onChoose) {
  const person = shown.people[index];
  const isChosen = index === shown.chosen;
  const button = element("button", `${isChosen ? "▶" : "▷"} ${person.description}`);
  button.setAttribute("aria-pressed", isChosen);
  button.style.borderLeftColor = person.colour;
  button.addEventListener("click", () => onChoose(index));
  const flaws = person.flaws.map((flaw) => element("p", `⚠ ${flaw.description}`));
  for (const line of flaws) line.className = "flaw";
  return [button, ...flaws];
}

function showUnlessTyping(input, value) {
  if (document.activeElement !== input) input.value = value;
}

// Trouble lasts until it is mended, and dims the page. A failure is of one command, and lasts until the next.
export function showAlert(trouble, failure) {
  byId("alert").textContent = trouble ?? failure ?? "";
  byId("alert").hidden = !trouble && !failure;
  document.body.classList.toggle("stopped", Boolean(trouble));
}
