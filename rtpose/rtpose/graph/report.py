"""What a live run achieved."""

import time
from array import array
from collections import deque
from typing import Any

import numpy as np

from rtpose_core.frames.data_health import DataHealth, described
from rtpose_core.frames.frames import Estimate, RadarTensor, RigFrame
from rtpose_core.people.skeleton import Labels

MAX_UNDER_WAY, RECENT_FRAMES, SILENT_S = 1000, 20, 2.0


class LiveReport:
    """Latency runs from the moment a radar frame is available to the moment its last output is published."""

    def __init__(self, kept_frames: int = 0) -> None:
        self.frames_in = self.incomplete = 0
        self.lost = 0
        """Frames of a live radar that never came in."""
        self.withheld = 0
        self._why_withheld = ""
        """Empty again once a frame has come out."""
        self.results: list[tuple[Estimate, Labels | None]] = []
        """The first `kept_frames` estimates, with their truth."""
        self._kept_frames = kept_frames
        self._under_way: deque[tuple[int, float, Labels | None]] = deque(maxlen=MAX_UNDER_WAY)
        self._latencies_s, self._span_s = array("f"), [0.0, 0.0]
        self._recent_s: deque[float] = deque(maxlen=RECENT_FRAMES)

    def frame_in(self, frame: RigFrame) -> None:
        self.frames_in += 1
        self.incomplete += not frame.radar.complete
        self._under_way.append((frame.radar.number, time.monotonic(), frame.labels))

    def frame_withheld(self, health: DataHealth) -> None:
        self.withheld += 1
        self._why_withheld = described(health.findings)

    def frame_out(self, output: Estimate | RadarTensor) -> None:
        self._why_withheld = ""
        number, available_s, labels = self._under_way.popleft()
        while number < output.number:
            number, available_s, labels = self._under_way.popleft()
        now_s = time.monotonic()
        self._span_s = [self._span_s[0] if self._latencies_s else now_s, now_s]
        self._latencies_s.append(now_s - available_s)
        self._recent_s.append(now_s)
        if isinstance(output, Estimate) and len(self.results) < self._kept_frames:
            self.results.append((output, labels))

    def as_json(self) -> dict[str, Any]:
        frames_out = len(self._latencies_s)
        return {
            "version": 1,
            "frames_in": self.frames_in,
            "frames_out": frames_out,
            "dropped": self.frames_in - frames_out,
            "incomplete": self.incomplete,
            "withheld": self.withheld,
            "lost": self.lost,
            "rate_hz": round((frames_out - 1) / (self._span_s[1] - self._span_s[0]), 3) if frames_out > 1 else 0.0,
            "latency_ms": {
                f"p{p}": round(1e3 * float(np.percentile(self._latencies_s, p)), 1) if frames_out else None
                for p in (50, 95)
            },
        }

    def recent_summary(self) -> str:
        """Any thread may ask. It costs the same however long the run has been."""
        recent, latencies_s = list(self._recent_s.copy()), self._latencies_s[-RECENT_FRAMES:]
        if why := self._why_withheld:
            return f"Skeletons are withheld, and what is shown is old: {why}."
        if len(recent) < 2:
            return "Waiting for the radar."
        if (silent_s := time.monotonic() - recent[-1]) > SILENT_S:
            return f"No frame for {silent_s:.0f} s. What is shown is old."
        return (
            f"{(len(recent) - 1) / (recent[-1] - recent[0]):.1f} Hz, latency {1e3 * np.median(latencies_s):.0f} ms. "
            f"{len(self._latencies_s)} of {self.frames_in} frames."
        )

    def summary(self) -> str:
        figures = self.as_json()
        withheld = f" ({self.withheld} of them withheld)" if self.withheld else ""
        return (
            f"{figures['frames_out']} of {figures['frames_in']} frames at {figures['rate_hz']:.2f} Hz, "
            f"{figures['dropped']} dropped{withheld}; latency p50 {figures['latency_ms']['p50']} ms, "
            f"p95 {figures['latency_ms']['p95']} ms"
        )
