"""The TF of the robot that a bag was recorded on."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

import numpy as np

from rtpose_core import topics
from rtpose_core.bags.reader import Bag
from rtpose_core.bags.storage import StoredMessage
from rtpose_core.messages.transforms import read_samples
from rtpose_core.rig.tf_tree import TfSample
from rtpose_core.topics import Topic
from rtpose_driver.sensors.streams import arrivals_ns

BEFORE_FIRST_FRAME_NS = 5 * 10**9
"""Reading starts this long before the first frame that is wanted, so that even a slow transform is known by then."""


def tf_messages(bag: Bag, topic: Topic) -> list[StoredMessage]:
    """The bag's messages on /tf or /tf_static."""
    messages = bag.topics.get(topic.name, [])
    return [stored for stored in messages if stored.typename == topic.typename]


class RecordedTf:
    """Gives the samples in the order in which they arrived, as a live node would have got them."""

    def __init__(
        self, bag: Bag, frames: Sequence[StoredMessage], *, with_static: bool, new_names: Mapping[str, str] = {}
    ) -> None:
        """`frames` are the messages of the radar's frames, and `new_names` renames coordinate frames."""
        self._bag = bag
        self._new_names = new_names
        self._static = tf_messages(bag, topics.TF_STATIC) if with_static else []
        self._moving = sorted(tf_messages(bag, topics.TF), key=attrgetter("log_ns"))
        self._arrivals_ns = arrivals_ns(self._moving)
        self._frame_arrivals_ns = arrivals_ns(list(frames))

    def static_samples(self) -> list[TfSample]:
        """A frame that was renamed is still known by its old name, unless another frame has taken that."""
        old_names = [
            TfSample(new, old, 0, position_m=(0.0, 0.0, 0.0), quaternion=(0.0, 0.0, 0.0, 1.0), is_static=True)
            for old, new in self._new_names.items()
            if old not in self._new_names.values()
        ]
        return self._samples(self._static, is_static=True) + old_names

    def samples_between(self, after_ns: int, until_ns: int) -> list[TfSample]:
        """Those of /tf that arrived after one time, and no later than another."""
        first, end = np.searchsorted(self._arrivals_ns, [after_ns, until_ns], side="right")
        return self._samples(self._moving[first:end], is_static=False)

    def arrival_ns(self, number: int) -> int:
        """When a radar frame arrived."""
        return int(self._frame_arrivals_ns[number])

    def _samples(self, messages: Iterable[StoredMessage], *, is_static: bool) -> list[TfSample]:
        samples = []
        for stored in messages:
            samples += read_samples(self._bag.decoded(stored), is_static=is_static)
        return [sample.renamed(lambda name: self._new_names.get(name, name)) for sample in samples]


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
