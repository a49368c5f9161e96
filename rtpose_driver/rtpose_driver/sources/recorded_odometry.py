"""The odometry of the robot that a source was recorded on, or simulated with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import numpy as np

from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import StoredMessage
from rtpose_core.frames.odometry import OdometrySample
from rtpose_core.frames.stamps import Stamps
from rtpose_core.messages.odometry import odometry_message, renamed_odometry
from rtpose_core.messages.typestore import Message
from rtpose_driver.sensors.clocks import Times
from rtpose_driver.sensors.streams import arrivals_ns

AHEAD_NS = 200_000_000
"""Odometry is read this far ahead of the radar, since a frame's twist lies between two messages."""
BEHIND_NS = 500_000_000
"""What arrived longer than this before a frame is of no use to it."""


@dataclass(frozen=True)
class RecordedOdometry:
    """One topic's messages, in the order in which they arrived. Each is made only when it is asked for."""

    message: Callable[[int], Message]
    """The message with this index."""
    arrivals_ns: Times
    frame_arrivals_ns: Stamps
    """When each radar frame arrived, on the same clock."""

    @classmethod
    def of_samples(cls, samples: Sequence[OdometrySample], frame_stamps_ns: Stamps) -> Self:
        stamps_ns = np.array([sample.stamp_ns for sample in samples], np.int64)
        return cls(lambda index: odometry_message(samples[index]), stamps_ns, frame_stamps_ns)

    @classmethod
    def of_bag(cls, bag: Bag, topic: str, frames: list[StoredMessage], new_names: Mapping[str, str]) -> Self:
        stored = sorted(bag.topics[topic], key=attrgetter("log_ns"))

        def message(index: int) -> Message:
            return renamed_odometry(bag.decoded(stored[index]), lambda name: new_names.get(name, name))

        return cls(message, arrivals_ns(stored), arrivals_ns(frames))


def bag_odometry(
    bag: Bag, frames: list[StoredMessage], new_names: Mapping[str, str] = {}
) -> dict[str, RecordedOdometry]:
    """By topic. `frames` are the messages of the radar's frames, and `new_names` renames coordinate frames."""
    return {
        topics.odometry(topic).name: RecordedOdometry.of_bag(bag, topic, frames, new_names)
        for topic, messages in bag.topics.items()
        if messages[0].typename == topics.ODOMETRY.typename
    }


class OdometryReader:
    """Reads on through a `RecordedOdometry`, beside the radar's frames. The rig node and the commands share this."""

    def __init__(self, recorded: RecordedOdometry) -> None:
        self._recorded = recorded
        self._read_until_ns: int | None = None

    def read(self, number: int) -> list[Message]:
        """What has not been read yet, of all that goes with this radar frame. It follows jumps in time."""
        recorded = self._recorded
        arrival_ns = int(recorded.frame_arrivals_ns[number])
        until_ns = arrival_ns + AHEAD_NS
        earliest_ns = arrival_ns - BEHIND_NS
        if self._read_until_ns is None or not earliest_ns <= self._read_until_ns <= until_ns:
            self._read_until_ns = earliest_ns
        first, end = np.searchsorted(recorded.arrivals_ns, [self._read_until_ns, until_ns], side="right")
        self._read_until_ns = until_ns
        return [recorded.message(index) for index in range(first, end)]
