"""A Livox-like scan: a rosette that never repeats, so each frame samples other directions."""

import numpy as np
from jaxtyping import Float32

from rtpose_core.rig.rig import Lidar
from rtpose_driver.simulator.rays import cast
from rtpose_driver.simulator.scene import Scene

LINES = 6
PRISM_HZ = (121.57, -77.73, 11.317)
MAX_RANGE_M = 90.0
RANGE_NOISE_M = 0.01


def scan(lidar: Lidar, scene: Scene, time_s: float, seconds: float, seed: int) -> Float32[np.ndarray, "point xyzi"]:
    """The returns of `seconds` of shots, in the LiDAR's frame, with people held as they are at `time_s`."""
    shot = round(time_s * lidar.points_per_s) + np.arange(round(seconds * lidar.points_per_s))
    turns = np.outer(PRISM_HZ, shot // LINES * LINES / lidar.points_per_s)
    first, second, sweep = (2 * np.pi * (turns % 1)).astype(np.float32)
    line = (shot % LINES / (LINES - 1) * 2 - 1).astype(np.float32)
    azimuth = (0.15 * (np.cos(first) + np.cos(second)) + 0.7 * np.cos(sweep)) * (lidar.horizontal_fov_rad / 2)
    elevation = (0.45 * (np.sin(first) + np.sin(second)) + 0.1 * line) * (lidar.vertical_fov_rad / 2)
    rays = np.stack([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)], 1)

    pose = lidar.mount.matrix
    turned = np.einsum("ij,nj->ni", pose[:3, :3], rays).astype(np.float32)
    distance_m, colour = cast(pose[:3, 3].copy(), turned[None], scene.solids(time_s))
    noise_m = np.random.default_rng([seed, 3, shot[0]]).normal(0, RANGE_NOISE_M, len(shot))
    points = np.column_stack([rays * (distance_m[0] + noise_m)[:, None], colour[0, :, 0]])
    return points[distance_m[0] < MAX_RANGE_M].astype(np.float32)
