"""A curtain in a draught. It is as tall as a person, and moves as slowly as one who stands."""

import math

import numpy as np

from rtpose_driver.simulator.draws import log_uniform
from rtpose_driver.simulator.rays import Solids
from rtpose_driver.simulator.signals import Signal, repeating_hz
from rtpose_driver.simulator.things.thing import Places, Thing, drawn_colour, drawn_reflectivity

SCATTERERS = (30, 90)
RCS_M2 = (0.02, 0.8)
WAVES = 4
FOLD_M = 0.12
"""The width of one fold. For light, each fold is two capsules, one above the other."""


class Curtain(Thing):
    """It hangs from a rail along y, and billows along x."""

    def __init__(self, rng: np.random.Generator, seconds: float) -> None:
        self._width_m = rng.uniform(0.6, 2.2)
        self._rail_m = rng.uniform(2.0, 2.5)
        self._length_m = self._rail_m - rng.choice([0.08, rng.uniform(0.1, 0.9)])
        self._colour = drawn_colour(rng)

        # Waves run along the rail and down the cloth, and gusts make them come and go.
        billow_m = log_uniform(rng, 0.02, 0.3)
        self._waves_hz = np.array([repeating_hz(hz, seconds) for hz in rng.uniform(0.15, 1.2, WAVES)])
        shares = 1 / (0.3 + self._waves_hz)
        self._waves_m = billow_m * shares / shares.sum()
        self._phases = rng.uniform(0, math.tau, WAVES)
        self._phases_per_m = rng.uniform(-4, 4, WAVES)
        self._phases_down = rng.uniform(0, 3, WAVES)
        self._gust_hz = repeating_hz(rng.uniform(0.05, 0.2), seconds)
        self._gust_phase = rng.uniform(0, math.tau)

        count = int(rng.integers(*SCATTERERS))
        self._along_m = self._width_m * rng.uniform(-0.5, 0.5, count)
        self._down = rng.random(count)
        self.reflectivity = drawn_reflectivity(rng, count, RCS_M2)
        self.radius_m = math.hypot(self._width_m / 2 + 0.3 * billow_m, billow_m + 0.04)
        self.heights_m = (0.0, self._rail_m)

    def _scatterers(self, time_s: Signal) -> Places:
        return self._cloth(time_s, self._along_m, self._down)

    def _solids(self, time_s: float) -> Solids:
        along_m = np.arange(FOLD_M / 2, self._width_m, FOLD_M) - self._width_m / 2
        top_m, middle_m, hem_m = (
            self._cloth(np.array([time_s]), along_m, np.full_like(along_m, down))[0] for down in (0, 0.5, 1)
        )
        ends_m = np.vstack([np.hstack([top_m, middle_m]), np.hstack([middle_m, hem_m])])
        return Solids.of(self._colour, np.column_stack([ends_m, np.full(len(ends_m), 0.55 * FOLD_M)]))

    def _cloth(self, time_s: Signal, along_m: np.ndarray, down: np.ndarray) -> Places:
        """Points of the cloth. `down` is 0 at the rail and 1 at the hem."""
        in_time = math.tau * np.outer(time_s, self._waves_hz) + self._phases
        on_cloth = np.outer(self._phases_per_m, along_m) - np.outer(self._phases_down, down)
        waves_m = (self._waves_m * np.exp(1j * in_time)) @ np.exp(1j * on_cloth)
        gust = 0.65 + 0.35 * np.sin(math.tau * self._gust_hz * time_s + self._gust_phase)
        swing_m = waves_m * gust[:, None] * down**1.3

        folds_m = 0.03 * np.sin(np.pi * along_m / FOLD_M)
        # The cloth does not stretch, so it rises as it swings out.
        hanging_m = np.sqrt((down * self._length_m) ** 2 - swing_m.real**2)
        return np.stack([folds_m + swing_m.real, along_m + 0.3 * swing_m.imag, self._rail_m - hanging_m], axis=-1)
