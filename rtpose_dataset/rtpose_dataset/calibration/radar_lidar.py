"""The LiDAR's pose, from places that both it and the radar saw. The radar stays where the rig file puts it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64, Int64
from scipy.spatial.transform import Rotation

from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import spread
from rtpose_core.rig.transforms import Mount, transformed
from rtpose_dataset.calibration.clock import BLOCK_S, fit_clock
from rtpose_dataset.calibration.movers import lidar_movers, radar_movers
from rtpose_dataset.calibration.pose_fit import FREE, HELD, Pose, PoseFit, change_between, fit_pose
from rtpose_dataset.lidar.planes import floor
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source

VERTICAL = [2, 3, 4]
VERTICAL_TOLERANCE = np.array([0.025, np.radians(0.5), np.radians(0.5)])
REFLECTOR_BIAS_M, BODY_BIAS_M = 0.02, 0.06
"""How much farther the radar may see a target than the LiDAR does: echoes do not come from the nearest surface."""
LEAST_NOISE_M, MOST_RESIDUAL_M = 0.004, 0.15
FLOOR_CLOUDS = 10


class Pairs(NamedTuple):
    """Each in its own sensor's frame."""

    radar: Float64[np.ndarray, "pair 3"]
    lidar: Float64[np.ndarray, "pair 3"]
    target: Int64[np.ndarray, " pair"]
    """Each target has its own bias in range."""


class LidarFit(NamedTuple):
    fit: PoseFit
    radar: Float64[np.ndarray, "pair 3"]
    before: Float64[np.ndarray, "pair 3"]
    after: Float64[np.ndarray, "pair 3"]
    """The places in the base frame: the radar's, and the LiDAR's with the old and with the new pose."""
    residuals_m: Float64[np.ndarray, "pair 3"]
    """In range, across and upward."""
    vertical_errors: Float64[np.ndarray, "3"] | None
    """What the radar's elevation allows for z, roll and pitch. None if it gives nothing."""
    vertical_from: str


def levelled(lidar: Stream, pose: Pose) -> Pose | None:
    """With the height, roll and pitch that put the floor at zero. None if no floor is in view."""
    plane = floor(np.concatenate([transformed(pose, lidar.points(i)[:, :3]) for i in spread(len(lidar), FLOOR_CLOUDS)]))
    if plane is None:
        return None
    level = pose.copy()
    level[:3, :3] = Rotation.align_vectors([[0, 0, 1]], [plane.normal])[0].as_matrix() @ pose[:3, :3]
    level[2, 3] = plane.heights(pose[None, :3, 3])[0]
    return level


def walker_pairs(recordings: Sequence[tuple[Source, Stream]], radar: Pose, lidar: Pose) -> Pairs:
    """A pair for each second of walking, at the radar's height: a body has no one height that both sensors see."""
    places, targets = [], list[int]()
    for target, (source, stream) in enumerate(recordings):
        found = fit_clock(radar_movers(source, radar), lidar_movers(stream, lidar), f"{stream.topic} of {source.name}")
        kept = np.abs(found.residual) < 3 * found.residual_m
        second = found.time_s // BLOCK_S
        places += [
            (found.radar[chosen].mean(), found.other[chosen].mean())
            for chosen in (kept & (second == one) for one in np.unique(second[kept]))
        ]
        targets += [target] * (len(places) - len(targets))
    flat = np.array(places).T
    points = np.stack([flat.real, flat.imag, np.full(flat.shape, radar[2, 3])], axis=-1)
    return Pairs(
        transformed(np.linalg.inv(radar), points[0]), transformed(np.linalg.inv(lidar), points[1]), np.array(targets)
    )


def fit_lidar(
    pairs: Pairs, radar: Mount, old: Pose, level: Pose | None, usual_bias_m: float, *, has_heights: bool, advice: str
) -> LidarFit:
    """Height, roll and pitch come from the floor, which is sharper than the radar's elevation, unless that objects."""
    start, to_radar = old if level is None else level, np.linalg.inv(radar.matrix)
    biases_m = np.full(pairs.target.max() + 1, usual_bias_m)

    def residuals_m(pose: Pose, bias_m: np.ndarray) -> np.ndarray:
        """As the radar measures: a range, and the direction cosines along its array's two axes."""
        seen = transformed(to_radar @ pose, pairs.lidar)
        own_m, seen_m = (np.linalg.norm(points, axis=1, keepdims=True) for points in (pairs.radar, seen))
        return np.hstack(
            [own_m - seen_m - bias_m[pairs.target, None], (pairs.radar / own_m - seen / seen_m)[:, 1:] * seen_m]
        )

    def solved(vertical: bool) -> PoseFit:
        priors, used = np.append(FREE, biases_m), 3 if vertical else 2
        priors[VERTICAL] = (FREE if vertical else HELD)[VERTICAL]
        noise_m = np.full(used, 0.05)
        for _ in range(3):
            fit = fit_pose(start, lambda pose, bias, n=noise_m: residuals_m(pose, bias)[:, :used] / n, priors)  # type: ignore[misc]
            left = residuals_m(fit.pose, fit.extras)[:, :used]
            # Each axis has spent up to three of its measurements on the fit.
            noise_m = np.maximum(np.sqrt((left**2).sum(axis=0) / max(len(left) - 3, 1)), LEAST_NOISE_M)
        return fit

    fit, source, vertical_errors = solved(False), "the rig file" if level is None else "the floor", None
    if has_heights:
        full = solved(True)
        vertical_errors = full.errors[VERTICAL]
        contradicts = (np.abs(full.change[VERTICAL]) > np.maximum(3 * vertical_errors, VERTICAL_TOLERANCE)).any()
        if contradicts or (level is None and (vertical_errors < VERTICAL_TOLERANCE).all()):
            fit, source = full, "the radar's elevation"
    left_m = residuals_m(fit.pose, fit.extras)
    if (typical_m := np.median(np.hypot(*left_m[:, :2].T))) > MOST_RESIDUAL_M:
        raise InputError(f"the radar and the LiDAR still disagree by {100 * typical_m:.0f} cm. {advice}")
    fit.check_determined(advice)
    return LidarFit(
        fit._replace(change=change_between(old, fit.pose)),
        transformed(radar.matrix, pairs.radar),
        transformed(old, pairs.lidar),
        transformed(fit.pose, pairs.lidar),
        left_m,
        vertical_errors,
        source,
    )
