"""A robot vacuum cleaner."""

import math

import numpy as np
from jaxtyping import Float64

from rtpose_driver.simulator.rays import Solids
from rtpose_driver.simulator.signals import Signal
from rtpose_driver.simulator.things.roaming import Habits, RoundTrip, carried
from rtpose_driver.simulator.things.thing import Places, Thing, drawn_colour, drawn_reflectivity

HEIGHT_M = 0.09
SCATTERERS = 14
RCS_M2 = (0.02, 0.3)
SPOKES = 8
"""For light, the disc is this many capsules that cross in its middle."""


class Vacuum(Thing):
    """A flat disc that drives straight and turns on the spot."""

    def __init__(self, rng: np.random.Generator, seconds: float) -> None:
        self.radius_m = rng.uniform(0.15, 0.18)
        self.heights_m = (0.0, HEIGHT_M)
        self._colour = drawn_colour(rng)
        habits = Habits(
            speeds_mps=(rng.uniform(0.25, 0.35),),
            turning_radps=rng.uniform(1.5, 2.2),
            reach_m=min(0.12 * seconds, 2),
            resting_share=0,
        )
        self._trip = RoundTrip(rng, seconds, habits)
        angles = rng.uniform(0, math.tau, SCATTERERS)
        self._rim_m = _on_circle(self.radius_m, angles, rng.uniform(0.02, HEIGHT_M, SCATTERERS))
        self.reflectivity = drawn_reflectivity(rng, SCATTERERS, RCS_M2)

    def _floor_track(self, time_s: Signal) -> Float64[np.ndarray, "time 2"]:
        return self._trip.floor_track(time_s)

    def _scatterers(self, time_s: Signal) -> Places:
        return carried(self._rim_m, self._trip.progress(time_s))

    def _solids(self, time_s: float) -> Solids:
        half_m = HEIGHT_M / 2
        angles = np.arange(2 * SPOKES) * np.pi / SPOKES
        ring_m = _on_circle(self.radius_m - half_m, angles, np.full(2 * SPOKES, half_m))
        ends_m = carried(ring_m, self._trip.progress(np.array([time_s])))[0]
        return Solids.of(self._colour, np.column_stack([ends_m[:SPOKES], ends_m[SPOKES:], np.full(SPOKES, half_m)]))


def _on_circle(radius_m: float, angles: np.ndarray, heights_m: np.ndarray) -> Float64[np.ndarray, "point 3"]:
    return np.column_stack([radius_m * np.cos(angles), radius_m * np.sin(angles), heights_m])
