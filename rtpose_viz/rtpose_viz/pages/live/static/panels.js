// The page's text. It is only ever set as text, since the names of files and topics are the user's.

import { PELVIS, cssColour } from "./bodies.js";
import { sentence } from "./condition.js";

// Setting the same text again would end a selection, and make a screen reader repeat it.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function setTone(element, tone = "") {
  if (element.dataset.tone !== tone) element.dataset.tone = tone;
}

// Gives the element that many children, and returns them.
function children(element, count, makeChild) {
  while (element.children.length > count) element.lastChild.remove();
  while (element.children.length < count) element.append(makeChild());
  return element.children;
}

export function showMessage(selector, message) {
  const element = document.querySelector(selector);
  element.hidden = !message;
  setTone(element, message?.tone);
  setText(element.querySelector("strong"), message?.title ?? "");
  setText(element.querySelector("span"), message?.text ?? "");
}

// A rate is shown only while it is true.
export function showHeader(answer, condition) {
  const state = document.querySelector("#state");
  setText(state, condition.title);
  setTone(state, condition.tone);
  if (!answer) return;
  const { source, status } = answer;
  setText(document.querySelector("#source"), source.is_simulated ? `${source.name}, simulated` : source.name);
  const hasPace = condition.isLive && status.rate_hz !== null;
  const pace = hasPace ? `${status.rate_hz.toFixed(1)} Hz, latency ${status.latency_ms.toFixed(0)} ms` : "";
  setText(document.querySelector("#pace"), pace);
}

export function sigmaText({ sigma }) {
  if (!sigma) return "";
  const meanM = sigma.reduce((sum, value) => sum + value) / sigma.length;
  return `±${Math.round(100 * meanM)} cm`;
}

export function showPeople(people, hasModel) {
  const section = document.querySelector("#people");
  section.hidden = !hasModel;
  section.querySelector("table").hidden = people.length === 0;
  section.querySelector("p").hidden = people.length > 0;
  const sorted = people.toSorted((a, b) => a.id - b.id);
  const rows = children(section.querySelector("tbody"), sorted.length, emptyRow);
  sorted.forEach((person, index) => {
    const [x, y] = person.joints[PELVIS];
    const speed = person.speed_mps === null ? "" : `${person.speed_mps.toFixed(1)} m/s`;
    const sigma = sigmaText(person) || "unknown";
    const texts = [String(person.id), person.posture, `${Math.hypot(x, y).toFixed(1)} m`, speed, sigma];
    rows[index].querySelector("i").style.background = cssColour(person.colour);
    rows[index].querySelectorAll("span").forEach((cell, column) => setText(cell, texts[column]));
  });
}

function emptyRow() {
  const row = document.createElement("tr");
  for (let column = 0; column < 5; column++) row.insertCell().append(document.createElement("span"));
  row.cells[0].prepend(document.createElement("i"));
  return row;
}

// `lacksPoints` says that frames have lately come without any.
export function showHealth({ answer, sensors, sensorsFailure }, condition, lacksPoints) {
  const { source, status, health } = answer;
  const lines = [];
  const add = (text, tone) => lines.push({ text, tone });

  if (health.fault && !condition.isStopped) {
    if (health.is_trusted) add(`Frames are being repaired, because ${health.fault}.`, "warning");
    else add(`Frames are being withheld, because ${health.fault}.`, "bad");
  }
  const counts = [
    [status.lost, "lost by the radar"],
    [status.damaged, "damaged on the way"],
    [health.withheld, "withheld for bad data"],
    [health.repaired, "repaired"],
    [status.too_slow, "dropped because rtpose was too slow"],
  ].filter(([count]) => count > 0);
  if (status.frames > 0) {
    add(`${frames(status.frames)} so far.`);
    // What a recording lost is among its notes, and only raw samples can be checked.
    if (source.is_live && status.lost + status.damaged === 0) add("The radar has lost no frame.", "good");
    if (health.is_checked && health.withheld + health.repaired === 0) add("No fault was found in the ADC.", "good");
  }
  for (const [count, fate] of counts) add(`${frames(count)} ${count === 1 ? "was" : "were"} ${fate}.`, "warning");

  for (const warning of status.warnings) add(sentence(warning), "warning");
  for (const problem of sensors?.problems ?? []) add(problem, "warning");
  if (sensorsFailure) add(`The LiDAR and the pictures cannot be shown: ${sensorsFailure}`, "warning");
  if (source.is_dense) {
    add("There are no points on this grid, because it is beamformed. The view from above shows its echoes.");
  } else if (lacksPoints) {
    add("There are no points, because the radar detects nothing.");
  }
  if (!source.is_height_known) add("The radar's height is not known, so the floor is drawn at its level.");
  for (const note of source.notes) add(sentence(note.replace(`${source.name}: `, "")));

  const section = document.querySelector("#health");
  section.hidden = lines.length === 0;
  const items = children(section.querySelector("ul"), lines.length, () => document.createElement("li"));
  lines.forEach(({ text, tone }, index) => {
    setText(items[index], text);
    setTone(items[index], tone);
  });
}

function frames(count) {
  return `${count.toLocaleString("en")} ${count === 1 ? "frame" : "frames"}`;
}
