"""Checks that a recording can be annotated, and that its keypoints belong to it."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.topics import SIDES
from rtpose_dataset.annotation.recording import Recording
from rtpose_dataset.annotation.tracking.association import Place, PlaceEstimate, place_by_size
from rtpose_dataset.annotation.tracking.observations import Frames, Observation, detections_at, numbered
from rtpose_dataset.lidar.people import MIN_TRUNK_DISTANCE_M, MIN_TRUNK_VOXELS

CAUSES = "They are for other frames, another image size or the other camera, or the rig is not calibrated"
MIN_SAMPLES = 10
MIN_PAIRED_SHARE = 0.25
MIN_SHARE_WITH_BODY = 0.5

LAGS = range(-20, 21)
MAX_LAG_SAMPLES = 150
MAX_MISS_M = 0.5
MIN_LAG_GAIN_M = 0.1
"""Another frame must fit this much better, and at least twice as well."""

MIN_ANKLE_HEIGHT_M = -0.3
MAX_ANKLE_HEIGHT_M = 0.45


def check_sensors(recording: Recording, sides: Sequence[str]) -> None:
    """The cameras must be calibrated, and a LiDAR or a second camera must measure distance."""
    name = recording.source.name
    if not sides:
        raise InputError(f"{name} has no camera, and a LiDAR alone gives no poses")
    for side in sides:
        lens, _ = recording.camera(side)
        lens.check_size(*recording.image_size(side), f"the {side} camera in {name}")
    if len(sides) < 2 and not recording.has_lidar:
        raise InputError(f"{name} has no LiDAR, and one camera cannot measure distance; use both cameras")


def check_keypoints_fit(frames: Frames, name: str, *, has_lidar: bool) -> None:
    """Each camera's keypoints must agree with the other camera and with the LiDAR."""
    for side in range(len(SIDES)):
        _check_lag(frames, side, name)
    _check_cameras_meet(frames, name)
    if has_lidar:
        _check_lidar_has_bodies(frames, name)


def _check_lag(frames: Frames, side: int, name: str) -> None:
    """Whatever moves in the LiDAR should be in the direction in which the camera shows someone in the same frame."""
    movers = [(number, one.instance.place) for number, one in numbered(frames) if one.instance.is_moving]
    if len(movers) < MIN_SAMPLES:
        return
    samples = [movers[index] for index in evenly_spaced(len(movers), MAX_LAG_SAMPLES)]

    @cache
    def estimates(number: int) -> list[PlaceEstimate]:
        return [place_by_size(detection) for detection in detections_at(frames, number, side)]

    def miss_m(number: int, place: Place, lag: int) -> float:
        """Frames that show nobody, or different numbers of people, cannot be compared and give NaN."""
        lagged = estimates(number + lag)
        if not lagged or len(lagged) != len(estimates(number)):
            return np.nan
        return min(MAX_MISS_M, *(abs(estimate.across_m(place)) for estimate in lagged))

    misses_m = np.array([[miss_m(number, place, lag) for number, place in samples] for lag in LAGS])
    gains_m = misses_m[LAGS.index(0)] - misses_m
    best = np.nansum(gains_m, axis=1).argmax()
    lag = LAGS[best]
    # One frame either way is too fine for this test. The module `frame_shift` finds that.
    if abs(lag) <= 1 or np.isfinite(gains_m[best]).sum() < MIN_SAMPLES:
        return
    if np.nanmean(gains_m[best]) > max(MIN_LAG_GAIN_M, np.nanmean(misses_m[best])):
        raise InputError(
            f"the {SIDES[side]} camera's keypoints fit the LiDAR of {name} best about {abs(lag)} frames "
            f"{'earlier' if lag > 0 else 'later'}, and their image_id must be the radar frame. {CAUSES}"
        )


def _check_cameras_meet(frames: Frames, name: str) -> None:
    with_both_cameras = 0
    with_a_pair = 0
    for number, observations in enumerate(frames):
        if all(detections_at(frames, number, side) for side in range(len(SIDES))):
            with_both_cameras += 1
        if any(len(observation.instance.detections) == len(SIDES) for observation in observations):
            with_a_pair += 1
    if with_both_cameras >= MIN_SAMPLES and with_a_pair < MIN_PAIRED_SHARE * with_both_cameras:
        raise InputError(
            f"the left and right keypoints meet each other in only {with_a_pair} of the {with_both_cameras} frames "
            f"of {name} that have both. {CAUSES}"
        )


def _check_lidar_has_bodies(frames: Frames, name: str) -> None:
    with_keypoints = 0
    with_a_body = 0
    for observations in frames:
        if any(observation.instance.detections for observation in observations):
            with_keypoints += 1
        if any(map(_has_body, observations)):
            with_a_body += 1
    if with_a_body < MIN_SHARE_WITH_BODY * with_keypoints:
        raise InputError(
            f"the keypoints meet a body in the LiDAR in only {with_a_body} of the {with_keypoints} frames of {name} "
            f"that have any. {CAUSES}"
        )


def _has_body(observation: Observation) -> bool:
    """Whether the LiDAR sees a body where a camera sees a person."""
    instance = observation.instance
    if not instance.has_measured_depth:
        return False
    if instance.box is not None:
        return True
    # Someone against a wall has no box, but has points where both cameras put them.
    is_near = np.linalg.norm(observation.points[:, :2] - instance.place, axis=1) < MIN_TRUNK_DISTANCE_M
    return bool(is_near.sum() >= MIN_TRUNK_VOXELS)


def check_feet(people: Sequence[Person], name: str) -> None:
    """Most lifted poses, in the base frame, must have a foot near the floor."""
    if not people:
        return
    height_m = np.median([person.joints[[Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE], 2].min() for person in people])
    if not MIN_ANKLE_HEIGHT_M < height_m < MAX_ANKLE_HEIGHT_M:
        raise InputError(
            f"the keypoints put people's feet {height_m:+.1f} m from the floor of {name}. They are for another image "
            "size, or the rig's heights or the cameras' calibration are wrong"
        )
