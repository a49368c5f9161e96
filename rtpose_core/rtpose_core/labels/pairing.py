"""Ties labels to a recording: to its frames by their stamps, and to its radar by their frame_id."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from jaxtyping import Int64

from rtpose_core.errors import InputError
from rtpose_core.frames.stamps import nearest
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.transforms import RADAR_FRAME, Transform, pose_between

OTHER_CLOCK_NS = 24 * 3600 * 10**9
"""No trimming moves a recording this far from its labels."""


@dataclass(frozen=True)
class Pairing:
    frames: dict[int, int]
    """For the number that a line has, the recording's frame. A line whose frame is not there has none."""
    remark: str | None = None


@dataclass(frozen=True)
class LabelTarget:
    """The recording that labels are for."""

    name: str
    stamps_ns: Int64[np.ndarray, " frame"]
    period_ns: int
    transforms: tuple[Transform, ...]
    radar_frame: str

    def in_radar_frame(self, labels: Labels, frame_id: str | None, origin: object) -> Labels:
        if not frame_id or frame_id == self.radar_frame or not labels.people:
            return labels
        pose = pose_between(self.transforms, frame_id, self.radar_frame)
        if pose is not None:
            return replace(labels, people=tuple(person.moved(pose) for person in labels.people))
        if frame_id == RADAR_FRAME:
            return labels
        raise InputError(
            f"{origin}: the joints are in the frame {frame_id!r}, and no fixed transform of {self.name} leads from "
            f"there to {self.radar_frame!r}. Give them in that frame, or add the transform to /tf_static"
        )

    def paired(self, stamps_ns: dict[int, int | None], path: Path) -> Pairing:
        """From each line's number and stamp. Trimming a recording changes its numbers and keeps its stamps."""
        by_number = {number: number for number in stamps_ns}
        stamped = {number: stamp for number, stamp in stamps_ns.items() if stamp is not None}
        odd = [number for number, stamp in stamped.items() if not self._agrees(number, stamp)]
        if not odd or not any(stamped.values()):  # a stamp of 0 everywhere is a placeholder
            return Pairing(by_number)
        conflict = f"{path}: frame {odd[0]} has the stamp {stamped[odd[0]] / 1e9:.3f}, and in {self.name} " + (
            f"it has {self.stamps_ns[odd[0]] / 1e9:.3f}" if odd[0] < len(self.stamps_ns) else "there is no such frame"
        )
        order = np.argsort(self.stamps_ns, kind="stable")
        wanted_ns = np.array(list(stamped.values()), np.int64)
        found = order[nearest(self.stamps_ns[order], wanted_ns)]
        misses_ns = np.abs(self.stamps_ns[found] - wanted_ns)
        if misses_ns.min() > OTHER_CLOCK_NS:
            return Pairing(by_number, f"{conflict}. The stamps are on another clock, so labels go by their numbers")

        hits = misses_ns <= self.period_ns / 4
        within = (wanted_ns >= self.stamps_ns.min()) & (wanted_ns <= self.stamps_ns.max())
        frames = {number: int(frame) for number, frame, hit in zip(stamped, found, hits, strict=True) if hit}
        counts_from_zero = stamped.get(0) == 0
        is_clear = (
            len(stamped) == len(stamps_ns)
            and hits.sum() > within.sum() / 2
            and len(set(frames.values())) == len(frames)
            and not counts_from_zero
        )
        if not is_clear:
            raise InputError(
                f"{conflict}. If these labels are for this recording and their frame numbers are right, "
                "remove their stamps"
            )
        remark = f"{conflict}, as after trimming. Labels go by their stamps"
        if left_out := len(stamped) - len(frames):
            remark += f", and {left_out} are for frames that are not there"
        return Pairing(frames, remark)

    def _agrees(self, number: int, stamp_ns: int) -> bool:
        return number < len(self.stamps_ns) and abs(int(self.stamps_ns[number]) - stamp_ns) <= self.period_ns / 2
