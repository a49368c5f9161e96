"""Collects a robot's TF for a recording, so that the bag can give people in `odom` or `map` later."""

import threading
from collections import deque
from collections.abc import Sequence

from rtpose_core import topics
from rtpose_core.bags.writer import BagWriter
from rtpose_core.messages.transforms import samples_message
from rtpose_core.rig.tf_tree import TfSample
from rtpose_core.rig.transforms import Transform

MAX_WAITING = 20_000
"""While the radar is silent, only this many of the newest samples are kept."""


class RobotTf:
    """What arrives between two radar frames becomes one message on /tf. Any thread may call its methods."""

    def __init__(self, rig_transforms: Sequence[Transform], *, rig_wins: bool) -> None:
        """`rig_wins` says whose word counts for a frame that both the rig and /tf_static place."""
        self._of_rig = {transform.child: transform for transform in rig_transforms}
        self._rig_wins = rig_wins
        self._static: dict[str, Transform] = {}
        self._static_has_changed = False
        self._moving: deque[TfSample] = deque(maxlen=MAX_WAITING)
        self._lock = threading.Lock()

    def add(self, samples: Sequence[TfSample]) -> None:
        with self._lock:
            for sample in samples:
                if not sample.is_static:
                    self._moving.append(sample)
                elif not (self._rig_wins and sample.child in self._of_rig):
                    self._static[sample.child] = sample.transform()
                    self._static_has_changed = True

    def write_new(self, writer: BagWriter, log_ns: int) -> None:
        """A message on /tf_static holds every fixed frame, because a late subscriber gets only the last one."""
        with self._lock:
            static = self._of_rig | self._static if self._static_has_changed else {}
            moving = list(self._moving)
            self._static_has_changed = False
            self._moving.clear()
        if static:
            writer.write_transforms(log_ns, static.values())
        if moving:
            writer.write(topics.TF, log_ns, samples_message(moving))
