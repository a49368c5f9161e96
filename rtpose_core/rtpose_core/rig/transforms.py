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
"""The coordinate frame of each sensor other than the radar, by the sensor's name."""

OPTICAL_AXES = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], dtype=float)
"""Takes points from a camera's optical axes (x right, y down, z forward) to its body axes."""

MAX_PLACE_M = 1e7
"""The limit for any coordinate. It is large enough for a map's."""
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
        roll_rad, pitch_rad, _ = self.rpy_rad
        return Mount(xyz_m=(0, 0, self.xyz_m[2]), rpy_rad=(roll_rad, pitch_rad, 0)).matrix

    def difference(self, other: "Mount") -> str | None:
        """The first difference in height, roll or pitch, as "name is X, not Y". Place and heading do not count."""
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
        """The mount with this `matrix`. Its numbers are rounded, since they go into a file that people read."""
        from scipy.spatial.transform import Rotation

        xyz_m = matrix[:3, 3].round(5)
        rpy_rad = Rotation.from_matrix(matrix[:3, :3]).as_euler("xyz").round(6)
        # Adding zero turns -0.0 into 0.0.
        return cls(xyz_m=(xyz_m + 0).tolist(), rpy_rad=(rpy_rad + 0).tolist())


@dataclass(frozen=True)
class Transform:
    """A fixed transform between two coordinate frames. `matrix` takes points from the child to the parent."""

    parent: str
    child: str
    matrix: Float64[np.ndarray, "4 4"]


def frame_names(transforms: Iterable[Transform]) -> set[str]:
    return {name for transform in transforms for name in (transform.parent, transform.child)}


def pose_between(transforms: Iterable[Transform], source: str, target: str) -> Float64[np.ndarray, "4 4"] | None:
    """The matrix that takes points from the frame `source` to `target`. None if the transforms do not link them."""
    by_child = {transform.child: transform for transform in transforms}
    source_root, source_to_root = _path_to_root(source, by_child)
    target_root, target_to_root = _path_to_root(target, by_child)
    if source_root != target_root:
        return None
    return np.linalg.inv(target_to_root) @ source_to_root


def _path_to_root(frame: str, by_child: dict[str, Transform]) -> tuple[str, Float64[np.ndarray, "4 4"]]:
    """The root of the frame's tree, and the matrix that takes points there."""
    matrix = np.eye(4)
    for _ in range(len(by_child)):  # a longer chain would be a cycle
        if frame not in by_child:
            break
        matrix = by_child[frame].matrix @ matrix
        frame = by_child[frame].parent
    return frame, matrix


def transformed(
    matrix: Float64[np.ndarray, "4 4"], points: Float[np.ndarray, "*point 3"]
) -> Float64[np.ndarray, "*point 3"]:
    """The points, rotated and shifted by the matrix."""
    return np.einsum("ij,...j->...i", matrix[:3, :3], points) + matrix[:3, 3]
