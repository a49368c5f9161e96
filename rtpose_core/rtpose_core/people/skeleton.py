"""The paper's 15 joints, and the people in a frame."""

from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum

import numpy as np
from jaxtyping import Float, Float64, Int

from rtpose_core.errors import InputError
from rtpose_core.rig.transforms import MAX_PLACE_M, transformed


class Joint(IntEnum):
    """A joint's row in an array of joints."""

    PELVIS = 0
    RIGHT_HIP = 1
    RIGHT_KNEE = 2
    RIGHT_ANKLE = 3
    LEFT_HIP = 4
    LEFT_KNEE = 5
    LEFT_ANKLE = 6
    THORAX = 7
    HEAD = 8
    LEFT_SHOULDER = 9
    LEFT_ELBOW = 10
    LEFT_WRIST = 11
    RIGHT_SHOULDER = 12
    RIGHT_ELBOW = 13
    RIGHT_WRIST = 14


PARENTS = (-1, 0, 1, 2, 0, 4, 5, 0, 7, 7, 9, 10, 7, 12, 13)
"""For each joint, the next one on the way to the pelvis. The pelvis has -1."""
BONES = np.array([(parent, child) for child, parent in enumerate(PARENTS) if parent >= 0])
MIRRORED = [0, 4, 5, 6, 1, 2, 3, 7, 8, 12, 13, 14, 9, 10, 11]
"""For each joint, the one that takes its place in a mirror."""

TOTAL_BONE_LENGTH_M = (1.0, 10.0)
"""Wide bounds on the sum of all bones, which is about 4.2 m for an adult."""

BOUND_90_SIGMAS = 1.9
"""Nine joints in ten lie within this many times their `Person.sigma` of the truth."""


@dataclass(frozen=True)
class Person:
    """An estimated or a labelled person. The score is from 0 to 1, and the joints are in metres."""

    id: int
    score: float
    joints: Float64[np.ndarray, "15 3"]
    alternatives: tuple[Float64[np.ndarray, "15 3"], ...] = ()
    """Only a label has these: other poses that the sensors allow, likeliest first."""
    velocity: Float64[np.ndarray, "3"] | None = None
    """Of the pelvis, in m/s, along the axes that the joints are in. Every tracked person has one."""
    sigma: Float64[np.ndarray, "15"] | None = None
    """Each joint's expected distance from the truth, in metres. None if the model does not give it."""

    def moved(self, matrix: Float64[np.ndarray, "4 4"]) -> "Person":
        """The same person in the coordinate frame that `matrix` leads to."""
        joints, *alternatives = transformed(matrix, np.array([self.joints, *self.alternatives]))
        velocity = None if self.velocity is None else matrix[:3, :3] @ self.velocity
        return replace(self, joints=joints, alternatives=tuple(alternatives), velocity=velocity)


class Status(IntEnum):
    """How far the labels of a frame can be relied on."""

    COMPLETE = 0
    """Everyone in view is labelled."""
    PARTIAL = 1
    """Someone may be missing."""
    REJECTED = 2
    """The frame must not be used for training or scoring."""


class Origin(StrEnum):
    """How a frame got its labels."""

    AUTOMATIC = "automatic"
    """Made by `rtpose annotate`."""
    CORRECTED = "corrected"
    """Changed, accepted or rejected in review."""


@dataclass(frozen=True)
class Labels:
    """The truth about one frame. An unlabelled frame has None instead; an empty room has no people."""

    people: tuple[Person, ...]
    status: Status = Status.COMPLETE
    """How the frame may be used. A frame that is both rejected and partial is rejected."""
    origin: Origin | None = None
    """None for labels from elsewhere."""
    also_partial: bool = False
    """Whether a rejected frame also misses someone. That matters if the rejection is taken back."""

    @classmethod
    def of(cls, people: tuple[Person, ...], *, partial: bool, rejected: bool, origin: Origin | None = None) -> "Labels":
        """Labels whose status follows from the two flags."""
        if rejected:
            return cls(people, Status.REJECTED, origin, also_partial=partial)
        return cls(people, Status.PARTIAL if partial else Status.COMPLETE, origin)

    @property
    def rejected(self) -> bool:
        return self.status == Status.REJECTED

    @property
    def partial(self) -> bool:
        return self.also_partial if self.rejected else self.status == Status.PARTIAL


def is_plausible(joints: Float[np.ndarray, "15 3"]) -> bool:
    """Whether the bones are about as long as a person's, in metres."""
    shortest_m, longest_m = TOTAL_BONE_LENGTH_M
    return bool(shortest_m <= bone_lengths(joints).sum() <= longest_m)


def checked_joints(values: object, origin: object) -> Float64[np.ndarray, "pose 15 3"]:
    """Poses from a user's file, refused unless they are plausibly people in metres."""
    try:
        with np.errstate(invalid="ignore"):
            joints = np.asarray(values, dtype=float)
    except (ValueError, TypeError, OverflowError):
        raise InputError(f"{origin}: joints must be {len(Joint)} x [x, y, z] numbers") from None
    if joints.shape[1:] != (len(Joint), 3):
        raise InputError(f"{origin}: expected {len(Joint)} joints of [x, y, z], found the shape {joints.shape[1:]}")
    if not (np.abs(joints) <= MAX_PLACE_M).all():
        raise InputError(f"{origin}: a joint is NaN or infinite, or more than {MAX_PLACE_M:,.0f} m away")
    shortest_m, longest_m = TOTAL_BONE_LENGTH_M
    totals = bone_lengths(joints).sum(axis=-1)
    implausible = totals[(totals < shortest_m) | (totals > longest_m)]
    if len(implausible) > 0:
        raise InputError(f"{origin}: the bones add up to {implausible[0]:.4g}, not about 4; the units must be metres")
    return joints


def bone_lengths(
    joints: Float[np.ndarray, "*pose 15 3"], bones: Int[np.ndarray, "bone 2"] = BONES
) -> Float[np.ndarray, "*pose bone"]:
    return np.linalg.norm(joints[..., bones[:, 1], :] - joints[..., bones[:, 0], :], axis=-1)
