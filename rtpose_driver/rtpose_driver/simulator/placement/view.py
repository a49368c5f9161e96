"""Where people and things may stand, so that the radar sees them."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Complex128

from rtpose_core.rig.transforms import Mount

AZIMUTH_RAD = math.radians(36)
"""The cameras and the LiDAR of the paper's rig see this far to each side."""
WIDE_AZIMUTH_RAD = math.radians(55)
ELEVATION_RAD = math.radians(40)
HALF_WIDTH_M = 4.5

Places = Complex128[np.ndarray, "*place"]
"""Places on the floor as complex numbers, x + iy, which makes turning them a product."""


@dataclass(frozen=True)
class View:
    """It takes places that are measured from the floor under the radar, with x along the radar's heading."""

    mount: Mount
    azimuth_rad: float

    def covers(self, places_m: Places) -> Bool[np.ndarray, "*place"]:
        """Whether the places are neither too far left nor too far right."""
        return (np.abs(np.angle(places_m)) <= self.azimuth_rad) & (np.abs(places_m.imag) <= HALF_WIDTH_M)

    def sees_height(self, places_m: Places, heights_m: np.ndarray | float) -> Bool[np.ndarray, "*place"]:
        """Whether points at these heights over the places are neither above nor below the beam."""
        up_x, up_y, up_z = self.mount.to_floor[:3, 2]
        rise_m = heights_m - self.mount.xyz_m[2]
        off_beam_m = up_x * places_m.real + up_y * places_m.imag + up_z * rise_m
        return np.abs(off_beam_m) <= math.sin(ELEVATION_RAD) * np.hypot(np.abs(places_m), rise_m)


def on_floor(points_m: np.ndarray) -> Places:
    """The place under each point."""
    return points_m[..., 0] + 1j * points_m[..., 1]
