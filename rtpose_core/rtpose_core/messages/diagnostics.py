"""A node's line on /diagnostics."""

import time
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from rtpose_core.messages.typestore import make

OK, WARN = 0, 1
SILENCE_S, START_UP_S = 3.0, 30.0


class Loss(Enum):
    """Its name in lower case is the key on /diagnostics, and its value follows the count in a sentence."""

    INCOMPLETE = "radar frames came damaged"
    LOST = "radar frames were lost or zeros"
    SENSORS_SKIPPED = "frames of LiDAR and cameras were skipped, because they fell behind"
    NEVER_ARRIVED = "radar frames never arrived"
    OTHERS_NEVER_ARRIVED = "messages of other sensors and labels never arrived"
    TOO_SLOW = "frames were dropped, because this node is too slow"
    BEFORE_LISTENING = "frames were sent before their publisher had found this node"
    NOT_READY = "frames were dropped while this node waited for radar/info, or warmed up"
    TWO_RIGS = "frames were left out, because two rigs publish different radar/info"
    OTHER_RADAR = "frames do not have the shape that radar/info gives"
    WITHHELD = "frames were withheld, because their data cannot be trusted"
    NOT_DRAWN = "images could not be drawn on"


class Counts(NamedTuple):
    """Since the node started."""

    frames: int
    losses: Mapping[Loss, int]
    latencies_s: Sequence[float] = ()
    extra: Mapping[str, float] = {}
    problem: str = ""


def described(losses: Mapping[Loss, int]) -> str:
    return "; ".join(f"{count} {loss.value}" for loss, count in losses.items() if count)


class Health:
    """Turns running counts into a rate, and notices losses and silence."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._checked_s = self._active_s = time.monotonic()
        self._before = Counts(0, {})

    def status(self, counts: Counts, awaited: str, problems: Sequence[str] = ()) -> Any:
        now_s, frames, before = time.monotonic(), counts.frames, self._before
        values: dict[str, float] = {"frames": frames, "dropped": sum(counts.losses.values())}
        values["rate_hz"] = (frames - before.frames) / (now_s - self._checked_s)
        if counts.latencies_s:
            values |= {f"latency_p{p}_ms": 1e3 * float(np.percentile(counts.latencies_s, p)) for p in (50, 95)}
        values |= {loss.name.lower(): count for loss, count in counts.losses.items()}
        if frames > before.frames:
            self._active_s = now_s
        grown = {loss: count for loss, count in counts.losses.items() if count > before.losses.get(loss, 0)}
        found = [*problems, counts.problem, described(grown)]
        if not grown and now_s - self._active_s > (SILENCE_S if frames else START_UP_S):
            found.append(f"no data from {awaited}")
        self._checked_s, self._before = now_s, counts
        otherwise = "ok" if frames else f"waiting for {awaited}"
        return diagnostic(self._name, "; ".join(filter(None, found)), {**values, **counts.extra}, otherwise)


def diagnostic(name: str, problem: str, values: Mapping[str, float], otherwise: str = "ok") -> Any:
    return make(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=WARN if problem else OK,
        name=name,
        message=problem or otherwise,
        hardware_id="rtpose",
        values=[make("diagnostic_msgs/msg/KeyValue", key=k, value=str(round(v, 2))) for k, v in values.items()],
    )
