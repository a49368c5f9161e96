"""A node's status on /diagnostics."""

import time
from collections.abc import Mapping, Sequence
from enum import Enum
from typing import NamedTuple

import numpy as np

from rtpose_core import topics
from rtpose_core.frames.frames import Header
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.typestore import Message, make

# Levels of diagnostic_msgs/DiagnosticStatus.
OK = 0
WARN = 1

SILENCE_S = 3.0
"""An input that has been silent for this long is reported."""
START_UP_S = 30.0
"""The first frame may take this long."""


class Loss(Enum):
    """A way to lose a frame. Its name in lower case is the key on /diagnostics, and its value follows the count."""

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
    NO_TRANSFORM = "frames are missing from the people topics, because their transform did not come"
    NOT_DRAWN = "images could not be drawn on"


class Counts(NamedTuple):
    """What a node has done and lost since it started."""

    frames: int
    losses: Mapping[Loss, int]
    latencies_s: Sequence[float] = ()
    """Of the latest frames."""
    extra: Mapping[str, float] = {}
    """Further values to show on /diagnostics."""
    problem: str = ""
    """What is wrong now, if anything."""
    caveat: str = ""
    """A lasting warning that the node has logged already. It is shown, and not logged again."""
    is_paused: bool = False


def described_losses(losses: Mapping[Loss, int]) -> str:
    return "; ".join(f"{count} {loss.value}" for loss, count in losses.items() if count > 0)


class StatusMonitor:
    """Turns a node's running counts into its status. It warns while losses grow, and when frames stop coming."""

    def __init__(self, node_name: str) -> None:
        self._node_name = node_name
        self._previous = Counts(0, {})
        self._previous_s = time.monotonic()
        self._last_frame_s = self._previous_s

    def status(self, counts: Counts, awaited: str, problems: Sequence[str] = ()) -> Message:
        """The status since the previous call. `awaited` names the node's main input."""
        now_s = time.monotonic()
        new_frames = counts.frames - self._previous.frames
        if new_frames > 0 or counts.is_paused:
            self._last_frame_s = now_s
        growing = {loss: count for loss, count in counts.losses.items() if count > self._previous.losses.get(loss, 0)}

        warnings = [*problems, counts.problem, described_losses(growing)]
        if not counts.is_paused:
            warnings.append(counts.caveat)
        patience_s = SILENCE_S if counts.frames > 0 else START_UP_S
        if not growing and now_s - self._last_frame_s > patience_s:
            warnings.append(f"no data from {awaited}")

        values = _values(counts, rate_hz=new_frames / (now_s - self._previous_s))
        self._previous = counts
        self._previous_s = now_s
        problem = "; ".join(text for text in warnings if text)
        ok_text = "ok" if counts.frames > 0 else f"waiting for {awaited}"
        if counts.is_paused:
            ok_text = "paused: its lifecycle state is not active"
        return status_message(self._node_name, problem, values, ok_text)


def _values(counts: Counts, rate_hz: float) -> dict[str, float]:
    values = {"frames": counts.frames, "dropped": sum(counts.losses.values()), "rate_hz": rate_hz}
    if counts.latencies_s:
        for percentile in (50, 95):
            values[f"latency_p{percentile}_ms"] = 1e3 * float(np.percentile(counts.latencies_s, percentile))
    for loss, count in counts.losses.items():
        values[loss.name.lower()] = count
    return {**values, **counts.extra}


def status_message(name: str, problem: str, values: Mapping[str, float], ok_text: str = "ok") -> Message:
    """A warning that states the problem, or an OK with `ok_text` if `problem` is empty."""
    pairs = [make("diagnostic_msgs/msg/KeyValue", key=key, value=str(round(value, 2))) for key, value in values.items()]
    return make(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=WARN if problem else OK,
        name=name,
        message=problem or ok_text,
        hardware_id="rtpose",
        values=pairs,
    )


def diagnostics_message(stamp_ns: int, statuses: list[Message]) -> Message:
    return make(topics.DIAGNOSTICS.typename, header=header_message(Header(stamp_ns, "")), status=statuses)
