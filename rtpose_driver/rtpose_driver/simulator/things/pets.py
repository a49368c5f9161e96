"""Cats and dogs that walk, run and rest."""

import math
from dataclasses import dataclass

import numpy as np
from jaxtyping import Float64

from rtpose_driver.simulator.rays import Solids
from rtpose_driver.simulator.signals import Signal, ramp, repeating_hz
from rtpose_driver.simulator.things.roaming import Habits, RoundTrip, carried
from rtpose_driver.simulator.things.thing import Places, Thing, drawn_colour, drawn_reflectivity

SCATTERERS = (25, 60)
RCS_PER_SIZE2 = (0.25, 1.2)
"""The radar cross section over the square of the size. A dog of 0.5 m has about a fifth of a person's."""
LIES_DOWN_S = 1.0
"""A pet lies down if it is at rest from this long before until this long after."""

# The parts are the trunk, the head, the tail and the four legs. Radii are in units of the pet's size.
PART_RADII = np.array([0.22, 0.15, 0.04, 0.06, 0.06, 0.06, 0.06])
PART_SHARES = np.array([0.45, 0.15, 0.04, 0.09, 0.09, 0.09, 0.09])
LEGS = ((1, 1, 0), (1, -1, np.pi), (-1, 1, np.pi), (-1, -1, 0))
"""Front or back, left or right, and the phase of its step. Diagonal legs move together."""


@dataclass(frozen=True)
class Species:
    """The ranges that a pet's values are drawn from. Its size is its height at the shoulder."""

    size_m: tuple[float, float]
    walking_mps: tuple[float, float]
    running_mps: tuple[float, float]
    wagging_hz: tuple[float, float]


CAT = Species(size_m=(0.22, 0.3), walking_mps=(0.35, 0.8), running_mps=(1.5, 3.0), wagging_hz=(0.2, 0.6))
DOG = Species(size_m=(0.28, 0.7), walking_mps=(0.6, 1.2), running_mps=(1.8, 3.2), wagging_hz=(0.8, 3.0))


class Pet(Thing):
    """It roams round the origin, and lies down during its longer rests."""

    def __init__(self, rng: np.random.Generator, seconds: float, species: Species) -> None:
        self._size_m = rng.uniform(*species.size_m)
        self._colour = drawn_colour(rng)
        walking_mps = rng.uniform(*species.walking_mps)
        habits = Habits(
            speeds_mps=(walking_mps, walking_mps, 1.3 * walking_mps, rng.uniform(*species.running_mps)),
            turning_radps=rng.uniform(3, 6),
            reach_m=rng.uniform(1, 2.5),
            resting_share=rng.uniform(0.1, 0.8),
        )
        self._trip = RoundTrip(rng, seconds, habits)
        # The trip has a whole number of strides, so that the legs repeat with it.
        strides = round(self._trip.length_m / (1.8 * self._size_m))
        self._strides_per_m = strides / self._trip.length_m if strides else 0.0
        self._wagging_hz = repeating_hz(rng.uniform(*species.wagging_hz), seconds)
        self._breath_hz = repeating_hz(rng.uniform(0.3, 0.6), seconds)

        count = int(rng.integers(*SCATTERERS))
        self._part = rng.choice(len(PART_SHARES), count, p=PART_SHARES)
        self._along = rng.random((count, 1))
        directions = rng.normal(size=(count, 3))
        directions[:, 2] = np.abs(directions[:, 2])
        self._from_bone = PART_RADII[self._part, None] * directions / np.linalg.norm(directions, axis=1, keepdims=True)
        self.reflectivity = self._size_m * drawn_reflectivity(rng, count, RCS_PER_SIZE2)
        self.radius_m = 1.1 * self._size_m
        self.heights_m = (0.0, 1.3 * self._size_m)

    def _floor_track(self, time_s: Signal) -> Float64[np.ndarray, "time 2"]:
        return self._trip.floor_track(time_s)

    def _scatterers(self, time_s: Signal) -> Places:
        bones = self._bones(time_s)[:, self._part]
        on_bone = bones[:, :, 0] + self._along * (bones[:, :, 1] - bones[:, :, 0])
        return carried(self._size_m * (on_bone + self._from_bone), self._trip.progress(time_s))

    def _solids(self, time_s: float) -> Solids:
        now_s = np.array([time_s])
        ends_m = carried(self._size_m * self._bones(now_s).reshape(1, -1, 3), self._trip.progress(now_s))
        return Solids.of(self._colour, np.column_stack([ends_m.reshape(-1, 6), self._size_m * PART_RADII]))

    def _bones(self, time_s: Signal) -> Float64[np.ndarray, "time part end=2 3"]:
        """In the pet's own axes, and in units of its size."""
        progress = self._trip.progress(time_s)
        stride = math.tau * self._strides_per_m * progress.travelled_m
        stepping = ramp(progress.speed_mps, 0, 0.3)
        lying = self._lying(time_s)
        breath = 0.005 * np.sin(math.tau * self._breath_hz * time_s)
        spine = 0.78 - 0.55 * lying + 0.02 * stepping * np.cos(2 * stride) + breath
        wag = (0.25 - 0.2 * lying) * np.sin(math.tau * self._wagging_hz * time_s)

        def point(x: Signal | float, y: Signal | float, z: Signal | float) -> np.ndarray:
            return np.stack(np.broadcast_arrays(x, y, z, time_s)[:3], axis=-1)

        bones = [
            [point(-0.42, 0, spine), point(0.42, 0, spine)],
            [point(0.6, 0, spine + 0.22), point(0.85, 0, spine + 0.25 - 0.15 * lying)],
            [point(-0.6, 0, spine + 0.05), point(-1.0, wag, spine + 0.25 - 0.4 * lying)],
        ]
        for front, left, phase in LEGS:
            reach = 0.29 * stepping * np.sin(stride + phase) + 0.5 * lying
            lift = 0.1 * stepping * np.maximum(np.cos(stride + phase), 0) ** 2
            paw = point(0.42 * front + reach, 0.13 * left, 0.06 + lift)
            bones.append([point(0.42 * front, 0.13 * left, spine), paw])
        return np.array(bones).transpose(2, 0, 1, 3)

    def _lying(self, time_s: Signal) -> Signal:
        """1 while it lies, and 0 while it is on its feet."""
        around_s = time_s[:, None] + LIES_DOWN_S * np.linspace(-1, 1, 9)
        speeds_mps = self._trip.progress(around_s.ravel()).speed_mps.reshape(around_s.shape)
        return ramp(ramp(speeds_mps, 0.4, 0).mean(axis=1), 0.65, 1)
