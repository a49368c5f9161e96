// The live page. It is drawn at each answer of the server. A timer keeps its state true when no answer comes.

import { absenceOf, conditionOf } from "./condition.js";
import { Connection, nowS } from "./connection.js";
import { Legend } from "./legend.js";
import { showHeader, showHealth, showMessage, showPeople } from "./panels.js";
import { ViewFromAbove, showCameras } from "./pictures.js";
import { Scene } from "./scene.js";

const JUDGE_EVERY_MS = 200;
// The model or the radar may miss a few frames, which is not worth a message.
const ABSENT_S = 1;
const OLD_SENSORS_S = 2;
const NO_RESULT = { people: [], labelled: [], points: {}, pointCount: 0 };

const connection = new Connection(onAnswer);
const legend = new Legend(draw);
const scene = new Scene();
const above = new ViewFromAbove();
let drawn = { run: null, result: null, sensors: null };
let peopleSeenS = -Infinity;
let pointsSeenS = -Infinity;

function showState() {
  const { answer, result, sensors } = connection;
  const condition = conditionOf(connection);
  document.body.classList.toggle("live", Boolean(condition.isLive));
  showHeader(answer, condition);
  showMessage("#banner", condition.isLive ? null : condition);
  if (!answer) return;

  if (result?.people.length > 0) peopleSeenS = nowS();
  if (result?.pointCount > 0) pointsSeenS = nowS();
  showMessage("#notice", absenceOf(connection, condition.isLive && nowS() > peopleSeenS + ABSENT_S));
  showHealth(connection, condition, condition.isLive && nowS() > pointsSeenS + ABSENT_S);
  showPeople(result?.people ?? [], result !== null && !answer.status.why_no_model);
  const areSensorsOld = sensors?.number !== result?.number && nowS() > connection.sensorsS + OLD_SENSORS_S;
  for (const section of document.querySelectorAll("[id$=-camera]")) section.classList.toggle("old", areSensorsOld);
}

function onAnswer() {
  showState();
  const { answer, result, sensors } = connection;
  if (!answer) return;
  if (answer.run !== drawn.run) legend.forget();
  if (sensors !== drawn.sensors) showCameras(sensors?.cameras ?? {});
  if (answer.run !== drawn.run || result !== drawn.result || sensors !== drawn.sensors) draw();
  drawn = { run: answer.run, result, sensors };
}

function draw() {
  const { answer, sensors } = connection;
  const { people, labelled, points } = connection.result ?? NO_RESULT;
  legend.show({
    sigma: people.some((person) => person.sigma),
    labelled: labelled.length > 0,
    approaching: points.approaching?.length > 0,
    receding: points.receding?.length > 0,
    still: points.still?.length > 0,
    lidar: sensors?.lidar.length > 0,
    radar: true,
  });
  const content = {
    run: answer.run,
    toFloor: answer.source.to_floor,
    people,
    labelled: legend.isOn("labelled") ? labelled : [],
    points: Object.fromEntries(Object.entries(points).filter(([motion]) => legend.isOn(motion))),
    lidar: legend.isOn("lidar") ? sensors?.lidar : null,
    showsSigma: legend.isOn("sigma"),
    showsRadar: legend.isOn("radar"),
  };
  scene.show(content);
  document.querySelector("#above").hidden = !connection.result;
  if (connection.result) above.show(content, sensors?.echoes);
}

setInterval(showState, JUDGE_EVERY_MS);
connection.run();
