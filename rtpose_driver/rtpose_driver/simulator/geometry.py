"""Places on the floor, and boxes that stand at any angle."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.rig.transforms import transformed


class Spot(NamedTuple):
    """A place on the floor and a direction. It is also a set of axes, with x along that direction and z up."""

    x_m: float = 0.0
    y_m: float = 0.0
    heading_rad: float = 0.0

    @property
    def matrix(self) -> Float64[np.ndarray, "4 4"]:
        """Takes points out of this spot's axes."""
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return np.array([[cos, -sin, 0, self.x_m], [sin, cos, 0, self.y_m], [0, 0, 1, 0], [0, 0, 0, 1]])

    def offset(self, forward_m: float = 0.0, left_m: float = 0.0, turn_rad: float = 0.0) -> "Spot":
        """The spot that lies so far from this one, and is then turned to the left."""
        cos, sin = math.cos(self.heading_rad), math.sin(self.heading_rad)
        return Spot(
            self.x_m + cos * forward_m - sin * left_m,
            self.y_m + sin * forward_m + cos * left_m,
            self.heading_rad + turn_rad,
        )

    def turn_to_rad(self, heading_rad: float) -> float:
        """The smallest turn to the left, or to the right if it is negative, that gives this heading."""
        return math.remainder(heading_rad - self.heading_rad, math.tau)


@dataclass(frozen=True)
class Block:
    """An upright box that may be turned about the vertical, such as a seat, a bed or a door."""

    centre_m: Float64[np.ndarray, "3"]
    size_m: Float64[np.ndarray, "3"]
    heading_rad: float = 0.0

    @classmethod
    def between(cls, low_m: np.ndarray | list[float], high_m: np.ndarray | list[float]) -> "Block":
        """The block with these two opposite corners."""
        return cls(np.add(low_m, high_m) / 2, np.abs(np.subtract(high_m, low_m)))

    def moved(self, matrix: Float64[np.ndarray, "4 4"]) -> "Block":
        """The matrix may shift the block and turn it about the vertical."""
        turn_rad = math.atan2(matrix[1, 0], matrix[0, 0])
        return Block(transformed(matrix, self.centre_m), self.size_m, self.heading_rad + turn_rad)

    def scaled(self, factor: float) -> "Block":
        return replace(self, centre_m=self.centre_m * factor, size_m=self.size_m * factor)

    def from_own_axes(self, points_m: Float64[np.ndarray, "*point 3"]) -> Float64[np.ndarray, "*point 3"]:
        """Where points are that are given from the block's centre, along its edges."""
        return points_m @ self.rotation.T + self.centre_m

    def gap_m(self, points_m: Float64[np.ndarray, "*point 3"]) -> Float64[np.ndarray, "*point"]:
        """How far each point is outside the block, along the edge where that is most. It is negative inside."""
        own_m = (points_m - self.centre_m) @ self.rotation
        return (np.abs(own_m) - self.size_m / 2).max(axis=-1)

    def outline_m(self, spacing_m: float = 0.1) -> Float64[np.ndarray, "point 3"]:
        """A grid of points that covers the block's floor plan, at the height of its centre."""
        along, across = (
            np.linspace(-size_m / 2, size_m / 2, math.ceil(size_m / spacing_m) + 1) for size_m in self.size_m[:2]
        )
        grid_m = np.stack(np.meshgrid(along, across, [0.0]), axis=-1)
        return self.from_own_axes(grid_m.reshape(-1, 3))

    @property
    def rotation(self) -> Float64[np.ndarray, "3 3"]:
        """Its columns are the directions of the block's edges."""
        return Spot(heading_rad=self.heading_rad).matrix[:3, :3]
