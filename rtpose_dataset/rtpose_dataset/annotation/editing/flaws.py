"""Finds labels that cannot be right: a bone of an impossible length, or someone under the floor."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import BONES, MIRRORED, Joint, Labels, bone_lengths
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.annotation.editing.interpolation import Joints


class _Bone(NamedTuple):
    name: str
    adult_m: float


def _bones() -> list[_Bone]:
    """In the order of `BONES`."""
    by_outer_joint = {Joint.THORAX: _Bone("spine", 0.5), Joint.HEAD: _Bone("neck", 0.23)}
    for left_joint, name, adult_m in (
        (Joint.LEFT_HIP, "hip bone", 0.11),
        (Joint.LEFT_KNEE, "thigh", 0.42),
        (Joint.LEFT_ANKLE, "shin", 0.41),
        (Joint.LEFT_SHOULDER, "collarbone", 0.19),
        (Joint.LEFT_ELBOW, "upper arm", 0.28),
        (Joint.LEFT_WRIST, "forearm", 0.25),
    ):
        by_outer_joint[left_joint] = _Bone(f"left {name}", adult_m)
        by_outer_joint[Joint(MIRRORED[left_joint])] = _Bone(f"right {name}", adult_m)
    return [by_outer_joint[child] for _, child in BONES]


NAMED_BONES = _bones()
ADULT_BONES_M = np.array([bone.adult_m for bone in NAMED_BONES])
BODY_SIZES = (0.5, 1.25)
"""The smallest and the largest body, as shares of an average adult's."""
TOLERATED_SHARE = 0.35
TOLERATED_M = 0.04
"""A bone may be off by that share plus this length. Bodies differ, and so do the places that count as joints."""
MAX_DEPTH_M = 0.1
"""A joint may be this far under the floor, since a radar's height and tilt are never known exactly."""


class Flaw(NamedTuple):
    """What is wrong, and the joints to look at."""

    description: str
    joints: list[int]


class FlawFinder:
    def __init__(self, to_floor: Float64[np.ndarray, "4 4"] | None) -> None:
        """`to_floor` takes joints to level axes on the floor. It is None if nobody knows where the floor is."""
        self._to_floor = to_floor
        # Each frame's result, with the labels that it was found for, so that an edit rechecks only what it changed.
        self._checked: dict[int, tuple[Labels, bool]] = {}

    def flaws(self, joints: Joints) -> list[Flaw]:
        return _impossible_bones(joints) + self._under_the_floor(joints)

    def flawed_frames(self, labels: Mapping[int, Labels]) -> set[int]:
        """Rejected frames are left out, since nothing learns from them."""
        flawed = set()
        for number, frame in labels.items():
            checked, has_flaw = self._checked.get(number, (None, False))
            if checked is not frame:
                has_flaw = not frame.rejected and any(self.flaws(person.joints) for person in frame.people)
                self._checked[number] = (frame, has_flaw)
            if has_flaw:
                flawed.add(number)
        return flawed

    def _under_the_floor(self, joints: Joints) -> list[Flaw]:
        if self._to_floor is None:
            return []
        depths_m = -transformed(self._to_floor, joints)[:, 2]
        if depths_m.max() <= MAX_DEPTH_M:
            return []
        deepest = Joint(int(depths_m.argmax())).name.lower().replace("_", " ")
        description = f"The {deepest} is {100 * depths_m.max():.0f} cm under the floor."
        return [Flaw(description, np.flatnonzero(depths_m > MAX_DEPTH_M).tolist())]


def _impossible_bones(joints: Joints) -> list[Flaw]:
    """Each bone is compared with the size of the rest of the body, so that a child's bones pass."""
    lengths_m = bone_lengths(joints)
    sizes = np.sort(lengths_m / ADULT_BONES_M)
    smallest, largest = BODY_SIZES
    body_size = min(max(sizes[len(sizes) // 2], smallest), largest)
    expected_m = body_size * ADULT_BONES_M
    is_impossible = np.abs(lengths_m - expected_m) > TOLERATED_SHARE * expected_m + TOLERATED_M
    flaws = []
    for index in np.flatnonzero(is_impossible):
        description = (
            f"The {NAMED_BONES[index].name} is {100 * lengths_m[index]:.0f} cm long, "
            f"where about {100 * expected_m[index]:.0f} cm would fit."
        )
        flaws.append(Flaw(description, BONES[index].tolist()))
    return flaws
