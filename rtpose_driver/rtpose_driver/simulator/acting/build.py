"""The lengths of a simulated adult's bones."""

from dataclasses import dataclass

import numpy as np

ANKLE_HEIGHT_M = 0.07
HEAD_FORWARD_M = 0.02
"""The middle of the head is this far in front of the spine."""
SHOULDER_RISE_M = 0.01
"""The shoulders are this far above the thorax."""


@dataclass(frozen=True)
class Build:
    """The hip and the shoulder are measured from the middle of the body."""

    hip_m: float
    thigh_m: float
    shin_m: float
    spine_m: float
    neck_m: float
    shoulder_m: float
    upper_arm_m: float
    forearm_m: float

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Build":
        typical_m = np.array([0.1, 0.43, 0.42, 0.46, 0.225, 0.19, 0.29, 0.22])
        lengths_m = typical_m * rng.uniform(0.88, 1.1) * rng.normal(1, 0.04, len(typical_m))
        return cls(*lengths_m.tolist())

    @property
    def leg_m(self) -> float:
        return self.thigh_m + self.shin_m

    @property
    def pelvis_height_m(self) -> float:
        """When standing, with the knees not quite locked."""
        return ANKLE_HEIGHT_M + 0.993 * self.leg_m
