"""Follows people from frame to frame, and cuts their tracks into runs of frames that can be lifted."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float64, Int64

from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.people.tracker import Tracker
from rtpose_core.topics import SIDES
from rtpose_dataset.annotation.lifting.evidence import MAX_POINTS, Evidence
from rtpose_dataset.annotation.tracking.association import Place
from rtpose_dataset.annotation.tracking.observations import Frames, Observation

DEPTH_WEIGHT = 0.5
MAX_ARC_RADIUS_M = 4.0
MAX_GAP_FRAMES = 3
MAX_RUN_FRAMES = 400
MIN_MEASURED_SHARE = 0.3
"""A run is lifted if the person's distance is measured in this share of its frames."""
PELVIS_HEIGHT_M = 0.92
USUAL_RAY_ERROR_RAD = 0.004
MIN_RAY_ERROR_RAD = 0.0015
MEDIAN_MISS_PER_ERROR = 0.95
"""The median size of the difference between two normal errors, in standard deviations of one."""

Track = dict[int, Observation]
"""One person's observations, by radar frame."""


def linked_tracks(frames: Frames, stamps_ns: Sequence[int]) -> list[Track]:
    """Sort all observations into tracks, with the same tracker that follows estimated people."""
    tracker = Tracker(birth_score=0)
    tracks: dict[int, Track] = defaultdict(dict)
    for number, (observations, stamp_ns) in enumerate(zip(frames, stamps_ns, strict=True)):
        stand_ins = [_stand_in(observation.instance.place) for observation in observations]
        for observation, person in zip(observations, tracker.tracked(stand_ins, stamp_ns), strict=True):
            tracks[person.id][number] = observation
    return list(tracks.values())


def _stand_in(place: Place) -> Person:
    """A person for the tracker, with all joints at one point.

    Its coordinates are the range and the bearing. The range counts less, since cameras may misjudge it by a metre.
    """
    range_m = float(np.linalg.norm(place))
    arc_m = min(range_m, MAX_ARC_RADIUS_M) * np.arctan2(place[1], place[0])
    return Person(id=0, score=0, joints=np.tile([DEPTH_WEIGHT * range_m, arc_m, 0], (len(Joint), 1)))


def runs(track: Track) -> list[range]:
    """The runs of frames in which cameras see the person, with short gaps bridged.

    A run in which the distance is mostly guessed is left out, and gives no labels.
    """
    in_cameras = np.array([number for number, observation in track.items() if observation.instance.detections], int)
    if len(in_cameras) == 0:
        return []
    after_long_gaps = np.flatnonzero(np.diff(in_cameras) > MAX_GAP_FRAMES + 1) + 1
    found = []
    for part in np.split(in_cameras, after_long_gaps):
        measured_share = np.mean([track[number].instance.has_measured_depth for number in part])
        if measured_share >= MIN_MEASURED_SHARE:
            numbers = np.arange(part[0], part[-1] + 1)
            pieces = np.array_split(numbers, math.ceil(len(numbers) / MAX_RUN_FRAMES))
            found += [range(piece[0], piece[-1] + 1) for piece in pieces]
    return found


def ray_error_rad(tracks: Sequence[Track]) -> float:
    """The 2D detector's noise, from how far the two cameras' rays miss each other."""
    instances = [observation.instance for track in tracks for observation in track.values()]
    misses_rad = [instance.miss_rad for instance in instances if instance.miss_rad is not None]
    if not misses_rad:
        return USUAL_RAY_ERROR_RAD
    return max(float(np.median(misses_rad)) / MEDIAN_MISS_PER_ERROR, MIN_RAY_ERROR_RAD)


def evidence_for(
    track: Track, run: range, period_s: float, error_rad: float, lidar_position: Float64[np.ndarray, "3"]
) -> Evidence:
    """Gather a run's observations into the arrays that lifting reads.

    A sensor that was late saw the person farther on, so what it measured is moved back along their path.
    """
    numbers = np.array(run)
    velocities_mps = (_path(track, numbers + 2) - _path(track, numbers - 2)) / (4 * period_s)
    evidence = Evidence(
        origins=np.zeros((len(run), len(SIDES), 3)),
        rays=np.zeros((len(run), len(SIDES), len(Joint), 3)),
        ray_weights=np.zeros((len(run), len(SIDES), len(Joint))),
        points=np.zeros((len(run), MAX_POINTS, 3)),
        point_counts=np.zeros(len(run), np.int64),
        lidar_position=lidar_position,
        places=_path(track, numbers),
    )
    for row, number in enumerate(run):
        observation = track.get(number)
        if observation is None:
            continue
        for detection in observation.instance.detections:
            side = detection.side
            evidence.origins[row, side] = detection.origin - velocities_mps[row] * observation.camera_delays_s[side]
            evidence.rays[row, side] = detection.rays
            evidence.ray_weights[row, side] = np.sqrt(detection.confidence) / error_rad
        count = len(observation.points)
        evidence.point_counts[row] = count
        evidence.points[row, :count] = observation.points - velocities_mps[row] * observation.lidar_delay_s
    return evidence


def _path(track: Track, numbers: Int64[np.ndarray, " frame"]) -> Float64[np.ndarray, "frame 3"]:
    """Roughly where the pelvis is in these frames, interpolated between those in which the distance is measured."""
    measured = [number for number, observation in track.items() if observation.instance.has_measured_depth]
    places = np.array([track[number].instance.place for number in measured])
    x = np.interp(numbers, measured, places[:, 0])
    y = np.interp(numbers, measured, places[:, 1])
    return np.column_stack([x, y, np.full(len(numbers), PELVIS_HEIGHT_M)])
