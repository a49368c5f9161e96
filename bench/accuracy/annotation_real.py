"""The detector and the lifting on real pictures. PERSON_MODEL and POSE_MODEL in the environment choose the models.

The figures in docs/accuracy.md are for facebook/detr-resnet-50, with its backbone's weights renamed for transformers'
own ResNet and images scaled to 480 px, and for pose_landmark_full.tflite from MediaPipe 0.10.14. The pictures are
COCO's images 785 and 196141, and the two views of Pose2Sim's demo. That demo has no 3D truth, and the fit itself
holds bones constant, so it shows only consistency. Reprojection is measured against the detector's keypoints.
"""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Float64

from bench.accuracy.filmed_scene import FilmedScene
from bench.measuring import print_row
from bench.workspace import DATA
from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint, Labels, bone_lengths
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.annotation.annotate import annotate
from rtpose_dataset.annotation.detection.detector import PERSON_MODEL, POSE_MODEL, Detector
from rtpose_dataset.annotation.detection.keypoints import Keypoints, our_joints
from rtpose_dataset.annotation.recording import Recording

PICTURES = DATA / "people"
SAME_PERSON_SHARE = 0.2
"""A detection that is off by more than this share of a person's size shows someone else."""
UNSEEN_JOINT_COST_PX = 1e3
LIMB_BONES = [1, 2, 4, 5, 9, 10, 12, 13]
"""The thighs, shins, upper arms and forearms, as indices of the bones."""

Joints = Float64[np.ndarray, "15 3"]
Pixels = Float64[np.ndarray, "15 2"]


class Rays(NamedTuple):
    """The lines from a camera through each joint that it sees."""

    origin_m: Float64[np.ndarray, "3"]
    directions: Float64[np.ndarray, "15 3"]


def measure() -> None:
    if not PICTURES.is_dir():
        print(f"Real pictures are skipped: they are not in {PICTURES}.")
        return
    try:
        detector = Detector(os.environ.get("PERSON_MODEL", PERSON_MODEL), os.environ.get("POSE_MODEL", POSE_MODEL))
    except InputError as error:
        print(f"Real pictures are skipped: {error}")
        return
    _measure_against_coco(detector)
    _measure_two_views(detector)


def _measure_against_coco(detector: Detector) -> None:
    annotations = json.loads((PICTURES / "test_coco.json").read_text())["annotations"]
    for photo in sorted(PICTURES.glob("*.jpg")):
        image_id = int(photo.stem)
        picture_bgr = np.asarray(cv2.imread(str(photo)))
        detections = detector(cv2.cvtColor(picture_bgr, cv2.COLOR_BGR2RGB))
        for person in annotations:
            if person["image_id"] != image_id or person["num_keypoints"] == 0:
                continue
            truth = np.reshape(person["keypoints"], (-1, 3))
            size_px = max(person["bbox"][2:])
            error_px = min((_mean_error_px(detection, truth) for detection in detections), default=np.inf)
            share = error_px / size_px
            figure = f"{error_px:.1f} px, {share:.1%} of that" if share < SAME_PERSON_SHARE else "missed"
            print_row(f"COCO {image_id}, a person of {size_px:.0f} px", figure)


def _mean_error_px(detection: Float[np.ndarray, "17 3"], truth: Float[np.ndarray, "17 3"]) -> float:
    is_labelled = truth[:, 2] > 0
    return np.linalg.norm(detection[is_labelled, :2] - truth[is_labelled, :2], axis=1).mean()


def _measure_two_views(detector: Detector) -> None:
    recording = Recording(FilmedScene(PICTURES))
    keypoints = detector.keypoints(recording)
    labels = annotate(recording, keypoints)
    tracks = _tracks(labels, radar_to_base=recording.source.info.radar.mount.matrix)
    for _, poses in sorted(tracks.items()):
        range_m = np.mean([np.linalg.norm(pose[Joint.PELVIS, :2]) for pose in poses.values()])
        print_row(f"two real views, someone {range_m:.0f} m away", f"labelled in {len(poses)} of {len(labels)} frames")
        _compare_with_triangulation(recording, keypoints, poses)


def _tracks(labels: Mapping[int, Labels], radar_to_base: Float64[np.ndarray, "4 4"]) -> dict[int, dict[int, Joints]]:
    """For each person's id, their joints in the base frame by frame number."""
    tracks: dict[int, dict[int, Joints]] = {}
    for number, frame_labels in labels.items():
        for person in frame_labels.people:
            tracks.setdefault(person.id, {})[number] = transformed(radar_to_base, person.joints)
    return tracks


def _compare_with_triangulation(
    recording: Recording, keypoints: Mapping[str, Keypoints], poses: Mapping[int, Joints]
) -> None:
    """There is no truth, so one person's labels are judged by reprojection and by how steady their limbs are."""
    errors_px = []
    triangulated = []
    missed_images = 0
    for number, pose in poses.items():
        views = []
        for side, detections in keypoints.items():
            lens, camera_to_base = recording.camera(side)
            projected = lens.project(transformed(np.linalg.inv(camera_to_base), pose))
            detected = _matching_detection(detections[number], projected)
            if detected is None:
                missed_images += 1
                detected = np.full_like(projected, np.nan)
            errors_px.append(np.linalg.norm(detected - projected, axis=1))
            views.append(Rays(camera_to_base[:3, 3], lens.rays(detected) @ camera_to_base[:3, :3].T))
        triangulated.append(_triangulate(views))
    print_row("  images in which the detector missed them", str(missed_images))
    print_row("  reprojection error", f"median {np.nanmedian(errors_px):.1f} px, mean {np.nanmean(errors_px):.1f} px")
    _print_limb_spread("labels", list(poses.values()))
    _print_limb_spread("plain triangulation", triangulated)


def _matching_detection(detections: Iterable[Float[np.ndarray, "17 3"]], projected: Pixels) -> Pixels | None:
    """The pixels of the detection that shows this projected person, if any does. An unseen joint is NaN."""
    candidates = []
    for detection in detections:
        joints = our_joints(detection)
        is_seen = joints[:, 2:] > 0
        candidates.append(np.where(is_seen, joints[:, :2], np.nan))
    if not candidates:
        return None
    nearest = min(
        candidates, key=lambda pixels: np.nan_to_num(np.abs(pixels - projected), nan=UNSEEN_JOINT_COST_PX).sum()
    )
    typical_error_px = np.nanmedian(np.abs(nearest - projected).max(axis=1))
    height_px = np.ptp(projected[:, 1])
    return nearest if typical_error_px < SAME_PERSON_SHARE * height_px else None


def _triangulate(views: Sequence[Rays]) -> Joints:
    """For each joint, the point that is nearest to all of its rays by least squares."""
    matrices = np.zeros((len(Joint), 3, 3))
    right_sides = np.zeros((len(Joint), 3))
    for origin_m, directions in views:
        unit = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        across_the_ray = np.eye(3) - unit[:, :, None] * unit[:, None, :]
        matrices += across_the_ray
        right_sides += across_the_ray @ origin_m
    return np.linalg.solve(matrices, right_sides[..., None])[..., 0]


def _print_limb_spread(name: str, poses: Sequence[Joints]) -> None:
    spreads_cm = 100 * np.nanstd(bone_lengths(np.array(poses))[:, LIMB_BONES], axis=0)
    figure = f"{spreads_cm.mean():.1f} cm, at most {spreads_cm.max():.1f}"
    print_row(f"  limb lengths' standard deviation, {name}", figure)
