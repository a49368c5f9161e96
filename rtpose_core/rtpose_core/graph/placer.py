"""Moves live estimates into the target frame, without ever making inference wait for a transform."""

from typing import NamedTuple

from rtpose_core.frames.frames import Estimate
from rtpose_core.frames.placed_people import PlacedPeople
from rtpose_core.rig.tf_tree import NoTransformError, TfTree
from rtpose_core.rig.transforms import Mount


class _Waiting(NamedTuple):
    estimate: Estimate
    mount: Mount
    deadline_s: float


class Placer:
    """An estimate whose transform has not come yet waits here, in order. It is not safe for threads."""

    def __init__(self, tree: TfTree) -> None:
        self.dropped = 0
        """How many estimates never got their transform."""
        self.problem = ""
        """Why the latest one was dropped. Empty once a later one has been placed."""
        self._tree = tree
        self._waiting: list[_Waiting] = []

    def add(self, estimate: Estimate, mount: Mount, deadline_s: float) -> None:
        self._waiting.append(_Waiting(estimate, mount, deadline_s))

    def clear(self) -> None:
        """Forget what waits, without counting it."""
        self._waiting = []
        self.problem = ""

    def take_placed(self, target_frame: str, now_s: float) -> list[PlacedPeople]:
        """The estimates whose transforms are there now. An empty `target_frame` is the radar's own.

        An estimate is dropped at its deadline, or when a later one can be placed: results never go back in time.
        """
        placed = []
        still_waiting: list[_Waiting] = []
        for waiting in self._waiting:
            header = waiting.estimate.header
            frame_id = target_frame or header.frame_id
            try:
                pose = self._tree.pose(header.frame_id, frame_id, header.stamp_ns)
            except NoTransformError as error:
                if now_s < waiting.deadline_s:
                    still_waiting.append(waiting)
                else:
                    self.dropped += 1
                    self.problem = f"people are not published in {frame_id}, because {error}"
            else:
                self.dropped += len(still_waiting)
                still_waiting = []
                self.problem = ""
                placed.append(PlacedPeople.of(waiting.estimate, waiting.mount, frame_id, pose))
        self._waiting = still_waiting
        return placed
