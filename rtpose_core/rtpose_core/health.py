"""A node's line on /diagnostics."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rtpose_core.typestore import make

OK, WARN = 0, 1
SILENCE_S, START_UP_S = 3.0, 30.0


class Health:
    """Turns running counts into a rate, and notices drops and silence."""

    def __init__(self, name: str, awaited: str) -> None:
        self._name, self._awaited = name, awaited
        self._checked_s = self._active_s = time.monotonic()
        self._frames = self._dropped = 0

    def status(self, frames: int, dropped: int, latencies_s: Sequence[float], extra: Mapping[str, float]) -> Any:
        now_s = time.monotonic()
        values = {"frames": frames, "dropped": dropped, "rate_hz": (frames - self._frames) / (now_s - self._checked_s)}
        if latencies_s:
            values |= {f"latency_p{p}_ms": 1e3 * float(np.percentile(latencies_s, p)) for p in (50, 95)}
        if frames > self._frames:
            self._active_s = now_s
        problem = ""
        if dropped > self._dropped:
            problem = "dropping frames"
        elif now_s - self._active_s > (SILENCE_S if frames else START_UP_S):
            problem = f"no data from {self._awaited}"
        self._checked_s, self._frames, self._dropped = now_s, frames, dropped
        return diagnostic(self._name, problem, {**values, **extra}, "ok" if frames else f"waiting for {self._awaited}")


def diagnostic(name: str, problem: str, values: Mapping[str, float], otherwise: str = "ok") -> Any:
    return make(
        "diagnostic_msgs/msg/DiagnosticStatus",
        level=WARN if problem else OK,
        name=name,
        message=problem or otherwise,
        hardware_id="rtpose",
        values=[make("diagnostic_msgs/msg/KeyValue", key=k, value=str(round(v, 2))) for k, v in values.items()],
    )
