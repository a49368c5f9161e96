"""The LiDAR's pose, from places that both it and the radar saw. The radar stays where the rig file puts it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64
from scipy.spatial.transform import Rotation

from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.calibration import clock
from rtpose_dataset.calibration.movers import lidar_movers, radar_movers
from rtpose_dataset.calibration.pose_fit import (
    FIXED_PRIOR,
    FREE_PRIORS,
    ByAxis,
    Pose,
    PoseFit,
    change_between,
    fit_pose,
)
from rtpose_dataset.lidar.planes import UP, floor
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source

WALK_ADVICE = f"{clock.ADVICE}, near and far and all across the view"
BODY_BIAS_M = 0.06
VERTICAL_AXES = [2, 3, 4]
"""The indices of z, roll and pitch: what the floor tells of a pose."""
VERTICAL_TOLERANCE = np.array([0.025, np.radians(0.5), np.radians(0.5)])
FIRST_NOISE_M = 0.05
MIN_NOISE_M = 0.004
NOISE_ROUNDS = 3
MAX_RESIDUAL_M = 0.15
FLOOR_CLOUDS = 10


class Correspondences(NamedTuple):
    """The places of a target as both sensors saw them, each in its own frame."""

    radar: Float64[np.ndarray, "pair 3"]
    lidar: Float64[np.ndarray, "pair 3"]
    target: Int64[np.ndarray, " pair"]
    """Which target it is. Each has its own bias in range."""
    usual_bias_m: float
    """How much farther the radar may see such a target, since echoes do not come from the nearest surface."""
    advice: str
    """What to tell the user if these places do not determine the pose."""


class LidarFit(NamedTuple):
    """The LiDAR's fitted pose, and what is needed to judge it."""

    fit: PoseFit
    radar: Float64[np.ndarray, "pair 3"]
    before: Float64[np.ndarray, "pair 3"]
    after: Float64[np.ndarray, "pair 3"]
    """The places in the base frame: the radar's, and the LiDAR's with the old and with the new pose."""
    residuals_m: Float64[np.ndarray, "pair 3"]
    """In range, across and upward."""
    elevation_errors: ByAxis | None
    """The errors of the fit that used the radar's elevation. It is None if there was no such fit."""
    vertical_from: str
    """Where the height, roll and pitch come from, in words."""


def levelled(lidar: Stream, pose: Pose) -> Pose | None:
    """The pose with the height, roll and pitch that put the floor at zero. None if no floor is in view."""
    clouds = [transformed(pose, lidar.points(index)[:, :3]) for index in evenly_spaced(len(lidar), FLOOR_CLOUDS)]
    plane = floor(np.concatenate(clouds))
    if plane is None:
        return None
    to_level = Rotation.align_vectors([UP], [plane.normal])[0]
    level = pose.copy()
    level[:3, :3] = to_level.as_matrix() @ pose[:3, :3]
    level[2, 3] = plane.heights(pose[None, :3, 3])[0]
    return level


def walker_correspondences(
    recordings: Sequence[tuple[Source, Stream]], radar_pose: Pose, lidar_pose: Pose
) -> Correspondences:
    """One pair of places for each second of walking.

    They are all put at the radar's height, because a body has no single height that both sensors see.
    """
    by_radar = []
    by_lidar = []
    targets = []
    for target, (source, stream) in enumerate(recordings):
        name = f"{stream.topic} of {source.name}"
        fit = clock.fit_clock(radar_movers(source, radar_pose), lidar_movers(stream, lidar_pose), name)
        inliers = fit.inliers
        blocks = fit.time_s[inliers] // clock.BLOCK_S
        for block in np.unique(blocks):
            pairs = inliers[blocks == block]
            by_radar.append(fit.radar[pairs].mean())
            by_lidar.append(fit.other[pairs].mean())
            targets.append(target)

    def in_sensor_frame(places: list[complex], pose: Pose) -> np.ndarray:
        points = np.array([(place.real, place.imag, radar_pose[2, 3]) for place in places])
        return transformed(np.linalg.inv(pose), points)

    return Correspondences(
        radar=in_sensor_frame(by_radar, radar_pose),
        lidar=in_sensor_frame(by_lidar, lidar_pose),
        target=np.array(targets),
        usual_bias_m=BODY_BIAS_M,
        advice=WALK_ADVICE,
    )


