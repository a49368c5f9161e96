"""A camera's pose, from a checkerboard whose plane it and the LiDAR both see."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float64, UInt8

from rtpose_core.compute.parallel import ahead
from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import spread
from rtpose_core.progress import tracked
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.calibration.pose_fit import FREE, Pose, PoseFit, change_between, fit_pose
from rtpose_dataset.lidar.planes import LEAST_POINTS, THICKNESS_M, Plane, largest_plane
from rtpose_driver.sensors.streams import Stream

ADVICE = (
    "Hold the board still in ten or more poses, 2 to 4 m away, all over the view, turned and tilted by up to 40 degrees"
)
MOST_IMAGES, LEAST_POSES = 150, 4
STILL_M, JUMP_M = 0.01, 0.15
SAME_MOMENT_NS, VIDEO_PERIOD_NS = 60_000_000, 250_000_000
MOST_REPROJECTION_PX = 1.5
SEARCH_M, SEARCH_RAD = 0.5, np.radians(20)
LEAST_NOISE_M, MOST_RESIDUAL_M = 0.002, 0.012


class Checkerboard(NamedTuple):
    columns: int
    rows: int
    """Of inner corners."""
    square_m: float

    @property
    def corners(self) -> Float64[np.ndarray, "corner 3"]:
        row, column = np.indices((self.rows, self.columns)).reshape(2, -1)
        return self.square_m * np.stack([column - (self.columns - 1) / 2, row - (self.rows - 1) / 2, 0 * row], axis=1)

    @property
    def half_size_m(self) -> Float64[np.ndarray, "2"]:
        return self.square_m * (np.array([self.columns, self.rows]) + 1) / 2


class _Seen(NamedTuple):
    index: int  # type: ignore[assignment]
    pose: Pose
    """Takes the board's points to the camera's optical frame."""
    reprojection_px: float


class _View(NamedTuple):
    seen: _Seen
    camera: Stream
    cloud: Float64[np.ndarray, "point 3"]
    """The LiDAR's points around the board, in the base frame."""


class CameraFit(NamedTuple):
    fit: PoseFit
    residuals_m: Float64[np.ndarray, " pose"]
    reprojection_px: float
    picture: UInt8[np.ndarray, "row column bgr"]
    before_px: Float64[np.ndarray, "point 2"]
    after_px: Float64[np.ndarray, "point 2"]
    """The LiDAR's points in the board's plane, in that picture, with the old and with the new pose."""


