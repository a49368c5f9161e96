"""Moves the estimates of a recording into the frame that the user names, as the pose node does live."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Estimate
from rtpose_core.frames.placed_people import PlacedPeople
from rtpose_core.progress import note
from rtpose_core.rig.tf_tree import Matrix, NoTransformError, TfTree
from rtpose_driver.sources.recorded_tf import TfReader
from rtpose_driver.sources.source import Source

WAITS_NS = [round(seconds * 1e9) for seconds in (0, 0.1, 0.5, 1, 2, 5)]
"""How far a bag is read past a radar frame, step by step, for a transform that came late."""


class TargetFrame:
    """Where the radar was in that frame, for each frame of a source. Making it refuses a frame that is never known."""

    def __init__(self, source: Source, name: str | None) -> None:
        """With no name, it is the radar's own frame."""
        self.name = name.lstrip("/") if name else source.radar_frame
        self._source = source
        self._tree = TfTree()
        self._tree.set_rig(source.transforms)
        self._reader: TfReader | None = None
        if source.recorded_tf and self.name != source.radar_frame:
            self._reader = TfReader(source.recorded_tf, first_number=0)
        self._poses: dict[int, Matrix] = {}
        self._find_poses()

    def _find_poses(self) -> None:
        source = self._source
        causes = {}
        for number in source.complete_numbers:
            try:
                self._poses[number] = self._pose(number)
            except NoTransformError as error:
                causes[number] = str(error)
        if causes and not self._poses:
            no_tf = "" if source.recorded_tf else ". Other frames need a bag with /tf or /tf_static"
            raise InputError(f"{source.name} cannot give people in {self.name}: {causes[max(causes)]}{no_tf}")
        if causes:
            first = min(causes)
            note(
                f"{source.name}: {len(causes)} of {len(source)} frames have no transform to {self.name}, and are "
                f"left out. For frame {first}, {causes[first]}."
            )
        overruled = self._tree.overruled(source.radar_frame, int(source.stamps_ns[-1]))
        if overruled:
            note(f"{source.name}: {overruled}.")

    def _pose(self, number: int) -> Matrix:
        stamp_ns = int(self._source.stamps_ns[number])
        if self._reader:
            for wait_ns in WAITS_NS:
                self._tree.add(self._reader.read(number, wait_ns))
                with suppress(NoTransformError):
                    return self._tree.pose(self._source.radar_frame, self.name, stamp_ns)
        return self._tree.pose(self._source.radar_frame, self.name, stamp_ns)

    def placed(self, estimate: Estimate) -> PlacedPeople | None:
        """None for a frame that has no transform."""
        pose = self._poses.get(estimate.number)
        if pose is None:
            return None
        return PlacedPeople.of(estimate, self._source.info.radar.mount, self.name, pose)

    def all_placed(self, estimates: Iterable[Estimate]) -> Iterator[PlacedPeople]:
        """Frames that have no transform are left out."""
        return (placed for placed in map(self.placed, estimates) if placed is not None)
