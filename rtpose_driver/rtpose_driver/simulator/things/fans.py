"""Fans. Their blades move so fast that they fill every Doppler bin, from one place that never changes."""

import math
from dataclasses import dataclass

import numpy as np

from rtpose_driver.simulator.geometry import Block
from rtpose_driver.simulator.rays import Solids
from rtpose_driver.simulator.signals import Signal, repeating_hz
from rtpose_driver.simulator.things.thing import Places, Thing, drawn_colour, drawn_reflectivity, turned

SCATTERERS_PER_BLADE = 5
HOUSING_SCATTERERS = 12
OSCILLATING_SHARE = 0.5
HUB_FORWARD_M = 0.1
"""The blades of an upright fan are this far in front of the axis that its head swings about."""
ROD_TOP_M = 4.0
"""A ceiling fan's rod reaches the highest ceiling."""


@dataclass(frozen=True)
class FanType:
    """The ranges that a fan's values are drawn from."""

    hub_height_m: tuple[float, float]
    blade_m: tuple[float, float]
    turns_hz: tuple[float, float]
    blades_rcs_m2: tuple[float, float]


DESK_FAN = FanType(hub_height_m=(0.75, 1.15), blade_m=(0.09, 0.17), turns_hz=(10, 25), blades_rcs_m2=(0.003, 0.1))
STANDING_FAN = FanType(hub_height_m=(0.9, 1.4), blade_m=(0.17, 0.24), turns_hz=(8, 22), blades_rcs_m2=(0.01, 0.4))
CEILING_FAN = FanType(hub_height_m=(2.2, 2.45), blade_m=(0.45, 0.7), turns_hz=(0.8, 4.5), blades_rcs_m2=(0.03, 0.8))


class Fan(Thing):
    """A desk fan on its table or a standing fan, which blow along x and may oscillate, or a ceiling fan."""

    def __init__(self, rng: np.random.Generator, seconds: float, kind: FanType) -> None:
        self._kind = kind
        self._hub_height_m = rng.uniform(*kind.hub_height_m)
        self._blade_m = rng.uniform(*kind.blade_m)
        self._turns_hz = rng.choice([-1, 1]) * repeating_hz(rng.uniform(*kind.turns_hz), seconds)
        self._colour = drawn_colour(rng)

        self._sweep_rad = 0.0
        if kind != CEILING_FAN and rng.random() < OSCILLATING_SHARE:
            self._sweep_rad = rng.uniform(0.5, 0.8)
        self._sweep_hz = repeating_hz(rng.uniform(0.05, 0.12), seconds)
        self._sweep_phase = rng.uniform(0, math.tau)

        blade_count = int(rng.integers(3, 5, endpoint=True))
        self._blade_angles = rng.uniform(0, math.tau) + math.tau * np.arange(blade_count) / blade_count
        count = blade_count * SCATTERERS_PER_BLADE
        across_blade = rng.uniform(-1, 1, count)
        self._angles = np.repeat(self._blade_angles, SCATTERERS_PER_BLADE) + 0.25 * across_blade
        self._radii_m = self._blade_m * np.sqrt(rng.uniform(0.05, 1, count))
        self._depths_m = 0.02 * across_blade  # The blades are pitched.

        # The motor and the cage swing with the head, and shake a little.
        width_m = 0.08 if kind == CEILING_FAN else 0.7 * self._blade_m
        self._housing_m = rng.uniform(-1, 1, (HOUSING_SCATTERERS, 3)) * [0.1, width_m, width_m]
        self._shake_m = rng.uniform(0, 3e-4)
        self.reflectivity = np.append(
            drawn_reflectivity(rng, count, kind.blades_rcs_m2), drawn_reflectivity(rng, HOUSING_SCATTERERS, (0.02, 0.3))
        )
        if kind == CEILING_FAN:
            self.radius_m = self._blade_m + 0.03
            self.heights_m = (self._hub_height_m - 0.1, self._hub_height_m + 0.1)
        else:
            self.radius_m = 0.36 if kind == DESK_FAN else self._blade_m + 0.06
            self.heights_m = (0.0, self._hub_height_m + self._blade_m)

    def _scatterers(self, time_s: Signal) -> Places:
        blades_m = self._on_rotor(time_s, self._angles, self._radii_m, self._depths_m)
        shake_m = self._shake_m * np.sin(math.tau * self._turns_hz * time_s)
        housing_m = self._housing_m + shake_m[:, None, None]
        return self._on_head(time_s, np.concatenate([blades_m, housing_m], axis=1))

    def _solids(self, time_s: float) -> Solids:
        now_s = np.array([time_s])
        ones = np.ones_like(self._blade_angles)
        tips_m = self._on_rotor(now_s, self._blade_angles, 0.85 * self._blade_m * ones, 0 * ones)
        middle_m = self._on_rotor(now_s, np.zeros(1), np.zeros(1), np.zeros(1))
        hub_m, *tips = self._on_head(now_s, np.concatenate([middle_m, tips_m], axis=1))[0]
        pivot_m = (0, 0, self._hub_height_m)
        pole_end_m = (0, 0, ROD_TOP_M if self._kind == CEILING_FAN else 0)
        capsules = [[*hub_m, *tip_m, 0.035] for tip_m in tips]
        capsules += [[*hub_m, *pivot_m, 0.06], [*pivot_m, *pole_end_m, 0.018]]

        blocks = []
        if self._kind == DESK_FAN:
            table_m = self._hub_height_m - self._blade_m - 0.12
            blocks.append(Block.between([-0.25, -0.25, 0], [0.25, 0.25, table_m]))
        return Solids.of(self._colour, np.array(capsules), blocks)

    def _on_rotor(self, time_s: Signal, angles: np.ndarray, radii_m: np.ndarray, depths_m: np.ndarray) -> Places:
        """Points that turn with the blades, measured from the top of the pole."""
        phase = math.tau * self._turns_hz * time_s[:, None] + angles
        first_m, second_m = radii_m * np.cos(phase), radii_m * np.sin(phase)
        along_m = np.broadcast_to(depths_m, phase.shape)
        if self._kind == CEILING_FAN:
            return np.stack([first_m, second_m, along_m], axis=-1)
        return np.stack([along_m + HUB_FORWARD_M, first_m, second_m], axis=-1)

    def _on_head(self, time_s: Signal, points_m: Places) -> Places:
        heading_rad = self._sweep_rad * np.sin(math.tau * self._sweep_hz * time_s + self._sweep_phase)
        return turned(points_m, heading_rad) + np.array([0, 0, self._hub_height_m])
