"""Plays a source at the pace of its stamps."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, count, repeat

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, RigFrame
from rtpose_core.graph.parameters import Parameters
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import frame_topic
from rtpose_core.messages.topics import Topic
from rtpose_driver.sources.opening import SIMULATOR
from rtpose_driver.sources.source import Source


class Player:
    """Frames are numbered as they are played, so numbers keep rising through a loop."""

    def __init__(self, source: Source, settings: Parameters) -> None:
        self._source, self._settings = source, settings
        self._loop = settings.loop or settings.source == SIMULATOR
        self.period_ns = source.info.radar.frame_period_ns
        steps_ns = np.diff(source.stamps_ns, prepend=source.stamps_ns[0])
        self._steps_ns = np.where(steps_ns > 0, steps_ns, self.period_ns)
        offsets_s = (np.cumsum(self._steps_ns) - self._steps_ns[0]) / 1e9
        self.first = int(np.searchsorted(offsets_s, settings.start - 1e-6))
        if self.first == len(source):
            raise InputError(
                f"start is {settings.start:g} s, past the last frame of {source.name} at {offsets_s[-1]:g} s"
            )
        self.stop = threading.Event()
        self.late_s = 0.0

    @property
    def expected_frames(self) -> int | None:
        """None if only the user will end the run."""
        timed = round(self._settings.duration * self._settings.rate * 1e9 / self.period_ns) or None
        return timed if self._loop else min(timed or len(self._source), len(self._source) - self.first)

    def published(self, first: int, last: int) -> Counter[Topic]:
        """How many messages the frames with these played numbers make, from the first to the last."""
        counts = Counter({frame_topic(self._source.info): last - first + 1})
        for played in range(first, last + 1):
            number = self.first + (played - self.first) % (len(self._source) - self.first)
            counts.update(reading.topic for reading in self._source.readings(number))
            if self._source.labels(number) is not None:
                counts[topics.LABELS] += 1
        return counts

    def frames(self, now_ns: Callable[[], int]) -> Iterator[RigFrame]:
        """Each frame is read ahead and yielded when it is due."""
        source, settings = self._source, self._settings
        lap = range(self.first, len(source))
        elapsed_ns, started_s, first_stamp_ns = 0, 0.0, 0
        for played, number in zip(count(self.first), chain.from_iterable(repeat(lap)) if self._loop else lap):
            frame = source.frame(number)
            if played == self.first:
                started_s, first_stamp_ns = time.monotonic(), now_ns()
            else:
                elapsed_ns += self.period_ns if number == self.first else int(self._steps_ns[number])
            due_s, end_s = elapsed_ns / 1e9 / settings.rate, settings.duration or np.inf
            if self.stop.wait(started_s + min(due_s, end_s) - time.monotonic()):
                return
            self.late_s = max(time.monotonic() - started_s - due_s, 0.0)
            if due_s + self.late_s >= end_s:
                return
            shift_ns = 0 if source.has_ros_stamps else first_stamp_ns + elapsed_ns - frame.radar.header.stamp_ns
            radar = replace(frame.radar, header=self._header(frame.radar.header, shift_ns), number=played)
            readings = tuple(replace(r, header=self._header(r.header, shift_ns)) for r in frame.readings)
            yield RigFrame(radar, frame.labels, readings)

    def _header(self, header: Header, shift_ns: int) -> Header:
        return Header(header.stamp_ns + shift_ns, self._settings.frame_id(header.frame_id))
