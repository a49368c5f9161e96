"""Whether a camera's keypoints are one frame early or late.

That moves a walker by only a few centimetres, as an error of the calibration does. So each fit is judged after
its constant offset is taken out, and what tells the frames apart is the swing of the limbs.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float64

from rtpose_core.frames.sampling import spread
from rtpose_core.people.skeleton import Joint
from rtpose_dataset.annotation.tracking.association import MOST_COST, Figure, by_size
from rtpose_dataset.annotation.lifting.evidence import ENDS, RADII_M
from rtpose_dataset.annotation.tracking.tracks import Step

SHIFTS = (-1, 0, 1)
MOST_SAMPLES = 150
LEAST_SAMPLES = 5
LEAST_POINTS = 20
REACH_M = 0.1
"""A point that is farther from the body is an outlier."""
ALIGNING_STEPS = 10
SURE_ERRORS = 4.0
"""Another frame is taken if it fits better by this many standard errors."""
LIKELY_ERRORS = 2.0
LIKELY_GAIN = 0.25
"""A short recording has few samples, so fewer errors will do if this share of the misfit goes away."""

Frames = Sequence[Sequence[Step]]


class _Sample(NamedTuple):
    """One person in one frame. Directions from the camera are azimuth + i elevation, in radians."""

    points: Complex[np.ndarray, " point"]
    joints: Complex[np.ndarray, "shift 15"]
    range_m: float


def shift_against_lidar(frames: Frames, side: int, period_s: float) -> int:
    """1 if the keypoints that are numbered n + 1 belong to frame n, -1 for n - 1, and otherwise 0."""
    steps = [(n, step) for n, present in enumerate(frames) for step in present if len(step.points) >= LEAST_POINTS]
    samples, skews_s = [], []
    for index in spread(len(steps), MOST_SAMPLES):
        number, step = steps[index]
        if figures := _same_person(frames, number, side, step):
            sights = step.points - figures[0].origin
            range_m = float(np.linalg.norm(sights.mean(axis=0)))
            samples.append(_Sample(_directions(sights), _joint_directions(figures), range_m))
            skews_s.append(step.late_s[-1] - step.late_s[side])
    if len(samples) < LEAST_SAMPLES:
        return 0
    misfits = np.array([_misfits(samples, row) for row in range(len(SHIFTS))])
    return _best_shift(misfits, float(np.mean(skews_s)) / period_s)


def shift_between_cameras(frames: Frames, period_s: float) -> int:
    """The same for the right camera against the left. Rays of one moment meet, and those of two pass each other."""
    steps = [(n, step) for n, present in enumerate(frames) for step in present if len(step.instance.figures) == 2]
    misfits, skews_s = [], []
    for index in spread(len(steps), MOST_SAMPLES):
        number, step = steps[index]
        left, right = sorted(step.instance.figures, key=lambda figure: figure.side)
        if figures := _same_person(frames, number, right.side, step):
            seen = np.all([figure.confidence > 0 for figure in (left, *figures)], axis=0)
            if seen.any():
                misfits.append([_ray_misfit(left, figure, seen) for figure in figures])
                skews_s.append(step.late_s[left.side] - step.late_s[right.side])
    if len(misfits) < LEAST_SAMPLES:
        return 0
    return _best_shift(np.array(misfits).T, float(np.mean(skews_s)) / period_s)


def _best_shift(misfits: Float64[np.ndarray, "shift sample"], expected: float) -> int:
    """The misfits are squares, so their means lie near a parabola, whose lowest point is the shift.

    The sensors' stamps explain a shift of `expected` frames, and the lifting already allows for that.
    """
    early, same, late = misfits.mean(axis=1)
    shift = 1 if late < early else -1
    gains = misfits[SHIFTS.index(0)] - misfits[SHIFTS.index(shift)]
    standard_error = gains.std(ddof=1) / np.sqrt(len(gains))
    is_sure = gains.mean() > SURE_ERRORS * standard_error
    is_likely = gains.mean() > max(LIKELY_ERRORS * standard_error, LIKELY_GAIN * same)
    if not (is_sure or is_likely):
        return 0
    lowest = np.clip((early - late) / (2 * max(early - 2 * same + late, 1e-12)), -1, 1)
    return shift if shift * (lowest - expected) > 0.5 else 0


def _same_person(frames: Frames, number: int, side: int, step: Step) -> list[Figure]:
    """The step's person in the frame before, this one and the next. It is empty unless all three show them."""
    found = []
    for shift in SHIFTS:
        present = frames[number + shift] if 0 <= number + shift < len(frames) else ()
        figures = [figure for other in present for figure in other.instance.figures if figure.side == side]
        costs = [by_size(figure).cost(step.instance.place) for figure in figures]
        if min(costs, default=np.inf) > MOST_COST:
            return []
        found.append(figures[np.argmin(costs)])
    return found


