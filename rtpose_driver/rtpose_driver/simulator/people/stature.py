"""The same motion on a body of another height, from a child of four to a tall adult."""

import math
from dataclasses import replace

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import BONES, Joint, bone_lengths
from rtpose_driver.simulator.people.limbs import ANKLES, ELBOWS, HIPS, KNEES, WRISTS
from rtpose_driver.simulator.people.motion import FEWEST_SAMPLES, SAMPLE_RATE_HZ, Motion
from rtpose_driver.simulator.signals import soft_positive

TYPICAL_STATURE_M = 1.72
SMALLEST_ADULT_M = 1.6
SMALLEST_CHILD_M = 1.0
STATURE_PER_CHAIN = 1.12
"""A stature over the summed bones from an ankle to the middle of the head, which leave out the heel and the crown."""

# The shares of the stature that these parts of the smallest child have, over an adult's shares.
CHILD_LEGS = 0.89
CHILD_ARMS = 0.95
CHILD_NECK = 1.2
CHILD_HEAD = 1.35

LEGS = KNEES + ANKLES
ARMS = ELBOWS + WRISTS


def proportion(of_child: float, stature_m: float) -> float:
    """1 for adults, `of_child` for the smallest child, and in between for the others."""
    return float(np.interp(stature_m, [SMALLEST_CHILD_M, SMALLEST_ADULT_M], [of_child, 1]))


def stature_of(motion: Motion) -> float:
    """The height in metres that this person has when they stand upright."""
    bones_m = _bones_by_joint(motion)
    return float(STATURE_PER_CHAIN * (bones_m[LEGS].sum() / 2 + bones_m[Joint.THORAX] + bones_m[Joint.HEAD]))


def pace_of(stature_m: float) -> float:
    """How much faster than a typical adult's this person's limbs swing. Like pendulums, short ones are quick."""
    return math.sqrt(TYPICAL_STATURE_M / (stature_m * proportion(CHILD_LEGS, stature_m)))


def resized(motion: Motion, stature_m: float, seconds: float | None = None) -> Motion:
    """An adult's motion on a body of this stature, with its proportions and its pace.

    The path and the furniture scale with the legs, so the feet stay planted. The result lasts `seconds` if that is
    given, and otherwise as long as the new pace makes it.
    """
    size = stature_m / stature_of(motion)
    stretch = size * _proportions(motion, stature_m)
    leg_size = stretch[Joint.LEFT_KNEE]
    if seconds is None:
        seconds = motion.seconds * math.sqrt(leg_size)
    count = max(round(seconds * SAMPLE_RATE_HZ) + 1, FEWEST_SAMPLES)
    joints = motion.joints(np.linspace(0, motion.seconds, count))
    samples = with_bones_stretched(joints, leg_size, stretch)
    return replace(motion.scaled_furniture(leg_size), samples=above_floor(samples, leg_size * joints))


def with_bones_stretched(
    joints: Float64[np.ndarray, "time 15 3"], path_size: float, stretch: Float64[np.ndarray, "15"]
) -> Float64[np.ndarray, "time 15 3"]:
    """The pelvis's path is scaled by `path_size`, and the bone that ends in each other joint by its `stretch`."""
    # Each new joint is a weighted sum of the old ones.
    weights = np.zeros((len(Joint), len(Joint)))
    weights[Joint.PELVIS, Joint.PELVIS] = path_size
    for parent, child in BONES.tolist():
        weights[child] = weights[parent]
        weights[child, child] += stretch[child]
        weights[child, parent] -= stretch[child]
    return weights @ joints


def above_floor(
    joints: Float64[np.ndarray, "time 15 3"], before: Float64[np.ndarray, "time 15 3"]
) -> Float64[np.ndarray, "time 15 3"]:
    """The joints, lifted whenever changed bones would reach through the floor further than they did `before`."""
    corner_m = 0.005
    floor_m = min(before[..., 2].min() - 2 * corner_m, corner_m / 10)
    lifted = joints.copy()
    lifted[..., 2] += soft_positive(floor_m - joints[..., 2].min(axis=1, keepdims=True), corner_m)
    return lifted


def _proportions(motion: Motion, stature_m: float) -> Float64[np.ndarray, "15"]:
    """For the bone that ends in each joint, its share of the new stature over its share of the old one."""
    shares = np.ones(len(Joint))
    shares[LEGS + HIPS] = proportion(CHILD_LEGS, stature_m)
    shares[ARMS] = proportion(CHILD_ARMS, stature_m)
    shares[Joint.HEAD] = proportion(CHILD_NECK, stature_m)
    # The spine makes up the difference, so that the stature is the one that was asked for.
    bones_m = _bones_by_joint(motion)
    lost_m = bones_m * (1 - shares)
    shares[Joint.THORAX] += (lost_m[LEGS].sum() / 2 + lost_m[Joint.HEAD]) / bones_m[Joint.THORAX]
    return shares


def _bones_by_joint(motion: Motion) -> Float64[np.ndarray, "15"]:
    """The length of the bone that ends in each joint. None ends in the pelvis."""
    return np.append(0, bone_lengths(motion.samples[len(motion.samples) // 2]))
