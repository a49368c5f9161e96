"""Whether a person stands, sits or lies. It follows from the joints alone, so a wrong mount height does not matter."""

from enum import IntEnum

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import Joint, bone_lengths

LEGS = (
    (Joint.RIGHT_HIP, Joint.RIGHT_KNEE, Joint.RIGHT_ANKLE),
    (Joint.LEFT_HIP, Joint.LEFT_KNEE, Joint.LEFT_ANKLE),
)
STANDING_LEG_RISE = 0.75
"""A standing leg rises by nearly its whole length, and one on a chair by about half."""
LYING_LEG_RISE = 0.4
LYING_TRUNK_RISE = 0.5
"""A trunk that rises by less than this share of its length is within 30 degrees of level."""


class Posture(IntEnum):
    """The values are those of `rtpose_msgs/Person`."""

    STANDING = 1
    """Also walking, and bending over."""
    SITTING = 2
    """Also squatting and kneeling."""
    LYING = 3


def posture_of(joints: Float64[np.ndarray, "15 3"], up: Float64[np.ndarray, "3"]) -> Posture:
    """`up` is the unit vector against gravity, along the axes that the joints are in."""
    leg_rise = max(_rise(joints, up, leg) for leg in LEGS)
    if leg_rise > STANDING_LEG_RISE:
        return Posture.STANDING
    trunk_rise = _rise(joints, up, (Joint.THORAX, Joint.PELVIS))
    if trunk_rise < LYING_TRUNK_RISE and leg_rise < LYING_LEG_RISE:
        return Posture.LYING
    return Posture.SITTING


def _rise(joints: Float64[np.ndarray, "15 3"], up: Float64[np.ndarray, "3"], chain: tuple[Joint, ...]) -> float:
    """How far the chain's first joint is above its last, as a share of the chain's length."""
    bones = np.column_stack([chain[:-1], chain[1:]])
    length_m = max(bone_lengths(joints, bones).sum(), 1e-6)
    return float((joints[chain[0]] - joints[chain[-1]]) @ up / length_m)
