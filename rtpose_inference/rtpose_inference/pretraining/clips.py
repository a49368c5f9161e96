"""A clip is a few seconds of points with the truth. Here they are simulated."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float64

from rtpose_core.rig.transforms import Mount, transformed
from rtpose_driver.simulator.points.cast import Repertoire
from rtpose_driver.simulator.points.recording import any_mount, recorded
from rtpose_driver.simulator.points.sensor import any_sensor
from rtpose_inference.networks.general.steps import STRENGTH, Cloud

CLIP_S = 5.6
SHORT_CLIP_S, SHORT_SHARE = 2.6, 0.65
"""Radars with many points or many frames are slow to simulate, so this share of their clips is short."""
WRONG_MOUNT_SHARE = 0.05
"""The poser must have seen feet that miss the floor, or it would hide a wrong mount."""
NO_STRENGTH_SHARE = 0.04


class Clip(NamedTuple):
    """Everything is in level axes on the floor under the radar."""

    radar_height_m: float
    radar_tilt_rad: float
    time_s: Float64[np.ndarray, " frame"]
    clouds: list[Cloud]
    joints: Float64[np.ndarray, "frame person 15 3"]
    velocities_mps: Float64[np.ndarray, "frame person 3"]
    in_view: Bool[np.ndarray, "frame person"]
    has_poses: bool = True
    """If not, only each person's place is known, and every joint is at that place."""
    is_real: bool = False


def simulated_clip(rng: np.random.Generator, repertoire: Repertoire) -> Clip:
    """A new scene, radar and mount."""
    sensor = any_sensor(rng)
    mount = any_mount(rng)
    is_slow = sensor.tells_coherence or sensor.period_s < 0.06
    seconds = SHORT_CLIP_S if is_slow and rng.random() < SHORT_SHARE else CLIP_S
    recording = recorded(rng, repertoire, sensor, mount, np.arange(0, seconds, sensor.period_s))

    told = _off_by(rng, mount, 0.25, math.radians(8)) if rng.random() < WRONG_MOUNT_SHARE else mount
    # A board that was never calibrated reads every elevation a little too high or too low.
    felt = told if sensor.tells_coherence else _off_by(rng, told, 0.03, math.radians(1.2))
    table = np.concatenate(recording.tables)
    table[:, :3] = transformed(felt.matrix, table[:, :3])
    if rng.random() < NO_STRENGTH_SHARE:
        table[:, STRENGTH] = 0
    to_floor = told.matrix
    return Clip(
        radar_height_m=told.xyz_m[2],
        radar_tilt_rad=told.rpy_rad[1],
        time_s=recording.time_s,
        clouds=split_like(table, recording.tables),
        joints=transformed(to_floor, recording.joints),
        velocities_mps=recording.velocities_mps @ to_floor[:3, :3].T,
        in_view=recording.in_view,
    )


def split_like(table: Cloud, clouds: list[Cloud]) -> list[Cloud]:
    """Undoes `np.concatenate(clouds)`."""
    return np.split(table, np.cumsum([len(cloud) for cloud in clouds[:-1]], dtype=int))


def _off_by(rng: np.random.Generator, mount: Mount, height_m: float, tilt_rad: float) -> Mount:
    return Mount(
        xyz_m=(0, 0, max(rng.normal(mount.xyz_m[2], height_m), 0.15)),
        rpy_rad=(0, rng.normal(mount.rpy_rad[1], tilt_rad), 0),
    )