def fit_lidar(
    pairs: Correspondences, radar_pose: Pose, old_pose: Pose, level_pose: Pose | None, *, use_elevation: bool
) -> LidarFit:
    """Fit the LiDAR's pose. `level_pose` is the result of `levelled`.

    Height, roll and pitch come from the floor, which is more exact than the radar's elevation. The elevation is used
    only if it contradicts them, or if no floor is in view and it is exact enough.
    """
    if level_pose is None:
        start = old_pose
        vertical_from = "the rig file"
    else:
        start = level_pose
        vertical_from = "the floor"
    fit = _fit(pairs, radar_pose, start, use_elevation=False)

    elevation_errors = None
    if use_elevation:
        full_fit = _fit(pairs, radar_pose, start, use_elevation=True)
        elevation_errors = full_fit.errors
        errors = full_fit.errors[VERTICAL_AXES]
        contradicts = (np.abs(full_fit.change[VERTICAL_AXES]) > np.maximum(3 * errors, VERTICAL_TOLERANCE)).any()
        is_exact = (errors < VERTICAL_TOLERANCE).all()
        if contradicts or (level_pose is None and is_exact):
            fit = full_fit
            vertical_from = "the radar's elevation"

    residuals_m = _residuals_m(pairs, radar_pose, fit.pose, fit.extras)
    typical_m = np.median(np.hypot(residuals_m[:, 0], residuals_m[:, 1]))
    if typical_m > MAX_RESIDUAL_M:
        raise InputError(f"the radar and the LiDAR still disagree by {100 * typical_m:.0f} cm. {pairs.advice}")
    fit.check_determined(pairs.advice)
    return LidarFit(
        fit=fit._replace(change=change_between(old_pose, fit.pose)),
        radar=transformed(radar_pose, pairs.radar),
        before=transformed(old_pose, pairs.lidar),
        after=transformed(fit.pose, pairs.lidar),
        residuals_m=residuals_m,
        elevation_errors=elevation_errors,
        vertical_from=vertical_from,
    )


def _fit(pairs: Correspondences, radar_pose: Pose, start: Pose, *, use_elevation: bool) -> PoseFit:
    """Fit the pose and each target's bias. The noise is not known, so it is estimated from each round for the next."""
    bias_priors_m = np.full(pairs.target.max() + 1, pairs.usual_bias_m)
    priors = np.append(FREE_PRIORS, bias_priors_m)
    if not use_elevation:
        priors[VERTICAL_AXES] = FIXED_PRIOR
    used_columns = 3 if use_elevation else 2

    def used_residuals_m(lidar_pose: Pose, biases_m: np.ndarray) -> np.ndarray:
        return _residuals_m(pairs, radar_pose, lidar_pose, biases_m)[:, :used_columns]

    # Each column spends up to three of its measurements on the fit.
    degrees_of_freedom = max(len(pairs.radar) - 3, 1)
    noise_m = np.full(used_columns, FIRST_NOISE_M)
    for _ in range(NOISE_ROUNDS):
        fit = fit_pose(start, used_residuals_m, noise_m, priors)
        squares = (used_residuals_m(fit.pose, fit.extras) ** 2).sum(axis=0)
        noise_m = np.maximum(np.sqrt(squares / degrees_of_freedom), MIN_NOISE_M)
    return fit


def _residuals_m(
    pairs: Correspondences, radar_pose: Pose, lidar_pose: Pose, biases_m: Float64[np.ndarray, " target"]
) -> Float64[np.ndarray, "pair 3"]:
    """The errors in what the radar measures: a range, and the direction cosines along its array's two axes."""
    predicted = transformed(np.linalg.inv(radar_pose) @ lidar_pose, pairs.lidar)
    measured_range_m = np.linalg.norm(pairs.radar, axis=1, keepdims=True)
    predicted_range_m = np.linalg.norm(predicted, axis=1, keepdims=True)
    range_errors_m = measured_range_m - predicted_range_m - biases_m[pairs.target, None]
    direction_errors = pairs.radar / measured_range_m - predicted / predicted_range_m
    return np.hstack([range_errors_m, direction_errors[:, 1:] * predicted_range_m])
