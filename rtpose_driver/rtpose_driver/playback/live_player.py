"""Hands on a live source's frames as they come."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, RigFrame
from rtpose_core.graph.parameters import PlayerParameters
from rtpose_core.progress import note
from rtpose_driver.sources.live_source import LiveSource

REMINDER_EVERY_S = 10.0
ONLY_FOR_RECORDINGS = ("rate", "loop", "start", "publish_clock")


class LivePlayer:
    """The counterpart of `Player` for a live source. The rig node uses both alike."""

    late_s = 0.0
    """A live source is never behind, since it sets the pace."""

    def __init__(self, source: LiveSource, settings: PlayerParameters) -> None:
        for name in ONLY_FOR_RECORDINGS:
            if getattr(settings, name) != PlayerParameters.model_fields[name].default:
                raise InputError(f"{name} steers the playback of a recording, and {source.name} is live")
        self._source = source
        self._settings = settings
        self.stop = threading.Event()
        """Setting this ends `frames`."""
        self.is_downstream_busy: Callable[[], bool] = lambda: False
        """Whether frames are queuing in the stages after the rig."""

    @property
    def period_ns(self) -> int:
        return self._source.info.radar.frame_period_ns

    @property
    def expected_frames(self) -> int | None:
        """How many frames the run will have. None if only the user will end it."""
        return round(self._settings.duration * 1e9 / self.period_ns) or None

    def frames(self, _now_ns: Callable[[], int]) -> Iterator[RigFrame]:
        """Waits for the first frame as long as that takes. The duration counts from then, even if no more come."""
        source = self._source
        has_started = False
        end_s = math.inf
        last_frame_s = -math.inf
        last_reminder_s = -math.inf
        with closing(source.frames()) as frames:
            for frame in frames:
                now_s = time.monotonic()
                if self.stop.is_set() or now_s >= end_s:
                    return
                if frame is None:
                    if not has_started and now_s > last_reminder_s + REMINDER_EVERY_S:
                        last_reminder_s = now_s
                        note(f"Waiting for the first frame of {source.name}: {source.advice}.")
                    continue
                if not has_started:
                    has_started = True
                    end_s = now_s + (self._settings.duration or math.inf)
                if source.can_wait:
                    self._wait_for_turn(last_frame_s)
                last_frame_s = time.monotonic()
                header = Header(frame.header.stamp_ns, self._settings.radar_frame)
                yield RigFrame(replace(frame, header=header))

    def _wait_for_turn(self, last_frame_s: float) -> None:
        """Work off a backlog at twice the radar's rate, or at the radar's rate while the next stages are busy."""
        while True:
            periods_waited = (time.monotonic() - last_frame_s) * 1e9 / self.period_ns
            periods_to_wait = 1.0 if self.is_downstream_busy() else 0.5
            if periods_waited >= periods_to_wait:
                return
            time.sleep(0.002)
