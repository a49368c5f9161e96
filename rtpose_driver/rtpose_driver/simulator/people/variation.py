"""Makes many training motions out of few."""

from dataclasses import replace

import numpy as np

from rtpose_core.people.skeleton import BONES
from rtpose_driver.simulator.draws import log_uniform
from rtpose_driver.simulator.people.limbs import ANKLES
from rtpose_driver.simulator.people.motion import SAMPLE_RATE_HZ, Motion
from rtpose_driver.simulator.people.stature import above_floor, with_bones_stretched

FROZEN_SHARE = 0.05
BACKWARD_SHARE = 0.15
PACE = (0.7, 1.5)
SIZE = (0.9, 1.12)
BONE_SPREAD = 0.05
SPARE_S = 0.3
"""The result is this much longer than was asked for, so that its last frame is not at its very end."""


def varied(rng: np.random.Generator, motion: Motion, seconds: float) -> Motion:
    """Any stretch of the motion, at another pace and on another body. Some run backwards, and some are statues."""
    pace = log_uniform(rng, *PACE)
    direction = rng.choice([0, -1, 1], p=[FROZEN_SHARE, BACKWARD_SHARE, 1 - FROZEN_SHARE - BACKWARD_SHARE])
    time_s = direction * pace * np.arange(0, seconds + SPARE_S, 1 / SAMPLE_RATE_HZ)
    latest_start_s = max(len(motion.samples) / SAMPLE_RATE_HZ - np.ptp(time_s), 0)
    joints = motion.joints(time_s - time_s.min() + rng.uniform(0, latest_start_s))

    size = rng.uniform(*SIZE)
    stretch = size * np.append(1, rng.normal(1, BONE_SPREAD, len(BONES)))
    rebuilt = with_bones_stretched(joints, size, stretch)
    # Legs of another length must still reach the floor.
    rebuilt[..., 2] += (size * joints[:, ANKLES, 2] - rebuilt[:, ANKLES, 2]).mean()
    return replace(motion.scaled_furniture(size), samples=above_floor(rebuilt, size * joints), repeats=False)
