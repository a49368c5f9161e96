"""Hands on a live source's frames as they come."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, RigFrame
from rtpose_core.graph.parameters import Parameters
from rtpose_core.progress import note
from rtpose_driver.sources.live import LiveSource

REMINDER_S = 10.0
PLAYBACK_ONLY = ("rate", "loop", "start", "publish_clock")


class LivePlayer:
    late_s = 0.0
    """A radar keeps its own time."""

    def __init__(self, source: LiveSource, settings: Parameters) -> None:
        if given := [name for name in PLAYBACK_ONLY if getattr(settings, name) != getattr(Parameters(), name)]:
            raise InputError(f"{given[0]} steers the playback of a recording, and {source.name} is live")
        self._source, self._settings = source, settings
        self.expected_frames = round(settings.duration * 1e9 / self.period_ns) or None
        self.stop = threading.Event()
        self.busy: Callable[[], bool] = lambda: False
        """Whether frames are queuing downstream."""

    @property
    def period_ns(self) -> int:
        return self._source.info.radar.frame_period_ns

    def frames(self, _now_ns: Callable[[], int]) -> Iterator[RigFrame]:
        """It waits for the first frame for as long as that takes. The duration then runs, frames or none."""
        source, duration_s = self._source, self._settings.duration or float("inf")
        first_s: float | None = None
        last_s = reminded_s = -float("inf")
        with closing(source.frames()) as frames:
            for frame in frames:
                now_s = time.monotonic()
                if self.stop.is_set() or (first_s is not None and now_s >= first_s + duration_s):
                    return
                if frame:
                    if source.can_wait:
                        self._make_room(last_s)
                    first_s, last_s = first_s or now_s, time.monotonic()
                    yield RigFrame(replace(frame, header=Header(frame.header.stamp_ns, self._settings.radar_frame)))
                elif first_s is None and now_s > reminded_s + REMINDER_S:
                    reminded_s = now_s
                    note(f"Waiting for the first frame of {source.name}: {source.advice}.")

    def _make_room(self, last_s: float) -> None:
        """A backlog is worked off at up to twice the radar's rate, as far as the next stage keeps up."""
        while (waited := (time.monotonic() - last_s) * 1e9 / self.period_ns) < 0.5 or (waited < 1 and self.busy()):
            time.sleep(0.002)
