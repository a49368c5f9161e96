"""Which part of the floor is shown, and how places become pixels.

Views are parallel projections, so a person is equally tall everywhere in one.
"""

import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from jaxtyping import Bool, Float, Float64

AROUND_PEOPLE_M = 0.2
LEAST_SIZE_M = np.array([1.0, 1.5])
"""The depth and the width of the smallest stage."""
LEAST_HEIGHT_M = 2.0
FARTHEST_M = np.array([50.0, 50.0, 10.0])
"""Someone whose label is absurdly far away must not shrink everyone else to nothing."""
CLOSE_SIZE_M = 4.0
"""The most that the depth and the width of a close stage add up to."""
LEAST_DEPTH_TO_WIDTH = 0.7
LEAST_WIDTH_TO_DEPTH = 0.8

Points = Float[np.ndarray, "*point 3"]
Pixels = Float64[np.ndarray, "*point 2"]
Vector = Float64[np.ndarray, "3"]


@dataclass(frozen=True)
class Stage:
    """The box that a view shows. Its axes are level, and start on the floor under the radar."""

    low_m: Vector
    high_m: Vector

    @classmethod
    def around(cls, lowest_m: Vector, highest_m: Vector) -> "Stage":
        """The stage for joints between these two corners. If those are infinite, it is an empty room."""
        if not np.isfinite(lowest_m).all():
            return cls(np.array([0.0, -4, 0]), np.array([8.0, 4, LEAST_HEIGHT_M]))
        low_m = lowest_m.clip(-FARTHEST_M, FARTHEST_M) - AROUND_PEOPLE_M
        high_m = highest_m.clip(-FARTHEST_M, FARTHEST_M) + AROUND_PEOPLE_M
        missing_m = np.maximum(LEAST_SIZE_M - (high_m - low_m)[:2], 0)
        low_m[:2] -= missing_m / 2
        high_m[:2] += missing_m / 2
        low_m[2] = min(low_m[2] + AROUND_PEOPLE_M, 0)
        high_m[2] = max(high_m[2], LEAST_HEIGHT_M)
        stage = cls(low_m, high_m)
        return stage if stage.is_close else stage._as_room()

    def _as_room(self) -> "Stage":
        """A narrow strip would leave most of its panel empty, so it grows sideways, or toward the radar."""
        depth_m, width_m, _ = self.high_m - self.low_m
        missing_depth_m = max(LEAST_DEPTH_TO_WIDTH * width_m - depth_m, 0)
        missing_width_m = max(LEAST_WIDTH_TO_DEPTH * depth_m - width_m, 0)
        nearer_m = float(np.clip(self.low_m[0], 0, missing_depth_m))
        low_m = self.low_m - [nearer_m, missing_width_m / 2, 0]
        high_m = self.high_m + np.array([missing_depth_m - nearer_m, missing_width_m / 2, 0])
        return Stage(low_m, high_m)

    @property
    def is_close(self) -> bool:
        """Whether everyone stays in about one place."""
        return bool((self.high_m - self.low_m)[:2].sum() <= CLOSE_SIZE_M)

    @property
    def corners_m(self) -> Float64[np.ndarray, "8 3"]:
        return np.array(list(product(*zip(self.low_m, self.high_m, strict=True))))

    def holds(self, points_m: Points, margin_m: float) -> Bool[np.ndarray, "*point"]:
        return ((points_m >= self.low_m - margin_m) & (points_m <= self.high_m + margin_m)).all(axis=-1)


@dataclass(frozen=True)
class View:
    """Takes places to the pixels of one panel."""

    axes: Float64[np.ndarray, "right_down_away=3 3"]
    px_per_m: float
    origin_px: Float64[np.ndarray, "2"]

    @classmethod
    def fitted(cls, axes: Float64[np.ndarray, "3 3"], points_m: Points, low_px: Pixels, high_px: Pixels) -> "View":
        """The largest view that shows all these points between two corners of the panel."""
        flat_m = points_m @ axes[:2].T
        px_per_m = float(((high_px - low_px) / np.ptp(flat_m, axis=0)).min())
        middle_m = (flat_m.min(axis=0) + flat_m.max(axis=0)) / 2
        return cls(axes, px_per_m, (low_px + high_px) / 2 - px_per_m * middle_m)

    def pixels(self, points_m: Points) -> Pixels:
        return self.origin_px + self.px_per_m * (points_m @ self.axes[:2].T)

    def depths_m(self, points_m: Points) -> Float64[np.ndarray, "*point"]:
        """Larger is farther from the eye."""
        return points_m @ self.axes[2]


def looking(turn_deg: float, down_deg: float) -> Float64[np.ndarray, "3 3"]:
    """The axes of an eye that looks along x, turns to the left, and then looks down."""
    turn_rad = math.radians(turn_deg)
    down_rad = math.radians(down_deg)
    right = np.array([math.sin(turn_rad), -math.cos(turn_rad), 0])
    level_away = np.array([math.cos(turn_rad), math.sin(turn_rad), 0])
    away = math.cos(down_rad) * level_away - [0, 0, math.sin(down_rad)]
    return np.array([right, np.cross(away, right), away])
