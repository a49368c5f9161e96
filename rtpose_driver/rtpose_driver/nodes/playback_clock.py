"""Publishes the time of the frames that are being played on /clock."""

import threading
import time

from rtpose_core import topics
from rtpose_core.messages.headers import time_message
from rtpose_core.messages.typestore import make
from rtpose_core.nodes.base import Node

PUBLISH_EVERY_S = 0.02
MOST_PERIODS_AHEAD = 0.8
"""The clock stops short of the next frame, which may come a little early. Time must never step back."""


class PlaybackClock:
    """Jumps to the stamp of each frame, and runs on at the playback's rate until the next."""

    def __init__(self, node: Node, rate: float, frame_period_ns: int) -> None:
        self._publisher = node.advertise(topics.CLOCK)
        self._rate = rate
        self._frame_period_ns = frame_period_ns
        self._stamp_ns: int | None = None
        self._set_at_s = 0.0
        self._lock = threading.RLock()
        """The radar's thread sets the time, and a timer on another thread publishes it too."""
        node.every(PUBLISH_EVERY_S, self._publish)

    def set_time(self, stamp_ns: int) -> None:
        with self._lock:
            self._stamp_ns = stamp_ns
            self._set_at_s = time.monotonic()
            self._publish()

    def _publish(self) -> None:
        with self._lock:
            if self._stamp_ns is None:
                return
            elapsed_ns = (time.monotonic() - self._set_at_s) * self._rate * 1e9
            ahead_ns = int(min(elapsed_ns, MOST_PERIODS_AHEAD * self._frame_period_ns))
            self._publisher.publish(make(topics.CLOCK.typename, clock=time_message(self._stamp_ns + ahead_ns)))
