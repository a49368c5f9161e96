"""Makes many clips of one real recording, so that the network learns neither its few people nor where they stood.

A clip is resized, turned, moved, thinned, and sometimes mirrored or played backward.
"""

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.skeleton import MIRRORED, Joint
from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.geometry import Spot
from rtpose_inference.networks.general.steps import STRENGTH, VELOCITY, Y, Z
from rtpose_inference.pretraining.clips import CLIP_S, NO_STRENGTH_SHARE, Clip, split_like


def varied(rng: np.random.Generator, whole: Clip) -> Clip:
    """A few seconds of it, maybe backwards or mirrored, with another body in another place before a poorer radar."""
    clip = _stretch(rng, whole)
    if rng.random() < 0.4:
        clip = _backwards(clip)
    matrix = _move(rng, clip)
    joints = transformed(matrix, clip.joints)
    if np.linalg.det(matrix) < 0:
        joints = joints[:, :, MIRRORED]

    table = np.concatenate(clip.clouds)
    if clip.has_poses:
        _spoil(rng, table, clip.radar_height_m)
    table[:, :3] = transformed(matrix, table[:, :3])
    table[:, VELOCITY] *= rng.uniform(0.8, 1.25)
    if rng.random() < NO_STRENGTH_SHARE:
        table[:, STRENGTH] = 0
    kept_share = min(rng.uniform(0.45, 1.25), 1)
    return clip._replace(
        radar_height_m=clip.radar_height_m + (rng.normal(0, 0.15) if clip.has_poses else 0),
        clouds=[cloud[rng.random(len(cloud)) < kept_share] for cloud in split_like(table, clip.clouds)],
        joints=joints,
        velocities_mps=clip.velocities_mps @ matrix[:3, :3].T,
    )


def _stretch(rng: np.random.Generator, clip: Clip) -> Clip:
    start_s = rng.uniform(-1, max(clip.time_s[-1] - CLIP_S + 1, 0))
    first, stop = np.searchsorted(clip.time_s, [start_s, start_s + CLIP_S])
    return _frames(clip, slice(first, max(stop, first + 1)))


def _backwards(clip: Clip) -> Clip:
    clip = _frames(clip, slice(None, None, -1))
    clouds = [cloud.copy() for cloud in clip.clouds]
    for cloud in clouds:
        cloud[:, VELOCITY] *= -1
    return clip._replace(time_s=-clip.time_s, clouds=clouds, velocities_mps=-clip.velocities_mps)


def _frames(clip: Clip, frames: slice) -> Clip:
    return clip._replace(
        time_s=clip.time_s[frames],
        clouds=clip.clouds[frames],
        joints=clip.joints[frames],
        velocities_mps=clip.velocities_mps[frames],
        in_view=clip.in_view[frames],
    )


def _move(rng: np.random.Generator, clip: Clip) -> Float64[np.ndarray, "4 4"]:
    """The scene is resized and turned about the person, pushed away from the radar, and swung around it."""
    swing = Spot(heading_rad=rng.normal(0, 0.3)).matrix
    if rng.random() < 0.5:
        swing[:, Y] *= -1
    if not clip.has_poses:
        return swing @ np.diag([*[rng.uniform(0.85, 1.2)] * 2, 1, 1])
    x_m, y_m, _ = clip.joints[:, :, Joint.PELVIS].mean(axis=(0, 1))
    resize = np.diag([*rng.normal(1, [0.07, 0.06, 0.02]) * rng.uniform(0.89, 1.11), 1])
    farther = rng.uniform(0.65, 1.5) if rng.random() < 0.7 else rng.uniform(1.5, 3)
    placed = Spot(farther * x_m, farther * y_m, rng.normal(0, 0.12)).matrix
    return swing @ placed @ resize @ Spot(-x_m, -y_m).matrix


def _spoil(rng: np.random.Generator, table: np.ndarray, radar_height_m: float) -> None:
    """Changes the points and not the labels, as another board or other clothes would."""
    table[:, Z] += rng.normal(0, 0.08) * (table[:, Z] - radar_height_m)
    table[:, :3] += rng.normal(0, [0.012, 0.012, 0.04])
    table[:, STRENGTH] += rng.normal(0, rng.uniform(0, 2.5), len(table))
    if rng.random() < 0.6:
        table[:, :3] += rng.random() * rng.normal(0, [0.025, 0.06, 0.12], (len(table), 3))
