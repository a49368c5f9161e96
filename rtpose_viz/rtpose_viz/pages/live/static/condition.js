// Whether what the page shows is live, and if not, why. It is judged here, on the browser's own clock, because a
// program that was killed or hangs cannot say so.

import { ServerError, nowS } from "./connection.js";

// The server answers at least every 0.4 s.
const SILENT_SERVER_S = 1.2;
// A frame is old after the longer of these two.
const OLD_S = 1;
const OLD_PERIODS = 3;
const NEXT_RUN = "This tab will show the next run.";

// Gives a title, a tone and a text. Only "Live" has `isLive`, and only "Stopped" has `isStopped`.
export function conditionOf(connection) {
  const { answer, failure } = connection;
  const silentS = nowS() - Math.max(connection.answeredS, connection.askingSinceS);
  if (answer?.ending) return stopped(`${sentence(answer.ending)} ${NEXT_RUN}`);
  if (answer?.status.has_ended) return stopped(`The run has ended. ${NEXT_RUN}`);
  if (failure instanceof ServerError) return { title: "View failed", tone: "bad", text: failure.message };
  if (failure && failure.name !== "TimeoutError") {
    return stopped(`rtpose is no longer running, or cannot be reached. ${NEXT_RUN}`);
  }
  if (silentS > SILENT_SERVER_S) {
    return stopped(`rtpose has not answered for ${duration(silentS)}. It hangs, or the connection is lost.`);
  }
  if (connection.answeredS < connection.askingSinceS) return { title: "Connecting", text: "" };
  return conditionOfRun(answer);
}

function conditionOfRun({ source, status, health, frame_age_s: frameAgeS, result_age_s: resultAgeS }) {
  const oldS = Math.max(OLD_S, OLD_PERIODS * status.period_s);
  if (resultAgeS !== null && resultAgeS < oldS) return { title: "Live", tone: "good", isLive: true };

  if (status.waits_for) return { title: "Starting", text: `rtpose is getting ready for ${status.waits_for}.` };
  if (frameAgeS === null) {
    if (!source.is_live) return { title: "Starting", text: "The first frame is on its way." };
    return { title: "No radar", tone: "warning", text: `No frame has come yet. ${sentence(source.advice)}` };
  }
  if (frameAgeS >= oldS) {
    const advice = source.is_live ? "Check the radar's power, its cable and its driver." : "Playback has a gap here.";
    return { title: "No radar", tone: "bad", text: `No frame has come for ${duration(frameAgeS)}. ${advice}` };
  }
  if (status.is_paused) {
    return { title: "Paused", tone: "warning", text: "The pose node's lifecycle state is not active." };
  }
  if (!health.is_trusted) {
    return { title: "Bad data", tone: "bad", text: `Frames are withheld, because ${health.fault}.` };
  }
  if (health.is_damaged) return { title: "Bad data", tone: "bad", text: "The radar's frames come damaged." };
  if (resultAgeS === null) return { title: "Starting", text: "Frames are coming, and the first result is awaited." };
  const text = `Frames are coming, but no result has for ${duration(resultAgeS)}. rtpose hangs, or is far too slow.`;
  return { title: "Stalled", tone: "bad", text };
}

// Why the scene has no people, or null if it has some.
export function absenceOf({ answer, result }, isLive) {
  if (!answer) return null;
  const { status } = answer;
  if (status.why_no_model) return { title: "No model", tone: "warning", text: status.why_no_model };
  if (status.reports_nobody) {
    return { title: "Nobody is reported", tone: "warning", text: "The threshold is 1. Lower it to see people." };
  }
  if (isLive && result.people.length === 0) {
    return { title: "Nobody here", text: "The radar is running, and the model finds no person in its view." };
  }
  return null;
}

function stopped(text) {
  return { title: "Stopped", tone: "bad", text, isStopped: true };
}

function duration(seconds) {
  if (seconds < 120) return `${Math.max(Math.round(seconds), 1)} s`;
  return `${Math.round(seconds / 60)} min`;
}

export function sentence(text) {
  const capitalised = text.charAt(0).toUpperCase() + text.slice(1);
  return capitalised.endsWith(".") ? capitalised : `${capitalised}.`;
}
