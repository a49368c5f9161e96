"""What a 2D detector would report of a labelled recording. The tests use this too."""

import json
from pathlib import Path

import cv2
import numpy as np

from rtpose_core.rig import Rig
from rtpose_core.transforms import transformed
from rtpose_driver.sources.source import Source

AS_COCO = [8, 8, 8, 8, 8, 9, 12, 10, 13, 11, 14, 4, 1, 5, 2, 6, 3]
SWAPS = ([0, 2, 1, 4, 3, 6, 5, 8, 7, 10, 9, 12, 11, 14, 13, 16, 15], [*range(11), 12, 11, 14, 13, 16, 15])
"""The whole body, and the legs alone."""


def write_keypoints(
    path: Path, source: Source, rig: Rig, side: str, noise_px: float = 3.0, faults: float = 0.0, seed: int = 0
) -> Path:
    """`faults` is the share of joints that drop out, of people whose sides swap, and half that of people missed."""
    rng, camera, results = np.random.default_rng([seed, len(side)]), rig.cameras.by_side()[side], []
    to_camera, still = np.linalg.inv(camera.pose) @ rig.radar.mount.matrix, np.zeros(3)
    for number in range(len(source)):
        labels = source.own_labels(number)
        for person in labels.people if labels else ():
            points = transformed(to_camera, person.joints[AS_COCO])
            pixels = cv2.projectPoints(points, still, still, camera.matrix, np.array(camera.distortion))[0][:, 0]
            pixels = pixels + rng.normal(0, noise_px, pixels.shape)
            seen = ((pixels >= 0) & (pixels < [camera.width_px, camera.height_px])).all(axis=1) & (
                rng.random(17) >= faults
            )
            keypoints = np.column_stack([pixels, np.ones(17)]) * seen[:, None]
            keypoints = keypoints[SWAPS[rng.integers(2)]] if rng.random() < faults else keypoints
            if rng.random() >= faults / 2:
                results.append(
                    {
                        "image_id": number,
                        "category_id": 1,
                        "keypoints": keypoints.round(2).ravel().tolist(),
                        "score": 0.9,
                    }
                )
    path.write_text(json.dumps([results[index] for index in rng.permutation(len(results))]))
    return path
