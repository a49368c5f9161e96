"""Makes many training motions out of few."""

from dataclasses import replace

import numpy as np

from rtpose_core.people.skeleton import BONES, Joint
from rtpose_driver.simulator.motion import SAMPLE_RATE_HZ, Motion

FROZEN_SHARE, BACKWARD_SHARE = 0.05, 0.15
PACE = (0.7, 1.5)
SIZE = (0.9, 1.12)
BONE_SPREAD = 0.05
ANKLES = [Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE]


def varied(rng: np.random.Generator, motion: Motion, seconds: float) -> Motion:
    """Any stretch of the motion, at another pace and on another body. Some run backwards, and some are statues."""
    pace = np.exp(rng.uniform(*np.log(PACE))) * rng.choice(
        [0, -1, 1], p=[FROZEN_SHARE, BACKWARD_SHARE, 1 - FROZEN_SHARE - BACKWARD_SHARE]
    )
    time_s = pace * np.arange(0, seconds + 0.3, 1 / SAMPLE_RATE_HZ)
    spare_s = max(len(motion.samples) / SAMPLE_RATE_HZ - np.ptp(time_s), 0)
    joints = motion.joints(time_s - time_s.min() + rng.uniform(0, spare_s))

    size = rng.uniform(*SIZE)
    rebuilt = joints * size
    for parent, child in BONES:
        stretch = size * rng.normal(1, BONE_SPREAD)
        rebuilt[:, child] = rebuilt[:, parent] + stretch * (joints[:, child] - joints[:, parent])
    rebuilt[..., 2] += (size * joints - rebuilt)[:, ANKLES, 2].mean()
    return replace(
        motion, samples=rebuilt, repeats=False, seat_m=None if motion.seat_m is None else motion.seat_m * size
    )