def _directions(sights: Float64[np.ndarray, "point 3"]) -> Complex[np.ndarray, " point"]:
    x, y, z = sights.T
    return np.arctan2(y, x) + 1j * np.arctan2(z, np.hypot(x, y))


def _joint_directions(figures: Sequence[Figure]) -> Complex[np.ndarray, "figure 15"]:
    """A joint that one of them lacks gets the same place in all, so that it favours none. If all lack it, it is NaN."""
    joints = np.array([_directions(figure.rays) for figure in figures])
    seen = np.array([figure.confidence > 0 for figure in figures])
    with np.errstate(invalid="ignore"):
        middles = np.where(seen, joints, 0).sum(axis=0) / seen.sum(axis=0)
    joints = np.where(seen.all(axis=0), joints, middles)
    joints[:, Joint.PELVIS] = (joints[:, Joint.LEFT_HIP] + joints[:, Joint.RIGHT_HIP]) / 2
    joints[:, Joint.THORAX] = (joints[:, Joint.LEFT_SHOULDER] + joints[:, Joint.RIGHT_SHOULDER]) / 2
    return joints


def _misfits(samples: Sequence[_Sample], row: int) -> list[float]:
    """For each sample, the mean square of how far the LiDAR's points lie outside the body that the camera sees."""
    offset = 0j
    for _ in range(ALIGNING_STEPS):
        gaps_m, pulls = [], []
        for points, joints, range_m in samples:
            gap_m = _outside_m((points - offset) * range_m, joints[row] * range_m)
            gaps_m.append(np.minimum(np.abs(gap_m), REACH_M))
            pulls += list(gap_m[(gaps_m[-1] > 0) & (gaps_m[-1] < REACH_M)] / range_m)
        if pulls:
            offset += np.mean(pulls)
    return [float(np.mean(own**2)) for own in gaps_m]


def _outside_m(
    points_m: Complex[np.ndarray, " point"], joints_m: Complex[np.ndarray, "15"]
) -> Complex[np.ndarray, " point"]:
    """From the outline of the nearest body part to each point, across the line of sight. It is 0 inside."""
    ends = ENDS @ np.nan_to_num(joints_m)
    axes = ends[:, 1] - ends[:, 0]
    from_starts = points_m[:, None] - ends[:, 0]
    along = np.clip((from_starts * axes.conj()).real / (np.abs(axes) ** 2 + 1e-12), 0, 1)
    gaps = from_starts - along * axes
    gaps *= np.maximum(1 - RADII_M / (np.abs(gaps) + 1e-12), 0)
    unseen = ((ENDS != 0) & np.isnan(joints_m)).any(axis=(1, 2))
    gaps[:, unseen] = REACH_M
    return gaps[np.arange(len(points_m)), np.abs(gaps).argmin(axis=1)]


def _ray_misfit(left: Figure, right: Figure, seen: np.ndarray) -> float:
    """The spread of the angles by which the right rays miss the planes of the left ones and the baseline."""
    normals = np.cross(left.rays[seen], right.origin - left.origin)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    return float(np.var((right.rays[seen] * normals).sum(axis=1)))
