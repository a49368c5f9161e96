"""Where sensors sit, and the names of their coordinate frames."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from jaxtyping import Float, Float64
from pydantic import Field

from rtpose_core.schema import Frozen

BASE_FRAME = "base_link"
RADAR_FRAME = "radar"
LIDAR_FRAME = "lidar"
CAMERA_FRAMES = {"left": "camera_left_optical", "right": "camera_right_optical"}
LIDAR = "lidar"
SENSOR_FRAMES = {LIDAR: LIDAR_FRAME, **CAMERA_FRAMES}
"""By the names that the sensors beside the radar go by."""

OPTICAL_AXES = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], dtype=float)
"""Takes points from a camera's optical axes (x right, y down, z forward) to its body axes."""

MAX_PLACE_M = 1e7
"""Room for map coordinates."""
Metres = Annotated[float, Field(ge=-MAX_PLACE_M, le=MAX_PLACE_M)]
Radians = Annotated[float, Field(ge=-7, le=7)]
"""A little over a turn each way, so that most angles in degrees are refused."""


class Mount(Frozen):
    """A sensor's pose in the base frame: origin on the floor, x forward, y left, z up."""

    xyz_m: tuple[Metres, Metres, Metres]
    rpy_rad: tuple[Radians, Radians, Radians] = (0.0, 0.0, 0.0)

    @property
    def matrix(self) -> Float64[np.ndarray, "4 4"]:
        """Takes points from the sensor's frame to the base frame."""
        from scipy.spatial.transform import Rotation  # slow to import, and most commands never need it

        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_euler("xyz", self.rpy_rad).as_matrix()
        matrix[:3, 3] = self.xyz_m
        return matrix

    @property
    def to_floor(self) -> Float64[np.ndarray, "4 4"]:
        """Takes points from the sensor's frame to level axes on the floor under it, which keep its heading."""
        return Mount(xyz_m=(0, 0, self.xyz_m[2]), rpy_rad=(*self.rpy_rad[:2], 0)).matrix

    def difference(self, other: "Mount") -> str | None:
        """What makes the two see the floor differently, as "name is X, not Y". Where they stand on it does not."""
        for name, ours, theirs, tolerance in (
            ("mount.xyz_m height", self.xyz_m[2], other.xyz_m[2], 0.05),
            ("mount.rpy_rad roll", self.rpy_rad[0], other.rpy_rad[0], 0.02),
            ("mount.rpy_rad pitch", self.rpy_rad[1], other.rpy_rad[1], 0.02),
        ):
            if abs(ours - theirs) > tolerance:
                return f"{name} is {ours:g}, not {theirs:g}"
        return None

    @classmethod
    def of(cls, matrix: Float64[np.ndarray, "4 4"]) -> "Mount":
        """Rounded far below what can be measured, for a file that people read."""
        from scipy.spatial.transform import Rotation

        rpy_rad = Rotation.from_matrix(matrix[:3, :3]).as_euler("xyz")
        return cls(xyz_m=(matrix[:3, 3].round(5) + 0).tolist(), rpy_rad=(rpy_rad.round(6) + 0).tolist())


@dataclass(frozen=True)
class Transform:
    """A fixed joint; `matrix` takes points from the child frame to the parent frame."""

    parent: str
    child: str
    matrix: Float64[np.ndarray, "4 4"]


def pose_between(transforms: Iterable[Transform], source: str, target: str) -> Float64[np.ndarray, "4 4"] | None:
    """Takes points from one frame to another. None if no chain of joints links them."""
    joints = {transform.child: transform for transform in transforms}

    def from_root(frame: str) -> tuple[str, np.ndarray]:
        matrix = np.eye(4)
        for _ in joints:  # a chain that is longer runs in a circle
            if frame in joints:
                frame, matrix = joints[frame].parent, joints[frame].matrix @ matrix
        return frame, matrix

    (root, up), (other_root, down) = from_root(source), from_root(target)
    return np.linalg.inv(down) @ up if root == other_root else None


def transformed(
    matrix: Float64[np.ndarray, "4 4"], points: Float[np.ndarray, "*point 3"]
) -> Float64[np.ndarray, "*point 3"]:
    return np.einsum("ij,...j->...i", matrix[:3, :3], points) + matrix[:3, 3]
