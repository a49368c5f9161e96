"""Ties labels to a recording: to its frames by their stamps, and to its radar by their frame_id."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import Int64

from rtpose_core.errors import InputError
from rtpose_core.frames.stamps import nearest
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.transforms import RADAR_FRAME, Transform, pose_between

OTHER_CLOCK_NS = 24 * 3600 * 10**9
"""Labels whose stamps are this far from every frame are on another clock. Trimming cannot explain such a gap."""


@dataclass(frozen=True)
class Pairing:
    """Which frame of a recording each line of a label file belongs to."""

    frames: dict[int, int]
    """From the number in a line to the recording's frame. A line is left out if the recording lacks its frame."""
    remark: str | None = None
    """What to tell the user, if the lines' numbers and stamps disagree."""

    @classmethod
    def by_number(cls, numbers: Iterable[int], remark: str | None = None) -> "Pairing":
        """Each line goes with the frame of its own number."""
        return cls({number: number for number in numbers}, remark)


@dataclass(frozen=True)
class LabelTarget:
    """The recording that labels are for."""

    name: str
    stamps_ns: Int64[np.ndarray, " frame"]
    period_ns: int
    transforms: tuple[Transform, ...]
    radar_frame: str

    def in_radar_frame(self, labels: Labels, frame_id: str | None, origin: object) -> Labels:
        """The labels, with their joints moved from the coordinate frame `frame_id` to the radar's."""
        if not frame_id or frame_id == self.radar_frame or not labels.people:
            return labels
        pose = pose_between(self.transforms, frame_id, self.radar_frame)
        if pose is not None:
            return replace(labels, people=tuple(person.moved(pose) for person in labels.people))
        if frame_id == RADAR_FRAME:  # our own name for the radar, whatever the recording calls it
            return labels
        raise InputError(
            f"{origin}: the joints are in the frame {frame_id!r}, and no fixed transform of {self.name} leads from "
            f"there to {self.radar_frame!r}. Give them in that frame, or add the transform to /tf_static"
        )

    def paired(self, stamps_ns: dict[int, int | None], path: Path) -> Pairing:
        """Pairs the lines of the file `path` with frames. `stamps_ns` holds each line's stamp by its number.

        Lines go by their numbers if the stamps agree. If not, the recording may have been trimmed, which changes its
        numbers and keeps its stamps.
        """
        stamped = {number: stamp for number, stamp in stamps_ns.items() if stamp is not None}
        disagreeing = [number for number, stamp in stamped.items() if not self._agrees(number, stamp)]
        are_placeholders = all(stamp == 0 for stamp in stamped.values())
        if not disagreeing or are_placeholders:
            return Pairing.by_number(stamps_ns)
        conflict = f"{path}: {self._conflict(disagreeing[0], stamped[disagreeing[0]])}"

        wanted_ns = np.array(list(stamped.values()), np.int64)
        order = np.argsort(self.stamps_ns, kind="stable")
        nearest_frames = order[nearest(self.stamps_ns[order], wanted_ns)]
        gaps_ns = np.abs(self.stamps_ns[nearest_frames] - wanted_ns)
        if gaps_ns.min() > OTHER_CLOCK_NS:
            remark = f"{conflict}. The stamps are on another clock, so labels go by their numbers"
            return Pairing.by_number(stamps_ns, remark)

        frames = {}
        for number, frame, gap_ns in zip(stamped, nearest_frames, gaps_ns, strict=True):
            if gap_ns <= self.period_ns / 4:
                frames[number] = int(frame)
        during_recording = (wanted_ns >= self.stamps_ns.min()) & (wanted_ns <= self.stamps_ns.max())
        all_have_stamps = len(stamped) == len(stamps_ns)
        most_are_matched = len(frames) > during_recording.sum() / 2
        frames_are_distinct = len(set(frames.values())) == len(frames)
        # Stamps that start at 0 were counted by the labelling tool, and match the recording's only by chance.
        counts_from_zero = stamped.get(0) == 0
        if counts_from_zero or not (all_have_stamps and most_are_matched and frames_are_distinct):
            raise InputError(
                f"{conflict}. If these labels are for this recording and their frame numbers are right, "
                "remove their stamps"
            )
        remark = f"{conflict}, as after trimming. Labels go by their stamps"
        left_out = len(stamped) - len(frames)
        if left_out:
            remark += f", and {left_out} are for frames that are not there"
        return Pairing(frames, remark)

    def _agrees(self, number: int, stamp_ns: int) -> bool:
        return number < len(self.stamps_ns) and abs(int(self.stamps_ns[number]) - stamp_ns) <= self.period_ns / 2

    def _conflict(self, number: int, stamp_ns: int) -> str:
        in_file = f"frame {number} has the stamp {stamp_ns / 1e9:.3f}"
        if number >= len(self.stamps_ns):
            return f"{in_file}, and in {self.name} there is no such frame"
        return f"{in_file}, and in {self.name} it has {self.stamps_ns[number] / 1e9:.3f}"
