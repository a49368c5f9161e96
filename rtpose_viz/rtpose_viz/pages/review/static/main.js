// The review page. The server holds the labels and makes every edit; this page shows them, and passes input on.

import { Connection } from "./connection.js";
import { keyName, showButtons } from "./controls.js";
import { FrameStore } from "./frame_store.js";
import { byId, showAlert, showFacts, showSetup } from "./panel.js";
import { PictureView } from "./picture_view.js";
import { Pointer } from "./pointer.js";
import { SpaceView } from "./space_view.js";
import { Timeline } from "./timeline.js";

const CLOSE_UP = { group: "View", name: "Close-up", keys: ["L"], hint: "Every view follows the chosen person" };
const LIDAR = { group: "View", name: "LiDAR", keys: ["G"], hint: "Hide or show the LiDAR's points" };
const ID_KEY = "T";

// All that is on the screen. It gains setup, timeline, frame, sensors and radar from the server.
// During a drag, `people` and `chosen` are not yet those of the frame.
const shown = { people: [], chosen: null, isCloseUp: false, showsLidar: true };
let commands = [];
let trouble = null;
let failure = null;

export const views = {
  scene: new SpaceView(byId("scene"), shown, { isFromAbove: false }),
  top: new SpaceView(byId("top"), shown, { isFromAbove: true }),
  left: new PictureView(byId("left"), shown),
  right: new PictureView(byId("right"), shown),
};
const connection = new Connection(onAnswer);
const sensorStore = new FrameStore("sensors");
const radarStore = new FrameStore("radar", onRadarRead);
const timeline = new Timeline(byId("timeline"), shown, goTo);
const pointer = new Pointer(Object.values(views), {
  onChoose: choose,
  onDrag: (drag) => connection.askLatest({ drag }),
  onDrop: (drop) => send({ drop }),
  onCancel: cancelDrag,
});

// The reviewer's input.

// While there is trouble, nothing is sent. Otherwise it would be done later, when nobody expects it.
function send(question) {
  if (trouble) cancelDrag();
  else connection.ask(question);
}

function choose(index) {
  if (index !== shown.chosen) send({ command: "Choose", number: index });
}

function goTo(number) {
  if (!trouble) connection.askLatest({ command: "Go to", number });
}

function run(command) {
  const wasDragging = pointer.holdsJoint;
  if (wasDragging) cancelDrag();
  if (command === CLOSE_UP) {
    shown.isCloseUp = !shown.isCloseUp;
    frameAnew(Object.values(views));
  } else if (command === LIDAR) {
    shown.showsLidar = !shown.showsLidar;
    drawAll();
  } else if (command.name === "Cancel" && (wasDragging || failure)) {
    failure = null;
    showAlert(trouble, failure);
  } else {
    send({ command: command.name });
  }
}

function cancelDrag() {
  pointer.cancel();
  if (!shown.frame) return;
  showSavedPeople();
  drawAll();
}

function onKey(event) {
  const key = keyName(event);
  const isTyping = event.target instanceof HTMLInputElement;
  if (isTyping && key === "Escape") event.target.blur();
  if (isTyping) return;
  if (key === ID_KEY) {
    event.preventDefault();
    if (shown.chosen === null) send({ command: "Change id" }); // the server then says how to choose someone
    else byId("new-id").focus();
  }
  const command = commands.find((one) => one.keys.includes(key));
  if (!command) return;
  event.preventDefault();
  // A held key stops as soon as it is let go, since its repeats do not queue up.
  if (!event.repeat || (command.repeatable && !connection.isBehind)) run(command);
}

// Enter hands the keys back to the page.
function onEnter(form, input, use) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    document.activeElement.blur();
    use(input.valueAsNumber);
  });
}

// The server's answers.

async function onAnswer(answer, question) {
  const parts = answer.parts ?? {};
  if (parts.setup) {
    sensorStore.clear();
    radarStore.clear();
  }
  if (parts.frame) {
    // The pictures come first, so that no skeleton is ever drawn on another frame's picture.
    // The radar may follow, since its first frame of ADC takes seconds.
    const { number, wantedSoon } = parts.frame;
    await sensorStore.read(number);
    sensorStore.want(wantedSoon);
    radarStore.want(wantedSoon);
    shown.sensors = sensorStore.get(number);
    shown.radar = radarStore.get(number);
  }
  Object.assign(connection.parts, parts);
  Object.assign(shown, parts);

  trouble = answer.trouble ?? null;
  if (question.command || question.drop) {
    failure = answer.failure ?? null;
    byId("done").textContent = answer.done ?? "";
  }
  if (parts.setup && !answer.failure) failure = null; // it was of an earlier run
  showAlert(trouble, failure);

  if (parts.setup) start(parts.setup);
  if (parts.frame) {
    if (pointer.holdsJoint) pointer.cancel(); // the person who was held may be gone
    showSavedPeople();
    for (const view of Object.values(views)) view.keepInView(question.drop?.joint);
  } else if (question.drop && shown.frame) {
    showSavedPeople();
  } else if (answer.preview && (pointer.holdsJoint || connection.isBehind)) {
    shown.people = answer.preview;
    shown.chosen = question.drag.person;
  } else {
    return;
  }
  drawAll();
}

function onRadarRead(number) {
  if (number !== shown.frame?.number) return;
  shown.radar = radarStore.get(number);
  drawAll();
}

function start(setup) {
  showSetup(setup);
  commands = [...setup.commands, CLOSE_UP];
  if (setup.hasLidar) commands.push(LIDAR);
  showButtons(byId("commands"), commands, run);
  for (const view of Object.values(views)) view.reset();
}

// Drawing.

function showSavedPeople() {
  shown.people = shown.frame.people;
  shown.chosen = shown.frame.chosen;
}

function frameAnew(someViews) {
  if (!shown.frame) return;
  for (const view of someViews) {
    view.reset();
    view.keepInView();
  }
  drawAll();
}

function drawAll() {
  showFacts(shown, choose);
  for (const [command, isOn] of [[CLOSE_UP, shown.isCloseUp], [LIDAR, shown.showsLidar]]) {
    document.querySelector(`[data-command="${command.name}"]`)?.setAttribute("aria-pressed", isOn);
  }
  for (const view of Object.values(views)) view.draw();
  timeline.draw();
}

document.addEventListener("keydown", onKey);
// A button that kept the focus would be pressed again by Space or Enter.
document.addEventListener("click", (event) => event.detail > 0 && event.target.closest("button")?.blur());
onEnter(byId("frame-form"), byId("frame-number"), goTo);
onEnter(byId("id-form"), byId("new-id"), (number) => send({ command: "Change id", number }));
for (const view of Object.values(views)) new ResizeObserver(() => frameAnew([view])).observe(view.canvas);
connection.ask({});
