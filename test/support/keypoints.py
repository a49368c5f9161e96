"""What a 2D detector would report of a labelled recording."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float64

from rtpose_core.people.skeleton import BONES
from rtpose_core.rig.rig import Camera, Rig
from rtpose_core.rig.transforms import transformed
from rtpose_driver.sources.source import Source

AS_COCO = [8, 8, 8, 8, 8, 9, 12, 10, 13, 11, 14, 4, 1, 5, 2, 6, 3]
"""For each of COCO's joints, ours."""
SWAPS = ([0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15], [*range(11), 12, 11, 14, 13, 16, 15])
"""COCO's joints with left and right swapped: in the whole body, and in the legs alone."""
HIDING_M = 0.1


class Flaws(NamedTuple):
    """How the detector errs."""

    noise_px: float = 3.0
    faults: float = 0.0
    """The share of joints that drop out and of people whose sides swap. Half as many people are missed."""
    occlusion: bool = False
    """Whether a joint behind someone else is unseen."""


NOISE_ONLY = Flaws()


def write_keypoints(path: Path, source: Source, rig: Rig, side: str, flaws: Flaws = NOISE_ONLY, seed: int = 0) -> Path:
    """COCO results in shuffled order. All five points of the face sit on Head."""
    rng = np.random.default_rng([seed, len(side)])
    camera = rig.cameras.by_side()[side]
    to_camera = np.linalg.inv(camera.pose) @ rig.radar.mount.matrix
    results = []
    for number in range(len(source)):
        labels = source.own_labels(number)
        people = labels.people if labels else ()
        poses = [transformed(to_camera, person.joints) for person in people]
        for pose in poses:
            others = [other for other in poses if other is not pose]
            keypoints = _detected(pose, others, camera, flaws, rng).round(2).ravel().tolist()
            is_missed = rng.random() < flaws.faults / 2
            if not is_missed:
                results.append({"image_id": number, "category_id": 1, "keypoints": keypoints, "score": 0.9})
    path.write_text(json.dumps([results[index] for index in rng.permutation(len(results))]))
    return path


def _detected(
    pose: Float64[np.ndarray, "15 3"],
    others: list[Float64[np.ndarray, "15 3"]],
    camera: Camera,
    flaws: Flaws,
    rng: np.random.Generator,
) -> Float64[np.ndarray, "17 x_y_confidence=3"]:
    """The keypoints of one pose, which is in the camera's frame."""
    points = pose[AS_COCO]
    pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), camera.matrix, np.array(camera.distortion))[0][:, 0]
    pixels = pixels + rng.normal(0, flaws.noise_px, pixels.shape)
    is_visible = ((pixels >= 0) & (pixels < [camera.width_px, camera.height_px])).all(axis=1)
    is_visible &= rng.random(len(points)) >= flaws.faults
    if flaws.occlusion:
        for other in others:
            is_visible &= ~_hidden(points, other)
    keypoints = np.column_stack([pixels, np.ones(len(points))])
    keypoints[~is_visible] = 0
    if rng.random() < flaws.faults:
        return keypoints[SWAPS[rng.integers(len(SWAPS))]]
    return keypoints


def _hidden(points: Float64[np.ndarray, "point 3"], other: Float64[np.ndarray, "15 3"]) -> Bool[np.ndarray, " point"]:
    """Which points another person hides from a camera at the origin."""
    body = np.linspace(other[BONES[:, 0]], other[BONES[:, 1]], 5).reshape(-1, 3)
    ranges_m = np.linalg.norm(points, axis=1, keepdims=True)
    depths_m = points / ranges_m @ body.T
    return ((depths_m < ranges_m) & ((body**2).sum(axis=1) - depths_m**2 < HIDING_M**2)).any(axis=1)
