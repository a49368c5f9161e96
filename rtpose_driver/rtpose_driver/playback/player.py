"""Plays a recording or a simulation at the pace of its stamps."""

import itertools
import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from rtpose_core import topics
from rtpose_core.frames.frames import Header, RadarFrame, RigFrame
from rtpose_core.graph.parameters import PlayerParameters
from rtpose_core.messages.radar_frames import frame_topic
from rtpose_core.topics import Topic
from rtpose_driver.sources.kinds import SIMULATOR
from rtpose_driver.sources.source import Source


class Player:
    """Yields each frame of a source when it is due.

    A frame has two numbers here. Its stored number is its place in the source. Its played number is the one that is
    published: the same on the first lap, and rising on when the source loops.
    """

    def __init__(self, source: Source, settings: PlayerParameters) -> None:
        self._source = source
        self._settings = settings
        self._loops = settings.loop or settings.source == SIMULATOR
        self.period_ns = source.info.radar.frame_period_ns
        self.stop = threading.Event()
        """Setting this ends `frames`."""
        self.late_s = 0.0
        """How long after it was due the latest frame was played."""

        self._steps_ns = source.steps_ns
        self._first = source.first_frame_from(settings.start)
        self._lap_frames = len(source) - self._first

    @property
    def expected_frames(self) -> int | None:
        """How many frames the run will have. None if only the user will end it."""
        frames_in_duration = round(self._settings.duration * self._settings.rate * 1e9 / self.period_ns)
        if frames_in_duration == 0:
            return None if self._loops else self._lap_frames
        return frames_in_duration if self._loops else min(frames_in_duration, self._lap_frames)

    def published(self, first: int, last: int) -> Counter[Topic]:
        """How many messages each topic gets from the frames whose played numbers run from `first` to `last`."""
        counts = Counter({frame_topic(self._source.info): last - first + 1})
        for played in range(first, last + 1):
            stored = self.stored_number(played)
            counts.update(reading.topic for reading in self._source.readings(stored))
            if self._source.labels(stored) is not None:
                counts[topics.LABELS] += 1
        return counts

    def frames(self, now_ns: Callable[[], int]) -> Iterator[RigFrame]:
        """Reads each frame ahead, and yields it when it is due.

        Unless the source's stamps are ROS time already, they are moved so that the first is `now_ns()`.
        """
        duration_s = self._settings.duration or math.inf
        started_s = 0.0
        first_stamp_ns = 0
        elapsed_ns = 0  # in the source's time, since the first frame
        for played in self._played_numbers():
            stored = self.stored_number(played)
            frame = self._source.frame(stored)
            if played == self._first:
                started_s = time.monotonic()
                first_stamp_ns = now_ns()
            elif stored == self._first:  # a new lap
                elapsed_ns += self.period_ns
            else:
                elapsed_ns += int(self._steps_ns[stored])

            due_s = elapsed_ns / 1e9 / self._settings.rate
            if self.stop.wait(started_s + min(due_s, duration_s) - time.monotonic()):
                return
            self.late_s = max(time.monotonic() - started_s - due_s, 0.0)
            if due_s + self.late_s >= duration_s:
                return
            yield self._as_played(frame, played, stamp_ns=first_stamp_ns + elapsed_ns)

    def _played_numbers(self) -> Iterable[int]:
        if self._loops:
            return itertools.count(self._first)
        return range(self._first, len(self._source))

    def stored_number(self, played: int) -> int:
        return self._first + (played - self._first) % self._lap_frames

    def shift_ns(self, played: RadarFrame) -> int:
        """How much later a played frame is stamped than the stored one."""
        return played.header.stamp_ns - int(self._source.stamps_ns[self.stored_number(played.number)])

    def _as_played(self, frame: RigFrame, played: int, stamp_ns: int) -> RigFrame:
        """The frame with its played number, its new stamps, and the frame names that the user wants."""
        shift_ns = 0 if self._source.has_ros_stamps else stamp_ns - frame.radar.header.stamp_ns

        def new_header(header: Header) -> Header:
            return Header(header.stamp_ns + shift_ns, self._settings.frame_id(header.frame_id))

        radar = replace(frame.radar, header=new_header(frame.radar.header), number=played)
        readings = tuple(replace(reading, header=new_header(reading.header)) for reading in frame.readings)
        return RigFrame(radar, frame.labels, readings)
