"""The TF of the robot that a source was recorded on, or simulated with."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import numpy as np

from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import StoredMessage
from rtpose_core.frames.stamps import Stamps
from rtpose_core.messages.transforms import read_samples
from rtpose_core.rig.tf_tree import TfSample
from rtpose_core.topics import Topic
from rtpose_driver.sensors.clocks import Times
from rtpose_driver.sensors.streams import arrivals_ns

BEFORE_FIRST_FRAME_NS = 5 * 10**9
"""Reading starts this long before the first frame that is wanted, so that even a slow transform is known by then."""


def tf_messages(bag: Bag, topic: Topic) -> list[StoredMessage]:
    """The bag's messages on /tf or /tf_static."""
    messages = bag.topics.get(topic.name, [])
    return [stored for stored in messages if stored.typename == topic.typename]


@dataclass(frozen=True)
class RecordedTf:
    """Gives the samples in the order in which they arrived, as a live node would have got them."""

    static_samples: Callable[[], list[TfSample]]
    moving_samples: Callable[[int], list[TfSample]]
    """Those in the message of /tf that has this index."""
    arrivals_ns: Times
    """When each of those messages arrived."""
    frame_arrivals_ns: Stamps
    """When each radar frame arrived."""

    @classmethod
    def of_samples(cls, moving: Sequence[TfSample], frame_stamps_ns: Stamps) -> Self:
        stamps_ns = np.array([sample.stamp_ns for sample in moving], np.int64)
        return cls(list, lambda index: [moving[index]], stamps_ns, frame_stamps_ns)

    @classmethod
    def of_bag(
        cls, bag: Bag, frames: list[StoredMessage], *, with_static: bool, new_names: Mapping[str, str] = {}
    ) -> Self:
        """`frames` are the messages of the radar's frames, and `new_names` renames coordinate frames."""
        static = tf_messages(bag, topics.TF_STATIC) if with_static else []
        moving = sorted(tf_messages(bag, topics.TF), key=attrgetter("log_ns"))

        def samples_in(stored: StoredMessage, *, is_static: bool) -> list[TfSample]:
            samples = read_samples(bag.decoded(stored), is_static=is_static)
            return [sample.renamed(lambda name: new_names.get(name, name)) for sample in samples]

        def static_samples() -> list[TfSample]:
            samples = [sample for stored in static for sample in samples_in(stored, is_static=True)]
            return samples + _links_to_old_names(new_names)

        def moving_samples(index: int) -> list[TfSample]:
            return samples_in(moving[index], is_static=False)

        return cls(static_samples, moving_samples, arrivals_ns(moving), arrivals_ns(frames))

    def samples_between(self, after_ns: int, until_ns: int) -> list[TfSample]:
        """Those of /tf that arrived after one time, and no later than another."""
        first, end = np.searchsorted(self.arrivals_ns, [after_ns, until_ns], side="right")
        return [sample for index in range(first, end) for sample in self.moving_samples(index)]

    def arrival_ns(self, number: int) -> int:
        """When a radar frame arrived."""
        return int(self.frame_arrivals_ns[number])


def _links_to_old_names(new_names: Mapping[str, str]) -> list[TfSample]:
    """A frame that was renamed is still known by its old name, unless another frame has taken that."""
    return [
        TfSample(new, old, 0, position_m=(0.0, 0.0, 0.0), quaternion=(0.0, 0.0, 0.0, 1.0), is_static=True)
        for old, new in new_names.items()
        if old not in new_names.values()
    ]


class TfReader:
    """Reads on through a `RecordedTf`, beside the radar's frames from `first_number` on."""

    def __init__(self, recorded: RecordedTf, first_number: int) -> None:
        self._recorded = recorded
        self._read_until_ns = recorded.arrival_ns(first_number) - BEFORE_FIRST_FRAME_NS
        self._unread_static = recorded.static_samples()

    def read(self, number: int, ahead_ns: int) -> list[TfSample]:
        """What has not been read yet, of all that had arrived `ahead_ns` after this radar frame."""
        until_ns = max(self._recorded.arrival_ns(number) + ahead_ns, self._read_until_ns)
        samples = self._unread_static + self._recorded.samples_between(self._read_until_ns, until_ns)
        self._unread_static = []
        self._read_until_ns = until_ns
        return samples
