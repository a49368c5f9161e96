"""Everything that the cameras and the LiDAR measured of each person, frame by frame."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from rtpose_core.compute.parallel import map_ahead
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.progress import with_progress
from rtpose_core.rig.transforms import LIDAR
from rtpose_core.topics import SIDES
from rtpose_dataset.annotation.detection.keypoints import Keypoints, our_joints
from rtpose_dataset.annotation.lifting.evidence import MAX_POINTS
from rtpose_dataset.annotation.recording import Recording
from rtpose_dataset.annotation.tracking.association import Detection, Instance, associate
from rtpose_dataset.lidar.people import LIMB_REACH_M, TRUNK_RADIUS_M, PeopleFinder, SegmentedCloud

MIN_VISIBLE_JOINTS = 4


class Observation(NamedTuple):
    """An instance with its LiDAR points, and how long after the radar's frame each sensor saw it."""

    instance: Instance
    points: Float[np.ndarray, "point 3"]
    camera_delays_s: tuple[float, ...]
    """In the order of `SIDES`."""
    lidar_delay_s: float


Frames = Sequence[Sequence[Observation]]
"""The observations of each radar frame."""


def observe(recording: Recording, keypoints: Mapping[str, Keypoints], finder: PeopleFinder | None) -> Frames:
    """`finder` is None for a recording that has no LiDAR."""
    numbers = with_progress(range(len(recording.source)), "Finding people")
    return list(map_ahead(partial(_observe_frame, recording, keypoints, finder), numbers))


def detections_at(frames: Frames, number: int, side: int) -> list[Detection]:
    """One camera's detections in a frame. A frame outside the recording has none."""
    if not 0 <= number < len(frames):
        return []
    detections = [detection for observation in frames[number] for detection in observation.instance.detections]
    return [detection for detection in detections if detection.side == side]


def numbered(frames: Frames) -> list[tuple[int, Observation]]:
    """Every observation, with the number of its frame."""
    return [(number, observation) for number, observations in enumerate(frames) for observation in observations]


def _observe_frame(
    recording: Recording, keypoints: Mapping[str, Keypoints], finder: PeopleFinder | None, number: int
) -> list[Observation]:
    detections = []
    for side, people_by_frame in keypoints.items():
        lens, pose = recording.camera(side)
        for person in people_by_frame.get(number, ()):
            joints = our_joints(person)
            if np.count_nonzero(joints[:, 2]) >= MIN_VISIBLE_JOINTS:
                detections.append(Detection.of(SIDES.index(side), joints, lens, pose))

    scan = recording.frames[number].get(LIDAR)
    cloud = finder(scan.points()) if finder and scan else SegmentedCloud.empty()
    instances = associate(detections, cloud.boxes)
    camera_delays_s = tuple(recording.delay_s(number, side) for side in SIDES)
    lidar_delay_s = recording.delay_s(number, LIDAR)
    return [
        Observation(instance, _points_of(instance, instances, cloud), camera_delays_s, lidar_delay_s)
        for instance in instances
    ]


def _points_of(instance: Instance, everyone: Sequence[Instance], cloud: SegmentedCloud) -> Float[np.ndarray, "point 3"]:
    """The points within a person's reach that are not on someone else's trunk."""
    if not instance.detections and not instance.is_moving:
        return np.empty((0, 3))
    # Someone without a box may stand against a wall, and then their points count as background.
    points = cloud.points[cloud.is_foreground] if instance.box else cloud.points
    own_distances_m = np.linalg.norm(points[:, :2] - instance.place, axis=1)
    is_own = own_distances_m < LIMB_REACH_M
    for other in everyone:
        if other.box is not None:
            distances_m = np.linalg.norm(points[:, :2] - other.place, axis=1)
            is_own &= distances_m >= np.minimum(own_distances_m, TRUNK_RADIUS_M)
    points = points[is_own]
    return points[evenly_spaced(len(points), MAX_POINTS)].astype(np.float32)
