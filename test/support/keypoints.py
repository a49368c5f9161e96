"""What a 2D detector would report of a labelled recording. The tests use this too."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Bool, Float64

from rtpose_core.people.skeleton import BONES
from rtpose_core.rig.rig import Rig
from rtpose_core.rig.transforms import transformed
from rtpose_driver.sources.source import Source

AS_COCO = [8, 8, 8, 8, 8, 9, 12, 10, 13, 11, 14, 4, 1, 5, 2, 6, 3]
SWAPS = ([0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15], [*range(11), 12, 11, 14, 13, 16, 15])
"""The whole body, and the legs alone."""
HIDING_M = 0.1


class Flaws(NamedTuple):
    noise_px: float = 3.0
    faults: float = 0.0
    """The share of joints that drop out and of people whose sides swap. Half as many people are missed."""
    occlusion: bool = False
    """Whether a joint behind someone else is unseen."""


NOISE_ONLY = Flaws()


def write_keypoints(path: Path, source: Source, rig: Rig, side: str, flaws: Flaws = NOISE_ONLY, seed: int = 0) -> Path:
    """COCO results in shuffled order. All five points of the face sit on Head."""
    rng, camera, results = np.random.default_rng([seed, len(side)]), rig.cameras.by_side()[side], []
    to_camera, still = np.linalg.inv(camera.pose) @ rig.radar.mount.matrix, np.zeros(3)
    for number in range(len(source)):
        labels = source.own_labels(number)
        poses = [transformed(to_camera, person.joints) for person in (labels.people if labels else ())]
        for pose in poses:
            points = pose[AS_COCO]
            pixels = cv2.projectPoints(points, still, still, camera.matrix, np.array(camera.distortion))[0][:, 0]
            pixels = pixels + rng.normal(0, flaws.noise_px, pixels.shape)
            seen = ((pixels >= 0) & (pixels < [camera.width_px, camera.height_px])).all(axis=1)
            seen &= rng.random(len(points)) >= flaws.faults
            for other in poses if flaws.occlusion else ():
                seen &= other is pose or ~_hidden(points, other)
            keypoints = np.column_stack([pixels, np.ones(len(points))]) * seen[:, None]
            keypoints = keypoints[SWAPS[rng.integers(2)]] if rng.random() < flaws.faults else keypoints
            if rng.random() >= flaws.faults / 2:
                flat = keypoints.round(2).ravel().tolist()
                results.append({"image_id": number, "category_id": 1, "keypoints": flat, "score": 0.9})
    path.write_text(json.dumps([results[index] for index in rng.permutation(len(results))]))
    return path


def _hidden(points: Float64[np.ndarray, "point 3"], other: Float64[np.ndarray, "15 3"]) -> Bool[np.ndarray, " point"]:
    """From a camera at the origin."""
    body = np.linspace(other[BONES[:, 0]], other[BONES[:, 1]], 5).reshape(-1, 3)
    ranges_m = np.linalg.norm(points, axis=1, keepdims=True)
    depths_m = points / ranges_m @ body.T
    return ((depths_m < ranges_m) & ((body**2).sum(axis=1) - depths_m**2 < HIDING_M**2)).any(axis=1)
