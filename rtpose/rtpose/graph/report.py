"""The rate, drops and latency of a live run."""

import statistics
import time
from array import array
from collections import deque
from typing import NamedTuple

import numpy as np

from rtpose_core.frames.data_health import DataHealth
from rtpose_core.frames.frames import Estimate, RadarTensor, RigFrame
from rtpose_core.people.skeleton import Labels

MAX_UNDER_WAY = 1000
RECENT_FRAMES = 20


class _FrameUnderWay(NamedTuple):
    number: int
    available_s: float
    labels: Labels | None


class LiveReport:
    """Is told of each frame as it enters the graph, and of each result as it leaves.

    Latency runs from the moment when a radar frame is available to the moment when its last output is published.
    """

    def __init__(self, kept_frames: int = 0) -> None:
        self.frames_in = 0
        self.incomplete = 0
        self.withheld = 0
        self.lost = 0
        """Frames of a live radar that never came in."""
        self.results: list[tuple[Estimate, Labels | None]] = []
        """The first `kept_frames` estimates, each with its truth."""
        self._kept_frames = kept_frames
        self._under_way: deque[_FrameUnderWay] = deque(maxlen=MAX_UNDER_WAY)
        self._latencies_s = array("f")
        """One for each result. An array takes far less memory than a list in a run of days."""
        self._first_result_s = 0.0
        self._recent_results_s: deque[float] = deque(maxlen=RECENT_FRAMES)

    def frame_in(self, frame: RigFrame) -> None:
        self.frames_in += 1
        if not frame.radar.complete:
            self.incomplete += 1
        self._under_way.append(_FrameUnderWay(frame.radar.number, time.monotonic(), frame.labels))

    def frame_withheld(self, _health: DataHealth) -> None:
        self.withheld += 1

    def frame_out(self, result: Estimate | RadarTensor) -> None:
        frame = self._under_way.popleft()
        while frame.number < result.number:  # these were dropped on the way
            frame = self._under_way.popleft()
        now_s = time.monotonic()
        if self.frames_out == 0:
            self._first_result_s = now_s
        self._latencies_s.append(now_s - frame.available_s)
        self._recent_results_s.append(now_s)
        if isinstance(result, Estimate) and len(self.results) < self._kept_frames:
            self.results.append((result, frame.labels))

    @property
    def frames_out(self) -> int:
        return len(self._latencies_s)

    @property
    def dropped(self) -> int:
        """The frames that came in and gave no result, for whatever reason."""
        return self.frames_in - self.frames_out

    def as_json(self) -> dict[str, object]:
        """The content of the file that `--report` writes."""
        return {
            "version": 1,
            "frames_in": self.frames_in,
            "frames_out": self.frames_out,
            "dropped": self.dropped,
            "incomplete": self.incomplete,
            "withheld": self.withheld,
            "lost": self.lost,
            "rate_hz": self._rate_hz(),
            "latency_ms": {"p50": self._latency_ms(50), "p95": self._latency_ms(95)},
        }

    def summary(self) -> str:
        """The whole run, in one line."""
        withheld = f" ({self.withheld} of them withheld)" if self.withheld else ""
        return (
            f"{self.frames_out} of {self.frames_in} frames at {self._rate_hz():.2f} Hz, "
            f"{self.dropped} dropped{withheld}; latency p50 {self._latency_ms(50)} ms, p95 {self._latency_ms(95)} ms"
        )

    def recent_pace(self) -> tuple[float, float] | None:
        """The rate in Hz and the latency in ms of the latest frames. Any thread may ask, however long the run."""
        times_s = self._recent_results_s.copy()
        if len(times_s) < 2:
            return None
        rate_hz = (len(times_s) - 1) / (times_s[-1] - times_s[0])
        return rate_hz, 1e3 * statistics.median(self._latencies_s[-RECENT_FRAMES:])

    def _rate_hz(self) -> float:
        if self.frames_out < 2:
            return 0.0
        span_s = self._recent_results_s[-1] - self._first_result_s
        return round((self.frames_out - 1) / span_s, 3)

    def _latency_ms(self, percentile: int) -> float | None:
        if self.frames_out == 0:
            return None
        return round(1e3 * float(np.percentile(self._latencies_s, percentile)), 1)
