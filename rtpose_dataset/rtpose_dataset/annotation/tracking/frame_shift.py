"""Whether a camera's keypoints are one frame early or late.

That moves a walker by only a few centimetres, as an error of the calibration does. So each fit is judged after
its constant offset is taken out, and what tells the frames apart is the swing of the limbs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float64

from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.people.skeleton import Joint
from rtpose_dataset.annotation.lifting.body import CAPSULE_ENDS, CAPSULE_RADII_M
from rtpose_dataset.annotation.tracking.association import (
    MAX_COST,
    Detection,
    Place,
    epipolar_misses_rad,
    place_by_size,
)
from rtpose_dataset.annotation.tracking.observations import Frames, detections_at, numbered

SHIFTS = (-1, 0, 1)
MAX_SAMPLES = 150
MIN_SAMPLES = 5
MIN_POINTS = 20
OUTLIER_M = 0.1
"""A point that is farther than this from the body is an outlier."""
ALIGNING_STEPS = 10
SURE_ERRORS = 4.0
"""Another frame is taken if it fits better by this many standard errors."""
LIKELY_ERRORS = 2.0
LIKELY_GAIN = 0.25
"""A short recording has few samples, so `LIKELY_ERRORS` will do if this share of the misfit goes away."""


class _Sample(NamedTuple):
    """One person in one frame. Directions from the camera are azimuth + i elevation, in radians."""

    points: Complex[np.ndarray, " point"]
    joints: Complex[np.ndarray, "shift 15"]
    range_m: float


def shift_against_lidar(frames: Frames, side: int, period_s: float) -> int:
    """1 if the keypoints that are numbered n + 1 belong to frame n, -1 for n - 1, and otherwise 0."""
    usable = [(number, one) for number, one in numbered(frames) if len(one.points) >= MIN_POINTS]
    samples = []
    delays_s = []
    for index in evenly_spaced(len(usable), MAX_SAMPLES):
        number, observation = usable[index]
        detections = _at_each_shift(frames, number, side, observation.instance.place)
        if detections:
            from_camera = observation.points - detections[0].origin
            range_m = float(np.linalg.norm(from_camera.mean(axis=0)))
            samples.append(_Sample(_directions(from_camera), _joint_directions(detections), range_m))
            delays_s.append(observation.lidar_delay_s - observation.camera_delays_s[side])
    if len(samples) < MIN_SAMPLES:
        return 0
    misfits = np.array([_outline_misfits(samples, shift_index) for shift_index in range(len(SHIFTS))])
    return _best_shift(misfits, float(np.mean(delays_s)) / period_s)


def shift_between_cameras(frames: Frames, period_s: float) -> int:
    """The same for the right camera against the left. Rays of one moment meet, and rays of two moments do not."""
    usable = [(number, one) for number, one in numbered(frames) if len(one.instance.detections) == 2]
    misfits = []
    delays_s = []
    for index in evenly_spaced(len(usable), MAX_SAMPLES):
        number, observation = usable[index]
        left, right = sorted(observation.instance.detections, key=lambda detection: detection.side)
        rights = _at_each_shift(frames, number, right.side, observation.instance.place)
        in_all = np.all([detection.visible for detection in (left, *rights)], axis=0)
        if rights and in_all.any():
            misfits.append([np.var(epipolar_misses_rad(left, one.origin, one.rays)[in_all]) for one in rights])
            delays_s.append(observation.camera_delays_s[left.side] - observation.camera_delays_s[right.side])
    if len(misfits) < MIN_SAMPLES:
        return 0
    return _best_shift(np.array(misfits).T, float(np.mean(delays_s)) / period_s)


def _best_shift(misfits: Float64[np.ndarray, "shift sample"], expected_frames: float) -> int:
    """The shift that fits clearly better than none, or 0.

    The sensors' stamps explain a shift of `expected_frames`, and the lifting already allows for that.
    """
    early, same, late = misfits.mean(axis=1)
    shift = 1 if late < early else -1
    gains = misfits[SHIFTS.index(0)] - misfits[SHIFTS.index(shift)]
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    is_sure = gains.mean() > SURE_ERRORS * standard_error
    is_likely = gains.mean() > max(LIKELY_ERRORS * standard_error, LIKELY_GAIN * same)
    if not (is_sure or is_likely):
        return 0
    # The misfits are squares, so their means lie near a parabola. Its lowest point is the exact shift.
    curvature = max(early - 2 * same + late, 1e-12)
    fitted_frames = np.clip((early - late) / (2 * curvature), -1, 1)
    return shift if shift * (fitted_frames - expected_frames) > 0.5 else 0


def _at_each_shift(frames: Frames, number: int, side: int, place: Place) -> list[Detection]:
    """The person at `place` in the frame before, this one and the next. It is empty unless all three show them."""
    found = []
    for shift in SHIFTS:
        detections = detections_at(frames, number + shift, side)
        costs = [place_by_size(detection).cost(place) for detection in detections]
        if not costs or min(costs) > MAX_COST:
            return []
        found.append(detections[np.argmin(costs)])
    return found


def _directions(vectors: Float64[np.ndarray, "point 3"]) -> Complex[np.ndarray, " point"]:
    x, y, z = vectors.T
    return np.arctan2(y, x) + 1j * np.arctan2(z, np.hypot(x, y))


def _joint_directions(detections: Sequence[Detection]) -> Complex[np.ndarray, "detection 15"]:
    """A joint that one of them lacks gets the same place in all, so that it favours none. If all lack it, it is NaN."""
    joints = np.array([_directions(detection.rays) for detection in detections])
    visible = np.array([detection.visible for detection in detections])
    with np.errstate(invalid="ignore"):
        means = np.where(visible, joints, 0).sum(axis=0) / visible.sum(axis=0)
    joints = np.where(visible.all(axis=0), joints, means)
    joints[:, Joint.PELVIS] = (joints[:, Joint.LEFT_HIP] + joints[:, Joint.RIGHT_HIP]) / 2
    joints[:, Joint.THORAX] = (joints[:, Joint.LEFT_SHOULDER] + joints[:, Joint.RIGHT_SHOULDER]) / 2
    return joints


def _outline_misfits(samples: Sequence[_Sample], shift_index: int) -> list[float]:
    """For each sample, the mean square of how far the LiDAR's points lie outside the body that the camera sees.

    One offset for all samples is first fitted and taken out.
    """
    offset_rad = 0j
    for _ in range(ALIGNING_STEPS):
        misfits = []
        corrections_rad = []
        for points, joints, range_m in samples:
            gaps_m = _gaps_to_outline_m((points - offset_rad) * range_m, joints[shift_index] * range_m)
            distances_m = np.abs(gaps_m)
            misfits.append(float(np.mean(np.minimum(distances_m, OUTLIER_M) ** 2)))
            is_just_outside = (distances_m > 0) & (distances_m < OUTLIER_M)
            corrections_rad += list(gaps_m[is_just_outside] / range_m)
        if corrections_rad:
            offset_rad += np.mean(corrections_rad)
    return misfits


def _gaps_to_outline_m(
    points_m: Complex[np.ndarray, " point"], joints_m: Complex[np.ndarray, "15"]
) -> Complex[np.ndarray, " point"]:
    """The vector from the outline of the nearest body part to each point, across the line of sight. It is 0 inside."""
    ends = CAPSULE_ENDS @ np.nan_to_num(joints_m)
    axes = ends[:, 1] - ends[:, 0]
    from_starts = points_m[:, None] - ends[:, 0]
    share_along = np.clip((from_starts * axes.conj()).real / (np.abs(axes) ** 2 + 1e-12), 0, 1)
    from_axes = from_starts - share_along * axes
    gaps = from_axes * np.maximum(1 - CAPSULE_RADII_M / (np.abs(from_axes) + 1e-12), 0)
    lacks_a_joint = ((CAPSULE_ENDS != 0) & np.isnan(joints_m)).any(axis=(1, 2))
    gaps[:, lacks_a_joint] = OUTLIER_M
    return gaps[np.arange(len(points_m)), np.abs(gaps).argmin(axis=1)]
