"""The things of a training scene that move and are not people."""

import math

import numpy as np
from jaxtyping import Float64

from rtpose_driver.simulator.draws import log_uniform
from rtpose_driver.simulator.geometry import Spot
from rtpose_driver.simulator.options import ThingKind
from rtpose_driver.simulator.points.surroundings import anywhere
from rtpose_driver.simulator.things.kinds import drawn_thing

KIND_SHARES = {
    ThingKind.FAN: 5, ThingKind.DESK_FAN: 2, ThingKind.CEILING_FAN: 1, ThingKind.CURTAIN: 5, ThingKind.DOOR: 2,
    ThingKind.CAT: 1, ThingKind.DOG: 1.5, ThingKind.VACUUM: 1,
}  # fmt: skip
SHAPELESS_SHARE = 0.55
PERIOD_S = 12.0
MOST_SCATTERERS = 150
FARTHEST_M = 9.0

Scatterers = tuple[Float64[np.ndarray, "time scatterer 3"], Float64[np.ndarray, " scatterer"]]
"""Places on the floor in front of the radar, and amplitudes."""


def any_thing(rng: np.random.Generator, time_s: Float64[np.ndarray, " time"]) -> Scatterers:
    if rng.random() < SHAPELESS_SHARE:
        return _shapeless_thing(rng, time_s)
    shares = np.array(list(KIND_SHARES.values()))
    kind = list(KIND_SHARES)[rng.choice(len(shares), p=shares / shares.sum())]
    x_m, y_m, _ = anywhere(rng, 1, FARTHEST_M)[0]
    thing = drawn_thing(kind, rng, PERIOD_S).placed(Spot(x_m, y_m, rng.uniform(-np.pi, np.pi)))
    count = len(thing.reflectivity)
    kept = rng.permutation(count)[:MOST_SCATTERERS]
    amplitudes = np.abs(thing.reflectivity[kept]) * math.sqrt(count / len(kept)) * log_uniform(rng, 0.5, 3)
    return thing.scatterers(time_s + rng.uniform(0, PERIOD_S))[:, kept], amplitudes


def _shapeless_thing(rng: np.random.Generator, time_s: Float64[np.ndarray, " time"]) -> Scatterers:
    """Something of any shape that spins or sways on the spot, so that a network cannot learn only our own things."""
    count = int(log_uniform(rng, 5, 200))
    half_size_m = np.exp(rng.uniform(np.log([0.02, 0.08, 0.08]), np.log([0.3, 1.2, 1.15])))
    if rng.random() < 0.35:
        radii_m = rng.uniform(0.08, 0.35) * rng.uniform(0.2, 1, count)
        blades = rng.integers(2, 6)
        turns = rng.integers(blades, size=count) / blades + rng.uniform(0, rng.uniform(0.02, 0.4), count)
        phases = 2 * np.pi * (log_uniform(rng, 0.7, 25) * time_s[:, None] + turns)
        pitch = rng.uniform(0, 0.4) * np.sin(phases)
        local_m = np.stack([pitch, np.cos(phases), np.sin(phases)], axis=-1) * radii_m[:, None]
    else:
        if rng.random() < 0.4:
            half_size_m = rng.uniform([0.01, 0.25, 0.5], [0.1, 1.2, 1.15])  # a sheet as large as a person, or larger
        rest_m = rng.uniform(-1, 1, (count, 3)) * half_size_m
        hz = log_uniform(rng, 0.1, 1.5) if rng.random() < 0.6 else log_uniform(rng, 1, 25)
        reach_m = log_uniform(rng, 0.004, 0.25) / max(hz, 1) * rng.uniform(0.3, 1, count)
        if rng.random() < 0.4:
            reach_m *= 0.55 - 0.5 * rest_m[:, 2] / half_size_m[2]  # it hangs from its top
        delays = rest_m @ rng.normal(0, 3, 3) + rng.normal(0, rng.random(), count)
        swing_m = reach_m * np.sin(2 * np.pi * hz * time_s[:, None] + delays)
        local_m = rest_m + swing_m[..., None] * rng.normal([1, 0, 0], 0.3)

    yaw_rad = rng.uniform(-np.pi, np.pi) if rng.random() < 0.5 else rng.normal(0, 0.5)
    place_m = anywhere(rng, 1, FARTHEST_M)[0]
    place_m[2] = rng.triangular(half_size_m[2], 1.2, 2.4 - half_size_m[2])
    amplitudes = log_uniform(rng, 0.08, 1.5) * rng.lognormal(0, 0.4, count) / math.sqrt(count)
    return local_m @ Spot(heading_rad=yaw_rad).matrix[:3, :3].T + place_m, amplitudes
