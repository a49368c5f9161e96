"""A fan and a curtain for the other simulator. They share no code with the product's own."""

import numpy as np
from jaxtyping import Float64

from rtpose_core.rig.transforms import Mount, transformed
from support.foreign_scenes import Places, Thing

FAN_POINTS = 30
FAN_BLADES = 3
FAN_RADIUS_M = (0.04, 0.2)
CURTAIN_POINTS = 150
CURTAIN_WIDTH_M = 1.4
CURTAIN_HEM_M = 0.3
CURTAIN_RAIL_M = 2.2
CURTAIN_WAVES = 3


def fan(place_m: Float64[np.ndarray, "2"], rng: np.random.Generator) -> Thing:
    """Three blades at about the height of a chest. Together they echo half as strongly as a body."""
    hub = Mount(xyz_m=(*place_m, rng.uniform(0.8, 1.3)), rpy_rad=(0, 0, rng.uniform(-1.3, 1.3)))
    turns_hz = rng.uniform(3, 20)
    radii_m = rng.uniform(*FAN_RADIUS_M, FAN_POINTS)
    across_blade_rad = rng.uniform(-0.3, 0.3, FAN_POINTS)
    start_rad = 2 * np.pi * rng.integers(FAN_BLADES, size=FAN_POINTS) / FAN_BLADES + across_blade_rad

    def places(times_s: Float64[np.ndarray, " time"]) -> Places:
        angles_rad = start_rad + 2 * np.pi * turns_hz * times_s[:, None]
        twist_m = np.broadcast_to(0.4 * radii_m * across_blade_rad, angles_rad.shape)
        blades_m = np.stack([twist_m, radii_m * np.cos(angles_rad), radii_m * np.sin(angles_rad)], axis=-1)
        return transformed(hub.matrix, blades_m)

    return Thing(places, FAN_POINTS, strength=0.5 / np.sqrt(FAN_POINTS))


def curtain(place_m: Float64[np.ndarray, "2"], rng: np.random.Generator) -> Thing:
    """A sheet that hangs from a rail, with waves that run across it. It echoes half as strongly as a body."""
    rail = Mount(xyz_m=(*place_m, 0), rpy_rad=(0, 0, rng.uniform(-1, 1)))
    across_m = rng.uniform(-0.5, 0.5, CURTAIN_POINTS) * CURTAIN_WIDTH_M
    heights_m = rng.uniform(CURTAIN_HEM_M, CURTAIN_RAIL_M, CURTAIN_POINTS)
    swing_m = rng.uniform(0.03, 0.08) * (CURTAIN_RAIL_M - heights_m) / (CURTAIN_RAIL_M - CURTAIN_HEM_M)
    waves_hz = rng.uniform(0.2, 0.9, (CURTAIN_WAVES, 1, 1))
    phases_rad = rng.uniform(-5, 5, (CURTAIN_WAVES, 1, 1)) * across_m + rng.uniform(0, 7, (CURTAIN_WAVES, 1, 1))

    def places(times_s: Float64[np.ndarray, " time"]) -> Places:
        billow_m = swing_m * np.sin(2 * np.pi * waves_hz * times_s[:, None] + phases_rad).sum(axis=0)
        return transformed(rail.matrix, np.stack(np.broadcast_arrays(billow_m, across_m, heights_m), axis=-1))

    return Thing(places, CURTAIN_POINTS, strength=0.5 / np.sqrt(CURTAIN_POINTS))