def fit_camera(
    recordings: Sequence[tuple[Stream, Stream]], board: Checkerboard, lens: Lens, lidar: Pose, old: Pose
) -> CameraFit:
    """`recordings` holds a camera and a LiDAR stream for each bag."""
    views = [view for camera, scans in recordings for view in _views(camera, scans, board, lens, lidar, old)]
    name, pose, noise_m = recordings[0][0].topic, old, LEAST_NOISE_M
    if len(views) < LEAST_POSES:
        raise InputError(
            f"{name} shows a still board of {board.columns} x {board.rows} inner corners "
            f"in only {len(views)} poses. {ADVICE}"
        )
    if (reprojection_px := float(np.median([view.seen.reprojection_px for view in views]))) > MOST_REPROJECTION_PX:
        raise InputError(
            f"the corners miss the lens's model by {reprojection_px:.1f} px; calibrate {name} and pass --lens"
        )

    for margin_m in (SEARCH_M, 0.1, 0.0, 0.0):  # as the pose improves, the board's own outline selects the points
        planes = [(view, plane) for view in views if (plane := _plane(view, board, pose, margin_m))]
        if len(planes) < LEAST_POSES:
            raise InputError(
                f"the LiDAR finds the board in only {len(planes)} of its {len(views)} poses; check --square, "
                "and that the rig file is right to 30 cm and 5 degrees"
            )
        fit = fit_pose(old, lambda pose, _, p=planes, n=noise_m: _gaps_m(p, pose) / n, FREE)  # type: ignore[misc]
        fit.check_determined(f"{ADVICE}; if you did, check --square and the lens")
        pose, gaps_m = fit.pose, _gaps_m(planes, fit.pose)
        noise_m = max(np.sqrt((gaps_m**2).sum() / max(gaps_m.size - 6, 1)), LEAST_NOISE_M)
        if np.median(np.abs(gaps_m)) > MOST_RESIDUAL_M:
            raise InputError(f"the LiDAR and {name} disagree by {100 * noise_m:.1f} cm; check --square and the lens")

    view, plane = planes[len(planes) // 2]
    points = view.cloud[np.abs(plane.heights(view.cloud)) < THICKNESS_M]
    return CameraFit(
        fit._replace(change=change_between(old, pose)),
        np.sqrt((gaps_m**2).mean(axis=1)),
        reprojection_px,
        view.camera.pixels(view.seen.index),
        *(lens.project(transformed(np.linalg.inv(one), points)) for one in (old, pose)),
    )


def _gaps_m(planes: list[tuple[_View, Plane]], camera: Pose) -> Float64[np.ndarray, "pose 3"]:
    """Three points stand for each of the LiDAR's planes, as it has three unknowns, however many shots hit it."""
    turns = np.array([[np.cos(a), np.sin(a)] for a in 2 * np.pi * np.arange(3) / 3]) * np.sqrt(2)
    return np.array(
        [transformed(np.linalg.inv(camera @ view.seen.pose), p.centre + turns @ p.axes)[:, 2] for view, p in planes]
    )


def _plane(view: _View, board: Checkerboard, camera: Pose, margin_m: float) -> Plane | None:
    pose = camera @ view.seen.pose
    local = np.abs(transformed(np.linalg.inv(pose), view.cloud))
    near = view.cloud[(local < np.append(board.half_size_m, 2 * THICKNESS_M) + margin_m).all(axis=1)]
    return largest_plane(near, pose[:3, 2], lambda normals, _: normals @ pose[:3, 2] > np.cos(SEARCH_RAD))


def _views(camera: Stream, scans: Stream, board: Checkerboard, lens: Lens, lidar: Pose, pose: Pose) -> Iterator[_View]:
    """One for each run of images in which the board stays put. A moving board is elsewhere for the LiDAR."""
    indices = spread(len(camera), MOST_IMAGES)
    found = ahead(partial(_find, camera, board, lens), tracked(indices, f"Camera {camera.sensor}", unit="image"))
    runs: list[list[_Seen]] = [[]]
    for seen in found:
        if runs[-1] and not (seen and _stays(runs[-1][0].pose, seen.pose)):
            runs.append([])
        runs[-1] += [seen] if seen else []
    for run in filter(None, runs):
        middle = run[len(run) // 2]
        if len(run) == 1 and _is_moving(camera, board, lens, middle):
            continue
        stamps_ns = camera.stamps_ns[[seen.index for seen in run]]
        nearest = scans.nearest(stamps_ns)
        chosen = np.unique(nearest[np.abs(scans.stamps_ns[nearest] - stamps_ns) <= SAME_MOMENT_NS])
        cloud = transformed(lidar, np.concatenate([np.empty((0, 3)), *(scans.points(i)[:, :3] for i in chosen)]))
        cloud = cloud[
            np.linalg.norm(cloud - (pose @ middle.pose)[:3, 3], axis=1) < np.hypot(*board.half_size_m) + SEARCH_M
        ]
        if len(cloud) >= LEAST_POINTS:
            yield _View(middle, camera, cloud)


def _stays(first: Pose, second: Pose) -> bool:
    """The corners' order may flip, so only the centre and the normal count."""
    tilt_m = 0.3 * np.linalg.norm(np.cross(first[:3, 2], second[:3, 2]))
    return bool(np.linalg.norm(first[:3, 3] - second[:3, 3]) + tilt_m < STILL_M)


def _is_moving(camera: Stream, board: Checkerboard, lens: Lens, seen: _Seen) -> bool:
    """By the next image. In a bag of snapshots that is long after, or shows quite another pose."""
    later = seen.index + 1
    if later == len(camera) or np.ptp(camera.stamps_ns[seen.index : later + 1]) > VIDEO_PERIOD_NS:
        return False
    other = _find(camera, board, lens, later)
    return bool(other and STILL_M / 2 < np.linalg.norm((other.pose - seen.pose)[:3, 3]) < JUMP_M)


def _find(camera: Stream, board: Checkerboard, lens: Lens, index: int) -> _Seen | None:
    grey = cv2.cvtColor(camera.pixels(index), cv2.COLOR_BGR2GRAY)
    lens.check_size(grey.shape[1], grey.shape[0], camera.topic, "pass --lens with this camera's calibration")
    found, corners = cv2.findChessboardCornersSB(grey, board[:2])
    if not found:
        return None
    pixels = corners.reshape(-1, 2).astype(float)
    flat, no_lens = np.ascontiguousarray(lens.rays(pixels)[:, :2]), (np.eye(3), np.zeros(4))
    _, turn, shift = cv2.solvePnP(board.corners, flat, *no_lens, flags=cv2.SOLVEPNP_IPPE)
    turn, shift = cv2.solvePnPRefineLM(board.corners, flat, *no_lens, turn, shift)
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(turn)[0], shift.ravel()
    misses_px = lens.project(transformed(pose, board.corners)) - pixels
    return _Seen(index, pose, float(np.sqrt(np.nan_to_num(misses_px**2, nan=1e6).sum(axis=1).mean())))
