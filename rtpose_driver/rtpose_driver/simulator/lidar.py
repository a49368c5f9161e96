"""A Livox-like scan: a rosette that never repeats, so each frame samples other directions."""

import numpy as np
from jaxtyping import Float32, Int64

from rtpose_core.rig.rig import Lidar
from rtpose_driver.simulator.rays import cast
from rtpose_driver.simulator.scene import Scene

LINES = 6
"""This many lasers, one above the other, fire in turn."""
PRISM_HZ = (121.57, -77.73, 11.317)
"""Two prisms draw the rosette, and a third sweeps it from side to side."""
MAX_RANGE_M = 90.0
RANGE_NOISE_M = 0.01
NOISE_STREAM = 3


def scan(lidar: Lidar, scene: Scene, time_s: float, seconds: float, seed: int) -> Float32[np.ndarray, "point xyzi"]:
    """The returns of `seconds` of shots, in the LiDAR's frame, with all held as it is at `time_s`."""
    first_shot = round(time_s * lidar.points_per_s)
    shots = first_shot + np.arange(round(seconds * lidar.points_per_s))
    rays = _directions(lidar, shots)

    pose = scene.route.pose(time_s) @ lidar.mount.matrix
    rays_in_room = np.einsum("ij,nj->ni", pose[:3, :3], rays).astype(np.float32)
    hits = cast(pose[:3, 3].copy(), rays_in_room[None], scene.solids(time_s))
    distance_m = hits.distance_m[0]
    intensity = hits.colour[0, :, 0]
    noise_m = np.random.default_rng([seed, NOISE_STREAM, first_shot]).normal(0, RANGE_NOISE_M, len(shots))
    points = np.column_stack([rays * (distance_m + noise_m)[:, None], intensity])
    return points[distance_m < MAX_RANGE_M].astype(np.float32)


def _directions(lidar: Lidar, shots: Int64[np.ndarray, " shot"]) -> Float32[np.ndarray, "shot 3"]:
    """A unit vector in the LiDAR's frame for each shot, by its number."""
    volley_s = shots // LINES * LINES / lidar.points_per_s
    turns = np.outer(PRISM_HZ, volley_s)
    first, second, sweep = (2 * np.pi * (turns % 1)).astype(np.float32)
    line = (shots % LINES / (LINES - 1) * 2 - 1).astype(np.float32)  # It runs from -1 to 1.
    azimuth = (0.15 * (np.cos(first) + np.cos(second)) + 0.7 * np.cos(sweep)) * (lidar.horizontal_fov_rad / 2)
    elevation = (0.45 * (np.sin(first) + np.sin(second)) + 0.1 * line) * (lidar.vertical_fov_rad / 2)
    level = np.cos(elevation)
    return np.stack([np.cos(azimuth) * level, np.sin(azimuth) * level, np.sin(elevation)], axis=1)
