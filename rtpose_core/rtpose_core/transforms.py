"""Where sensors sit, and the names of their coordinate frames."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float, Float64

from rtpose_core.schema import Frozen

BASE_FRAME = "base_link"
RADAR_FRAME = "radar"
LIDAR_FRAME = "lidar"
CAMERA_FRAMES = {"left": "camera_left_optical", "right": "camera_right_optical"}

OPTICAL_AXES = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 0, 1]], dtype=float)
"""Takes points from a camera's optical axes (x right, y down, z forward) to its body axes."""


class Mount(Frozen):
    """A sensor's pose in the base frame: origin on the floor, x forward, y left, z up."""

    xyz_m: tuple[float, float, float]
    rpy_rad: tuple[float, float, float] = (0.0, 0.0, 0.0)

    @property
    def matrix(self) -> Float64[np.ndarray, "4 4"]:
        """Takes points from the sensor's frame to the base frame."""
        from scipy.spatial.transform import Rotation  # slow to import, and most commands never need it

        matrix = np.eye(4)
        matrix[:3, :3] = Rotation.from_euler("xyz", self.rpy_rad).as_matrix()
        matrix[:3, 3] = self.xyz_m
        return matrix


@dataclass(frozen=True)
class Transform:
    """A fixed joint; `matrix` takes points from the child frame to the parent frame."""

    parent: str
    child: str
    matrix: Float64[np.ndarray, "4 4"]


def transformed(
    matrix: Float64[np.ndarray, "4 4"], points: Float[np.ndarray, "*point 3"]
) -> Float64[np.ndarray, "*point 3"]:
    return np.einsum("ij,...j->...i", matrix[:3, :3], points) + matrix[:3, 3]
