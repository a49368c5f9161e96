"""A key pose: where the pelvis and the feet are, and how the trunk and the arms are held."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_driver.simulator.geometry import Spot

Point = tuple[float, float, float]

Channels = Float64[np.ndarray, "channel time"]
"""Poses over time. Each number of a `Pose` is a row, and these are their indices."""
PELVIS = slice(0, 3)
ANKLES = (slice(3, 6), slice(6, 9))
ARMS = (slice(9, 13), slice(13, 17))
HEADING, PITCH, SPIN, BEND, LEAN, TWIST, NOD, KNEES_OUT, GROUND, SWAY, GESTURES = range(17, 28)


class Arm(NamedTuple):
    """Radians from hanging along the trunk."""

    swing: float = 0.0
    """Forward."""
    lift: float = 0.12
    """Sideways, away from the body."""
    roll: float = 0.0
    """About the upper arm. Positive takes a bent forearm outward."""
    elbow: float = 0.25


@dataclass(frozen=True)
class Pose:
    """Angles are in radians, and pairs give the left side first. The knees follow from the pelvis and the ankles."""

    pelvis_m: Point
    ankles_m: tuple[Point, Point]
    arms: tuple[Arm, Arm] = (Arm(), Arm())
    heading: float = 0.0
    pitch: float = 0.0
    """How far the whole body tips toward its heading. It is -pi/2 for someone who lies on their back."""
    spin: float = 0.0
    """How far the whole body then turns left about its spine, as in rolling over."""
    bend: float = 0.0
    """The chest bends forward, leans to the right and twists to the left, against the hips."""
    lean: float = 0.0
    twist: float = 0.0
    nod: float = 0.0
    knees_out: float = 0.1
    """At 0 bent knees point straight ahead, and at 1 they point 45 degrees outward."""
    ground_m: float = 0.0
    """The height of what the trunk and the arms can rest on: the floor, or a bed."""
    sway_m: float = 0.0
    """The size of the slow, random movement of the trunk."""
    gestures: float = 0.0
    """The size of the quick, random movement of the arms."""

    def placed(self, spot: Spot) -> "Pose":
        """This pose, which is given in the axes of the spot, in the axes that the spot is given in."""

        def moved(point_m: Point) -> Point:
            x_m, y_m, _ = spot.offset(point_m[0], point_m[1])
            return x_m, y_m, point_m[2]

        return replace(
            self,
            pelvis_m=moved(self.pelvis_m),
            ankles_m=(moved(self.ankles_m[0]), moved(self.ankles_m[1])),
            heading=self.heading + spot.heading_rad,
        )

    def channels(self) -> Float64[np.ndarray, "channel 1"]:
        limbs = [*self.pelvis_m, *self.ankles_m[0], *self.ankles_m[1], *self.arms[0], *self.arms[1]]
        trunk = [self.heading, self.pitch, self.spin, self.bend, self.lean, self.twist, self.nod]
        return np.array([*limbs, *trunk, self.knees_out, self.ground_m, self.sway_m, self.gestures])[:, None]
