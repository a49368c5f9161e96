"""What every thing offers to the simulators."""

import copy
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from jaxtyping import Complex128, Float64

from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.draws import log_uniform, with_random_phases
from rtpose_driver.simulator.geometry import Spot
from rtpose_driver.simulator.rays import Solids
from rtpose_driver.simulator.signals import Signal

Places = Float64[np.ndarray, "time scatterer 3"]


class Thing(ABC):
    """A thing is built round the origin, and `placed` puts it somewhere. Its motion repeats after a given time.

    Positions are smooth in time, so a difference gives velocities. For a fan, keep that step under a millisecond.
    """

    reflectivity: Complex128[np.ndarray, " scatterer"]
    """The square root of each scatterer's radar cross section in m2, with its phase."""
    radius_m: float
    heights_m: tuple[float, float]
    """It stays inside the upright cylinder that has this radius, bottom and top, and that follows `floor_track`."""
    spot = Spot()

    def placed(self, spot: Spot) -> Self:
        moved = copy.copy(self)
        moved.spot = spot
        return moved

    def scatterers(self, time_s: Signal) -> Places:
        return transformed(self.spot.matrix, self._scatterers(time_s))

    def solids(self, time_s: float) -> Solids:
        """What LiDAR and cameras see, and what casts radar shadows."""
        return self._solids(time_s).moved(self.spot.matrix)

    def floor_track(self, time_s: Signal) -> Float64[np.ndarray, "time 2"]:
        matrix = self.spot.matrix
        return self._floor_track(time_s) @ matrix[:2, :2].T + matrix[:2, 3]

    @abstractmethod
    def _scatterers(self, time_s: Signal) -> Places:
        """In the thing's own axes."""

    @abstractmethod
    def _solids(self, time_s: float) -> Solids:
        """In the thing's own axes."""

    def _floor_track(self, time_s: Signal) -> Float64[np.ndarray, "time 2"]:
        return np.zeros((len(time_s), 2))


def drawn_reflectivity(
    rng: np.random.Generator, count: int, rcs_m2: tuple[float, float]
) -> Complex128[np.ndarray, " scatterer"]:
    """Scatterers of unequal strength, whose cross sections add up to a value in this range."""
    total_m2 = log_uniform(rng, *rcs_m2)
    shares = rng.lognormal(0, 1, count)
    return with_random_phases(rng, np.sqrt(total_m2 * shares / shares.sum()))


def drawn_colour(rng: np.random.Generator) -> Float64[np.ndarray, " rgb"]:
    return rng.uniform(40, 230, 3)


def turned(points_m: Float64[np.ndarray, "*time point 3"], heading_rad: Signal) -> Places:
    """The points, turned about the vertical by another angle at each time."""
    x_m, y_m, z_m = np.moveaxis(points_m, -1, 0)
    cos, sin = np.cos(heading_rad)[:, None], np.sin(heading_rad)[:, None]
    return np.stack(np.broadcast_arrays(cos * x_m - sin * y_m, sin * x_m + cos * y_m, z_m), axis=-1)
