"""A door that opens and closes, or drifts in a draught."""

import numpy as np

from rtpose_driver.simulator.geometry import Block, Spot
from rtpose_driver.simulator.rays import Solids
from rtpose_driver.simulator.signals import Signal, ramp, repeating_hz
from rtpose_driver.simulator.things.thing import Places, Thing, drawn_colour, drawn_reflectivity, turned

HEIGHT_M = 2.0
THICKNESS_M = 0.04
POST_M = 0.08
SCATTERERS = (20, 50)
RCS_M2 = (0.2, 3.0)
DRIFTING_SHARE = 0.25


class Door(Thing):
    """It stands in a frame of its own. The hinge is at the origin, and the closed door lies along x."""

    def __init__(self, rng: np.random.Generator, seconds: float) -> None:
        self._width_m = rng.uniform(0.7, 0.95)
        self._colour = drawn_colour(rng)
        self._cycle_s = 1 / repeating_hz(rng.uniform(0.05, 0.16), seconds)
        self._start_s = rng.uniform(0, self._cycle_s)

        direction = rng.choice([-1, 1])
        if rng.random() < DRIFTING_SHARE:
            self._least_rad = direction * rng.uniform(0.1, 1.0)
            self._swing_rad = direction * rng.uniform(0.05, 0.5)
            self._opening_s = self._closing_s = self._cycle_s / 2
        else:
            self._least_rad = 0.0
            self._swing_rad = direction * rng.uniform(0.8, 1.9)
            self._opening_s = min(rng.uniform(0.9, 2.0), self._cycle_s / 2)
            self._closing_s = min(rng.uniform(1.0, 3.5), self._cycle_s / 2)
        still_s = self._cycle_s - self._opening_s - self._closing_s
        self._closes_at_s = self._opening_s + rng.uniform(0.05, 0.7) * still_s

        # A flat leaf sends most of its echo elsewhere, so its free edge and its handle count for much.
        count = int(rng.integers(*SCATTERERS))
        from_hinge_m = self._width_m * np.minimum(rng.uniform(0, 1.4, count), 1)
        self._leaf_m = np.column_stack([from_hinge_m, np.zeros(count), rng.uniform(0.02, HEIGHT_M, count)])
        self.reflectivity = drawn_reflectivity(rng, count, RCS_M2)
        self.radius_m = self._width_m + POST_M
        self.heights_m = (0.0, HEIGHT_M + POST_M)

    def _scatterers(self, time_s: Signal) -> Places:
        return turned(self._leaf_m, self._angle_rad(time_s))

    def _solids(self, time_s: float) -> Solids:
        half_m = THICKNESS_M / 2
        width_m = self._width_m
        leaf = Block.between([0, -half_m, 0], [width_m, half_m, HEIGHT_M])
        hinge = Spot(heading_rad=self._angle_rad(np.array([time_s]))[0])
        frame = [
            Block.between([-POST_M, -POST_M, 0], [0, POST_M, HEIGHT_M]),
            Block.between([width_m, -POST_M, 0], [width_m + POST_M, POST_M, HEIGHT_M]),
            Block.between([-POST_M, -POST_M, HEIGHT_M], [width_m + POST_M, POST_M, HEIGHT_M + POST_M]),
        ]
        return Solids.of(self._colour, blocks=[leaf.moved(hinge.matrix), *frame])

    def _angle_rad(self, time_s: Signal) -> Signal:
        in_cycle_s = (time_s + self._start_s) % self._cycle_s
        opened = ramp(in_cycle_s, 0, self._opening_s)
        closed = ramp(in_cycle_s, self._closes_at_s, self._closes_at_s + self._closing_s)
        return self._least_rad + self._swing_rad * (opened - closed)
