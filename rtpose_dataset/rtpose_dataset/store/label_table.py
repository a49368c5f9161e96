"""A sequence's labels as arrays. For thousands of sequences that is far quicker than an object for each person."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64

from rtpose_core.people.skeleton import Status

UNLABELLED = -1
"""The status of a frame that has no labels."""


class LabelTable(NamedTuple):
    """A frame that is unlabelled or rejected has no people here."""

    statuses: Int64[np.ndarray, " frame"]
    people_counts: Int64[np.ndarray, " frame"]
    joints: Float64[np.ndarray, "person 15 3"]
    """The people of all frames, in order."""

    def target_frames(self) -> Int64[np.ndarray, " target"]:
        """The frames that can be trained on: those that are completely labelled, or partly and with someone in them."""
        return np.flatnonzero((self.statuses == Status.COMPLETE.value) | (self.people_counts > 0))

    def joints_by_frame(self) -> list[Float64[np.ndarray, "person 15 3"]]:
        return np.split(self.joints, np.cumsum(self.people_counts)[:-1])
