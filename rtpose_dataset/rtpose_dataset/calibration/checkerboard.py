"""A camera's pose, from a checkerboard whose plane it and the LiDAR both see."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float64, UInt8

from rtpose_core.compute.parallel import map_ahead
from rtpose_core.errors import InputError
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.frames.stamps import NO_MATCH, nearest_within
from rtpose_core.progress import with_progress
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.calibration.pose_fit import FREE_PRIORS, Pose, PoseFit, change_between, fit_pose
from rtpose_dataset.lidar.planes import MIN_PLANE_POINTS, THICKNESS_M, Plane, largest_plane
from rtpose_driver.sensors.streams import Stream

ADVICE = (
    "Hold the board still in ten or more poses, 2 to 4 m away, all over the view, turned and tilted by up to 40 degrees"
)
MAX_IMAGES = 150
MIN_POSES = 4
STILL_M = 0.01
"""A board that moves less than this between two images is held still."""
JUMP_M = 0.15
"""A board that moves more than this between two images is in its next pose."""
TILT_RADIUS_M = 0.3
"""A tilt counts by how far it moves a point at this distance from the board's centre."""
SAME_MOMENT_NS = 60_000_000
MAX_VIDEO_PERIOD_NS = 250_000_000

# The LiDAR's points are searched for the board this far from where the rig file puts it.
SEARCH_M = 0.5
SEARCH_RAD = np.radians(20)
MARGINS_M = (SEARCH_M, 0.1, 0.0, 0.0)
"""One for each round of the fit. As the pose improves, the board's own outline selects the points."""
MIN_NOISE_M = 0.002
MAX_RESIDUAL_M = 0.012
MAX_REPROJECTION_PX = 1.5


class Checkerboard(NamedTuple):
    """The columns and rows count its inner corners."""

    columns: int
    rows: int
    square_m: float

    @property
    def corners(self) -> Float64[np.ndarray, "corner 3"]:
        """The inner corners in the board's own frame, which has its origin in the middle."""
        row, column = np.indices((self.rows, self.columns)).reshape(2, -1)
        x = column - (self.columns - 1) / 2
        y = row - (self.rows - 1) / 2
        return self.square_m * np.column_stack([x, y, np.zeros_like(x)])

    @property
    def half_size_m(self) -> Float64[np.ndarray, "2"]:
        return self.square_m * (np.array([self.columns, self.rows]) + 1) / 2


class CameraFit(NamedTuple):
    """A camera's fitted pose, and what is needed to judge it."""

    fit: PoseFit
    residuals_m: Float64[np.ndarray, " pose"]
    reprojection_px: float
    picture: UInt8[np.ndarray, "row column bgr"]
    before_px: Float64[np.ndarray, "point 2"]
    after_px: Float64[np.ndarray, "point 2"]
    """The LiDAR's points on the board, projected into that picture with the old and with the new pose."""


class _Detection(NamedTuple):
    """The board in one image."""

    image_index: int
    pose: Pose
    """It takes the board's points to the camera's optical frame."""
    reprojection_px: float


class _View(NamedTuple):
    """One pose of the board, as both sensors saw it."""

    detection: _Detection
    camera: Stream
    cloud: Float64[np.ndarray, "point 3"]
    """The LiDAR's points around the board, in the base frame."""


def fit_camera(
    recordings: Sequence[tuple[Stream, Stream]], board: Checkerboard, lens: Lens, lidar_pose: Pose, old_pose: Pose
) -> CameraFit:
    """Move the camera until the board's planes meet the LiDAR's. Each recording is a camera and a LiDAR stream."""
    views: list[_View] = []
    for camera, lidar in recordings:
        views += _views(camera, lidar, board, lens, lidar_pose, old_pose)
    topic = recordings[0][0].topic
    if len(views) < MIN_POSES:
        raise InputError(
            f"{topic} shows a still board of {board.columns} x {board.rows} inner corners "
            f"in only {len(views)} poses. {ADVICE}"
        )
    reprojection_px = float(np.median([view.detection.reprojection_px for view in views]))
    if reprojection_px > MAX_REPROJECTION_PX:
        raise InputError(
            f"the corners miss the lens's model by {reprojection_px:.1f} px; calibrate {topic} and pass --lens"
        )

    fit, planes = _fit_to_planes(views, board, old_pose, topic)
    view, plane = planes[len(planes) // 2]
    on_board = view.cloud[np.abs(plane.heights(view.cloud)) < THICKNESS_M]
    return CameraFit(
        fit=fit._replace(change=change_between(old_pose, fit.pose)),
        residuals_m=np.sqrt((_plane_gaps_m(planes, fit.pose) ** 2).mean(axis=1)),
        reprojection_px=reprojection_px,
        picture=view.camera.pixels(view.detection.image_index),
        before_px=lens.project(transformed(np.linalg.inv(old_pose), on_board)),
        after_px=lens.project(transformed(np.linalg.inv(fit.pose), on_board)),
    )


def _fit_to_planes(
    views: list[_View], board: Checkerboard, old_pose: Pose, topic: str
) -> tuple[PoseFit, list[tuple[_View, Plane]]]:
    """Alternately find the board in the LiDAR's points, and fit the pose. Returns the last fit and its planes."""
    planes: list[tuple[_View, Plane]] = []

    def residuals_m(camera_pose: Pose, _extras: np.ndarray) -> np.ndarray:
        return _plane_gaps_m(planes, camera_pose)

    pose = old_pose
    noise_m = MIN_NOISE_M
    for margin_m in MARGINS_M:
        planes = _lidar_planes(views, board, pose, margin_m)
        fit = fit_pose(old_pose, residuals_m, noise_m, FREE_PRIORS)
        fit.check_determined(f"{ADVICE}; if you did, check --square and the lens")
        pose = fit.pose
        gaps_m = _plane_gaps_m(planes, pose)
        degrees_of_freedom = max(gaps_m.size - len(FREE_PRIORS), 1)
        noise_m = max(np.sqrt((gaps_m**2).sum() / degrees_of_freedom), MIN_NOISE_M)
        if np.median(np.abs(gaps_m)) > MAX_RESIDUAL_M:
            raise InputError(f"the LiDAR and {topic} disagree by {100 * noise_m:.1f} cm; check --square and the lens")
    return fit, planes


def _plane_gaps_m(planes: list[tuple[_View, Plane]], camera_pose: Pose) -> Float64[np.ndarray, "pose 3"]:
    """How far three points of each LiDAR plane are from the camera's plane.

    A plane has three unknowns however many shots hit it, so three points with the spread of the shots stand for it.
    """
    angles = 2 * np.pi * np.arange(3) / 3
    triangle = np.sqrt(2) * np.column_stack([np.cos(angles), np.sin(angles)])
    gaps_m = []
    for view, plane in planes:
        to_board = np.linalg.inv(camera_pose @ view.detection.pose)
        gaps_m.append(transformed(to_board, plane.centre + triangle @ plane.axes)[:, 2])
    return np.array(gaps_m)


def _lidar_planes(
    views: list[_View], board: Checkerboard, camera_pose: Pose, margin_m: float
) -> list[tuple[_View, Plane]]:
    """The views in which the LiDAR has a plane within `margin_m` of where the camera sees the board."""
    half_size_m = np.append(board.half_size_m, 2 * THICKNESS_M) + margin_m
    planes = []
    for view in views:
        board_pose = camera_pose @ view.detection.pose
        in_board_frame = transformed(np.linalg.inv(board_pose), view.cloud)
        near = view.cloud[(np.abs(in_board_frame) < half_size_m).all(axis=1)]
        plane = largest_plane(near, board_pose[:3, 2], SEARCH_RAD)
        if plane is not None:
            planes.append((view, plane))
    if len(planes) < MIN_POSES:
        raise InputError(
            f"the LiDAR finds the board in only {len(planes)} of its {len(views)} poses; check --square, "
            "and that the rig file is right to 30 cm and 5 degrees"
        )
    return planes


def _views(
    camera: Stream, lidar: Stream, board: Checkerboard, lens: Lens, lidar_pose: Pose, camera_pose: Pose
) -> Iterator[_View]:
    """One view for each time that the board is held still. The LiDAR would see a moving board in another place."""
    indices = with_progress(evenly_spaced(len(camera), MAX_IMAGES), f"Camera {camera.sensor}", unit="image")
    for run in _still_runs(map_ahead(partial(_detect, camera, board, lens), indices)):
        middle = run[len(run) // 2]
        if len(run) == 1 and _is_moving(camera, board, lens, middle):
            continue
        stamps_ns = camera.stamps_ns[[detection.image_index for detection in run]]
        matches = nearest_within(lidar.stamps_ns, stamps_ns, SAME_MOMENT_NS)
        scans = [lidar.points(index)[:, :3] for index in np.unique(matches[matches != NO_MATCH])]
        if not scans:
            continue
        cloud = transformed(lidar_pose, np.concatenate(scans, dtype=float))
        board_centre = (camera_pose @ middle.pose)[:3, 3]
        cloud = cloud[np.linalg.norm(cloud - board_centre, axis=1) < np.hypot(*board.half_size_m) + SEARCH_M]
        if len(cloud) >= MIN_PLANE_POINTS:
            yield _View(middle, camera, cloud)


def _still_runs(detections: Iterable[_Detection | None]) -> list[list[_Detection]]:
    """Group the images that follow each other and show the board in the same pose."""
    runs: list[list[_Detection]] = []
    current: list[_Detection] = []
    for detection in detections:
        if detection is None:
            current = []
        elif current and _is_same_pose(current[0].pose, detection.pose):
            current.append(detection)
        else:
            current = [detection]
            runs.append(current)
    return runs


def _is_same_pose(first: Pose, second: Pose) -> bool:
    """The order of the corners may flip, so only the board's centre and its normal are compared."""
    shift_m = np.linalg.norm(first[:3, 3] - second[:3, 3])
    tilt_m = TILT_RADIUS_M * np.linalg.norm(np.cross(first[:3, 2], second[:3, 2]))
    return bool(shift_m + tilt_m < STILL_M)


def _is_moving(camera: Stream, board: Checkerboard, lens: Lens, detection: _Detection) -> bool:
    """Judged by the next image. In a bag of snapshots, that comes much later or shows quite another pose."""
    index = detection.image_index
    if index + 1 == len(camera) or abs(camera.stamps_ns[index + 1] - camera.stamps_ns[index]) > MAX_VIDEO_PERIOD_NS:
        return False
    following = _detect(camera, board, lens, index + 1)
    if following is None:
        return False
    shift_m = np.linalg.norm(following.pose[:3, 3] - detection.pose[:3, 3])
    return bool(STILL_M / 2 < shift_m < JUMP_M)


def _detect(camera: Stream, board: Checkerboard, lens: Lens, index: int) -> _Detection | None:
    grey = cv2.cvtColor(camera.pixels(index), cv2.COLOR_BGR2GRAY)
    height, width = grey.shape
    lens.check_size(width, height, camera.topic, "pass --lens with this camera's calibration")
    found, corners = cv2.findChessboardCornersSB(grey, (board.columns, board.rows))
    if not found:
        return None
    pixels = corners.reshape(-1, 2).astype(float)

    # Our lens undistorts the corners, so OpenCV is given an ideal camera.
    undistorted = np.ascontiguousarray(lens.rays(pixels)[:, :2])
    ideal_camera = (np.eye(3), np.zeros(4))
    _, rotation, translation = cv2.solvePnP(board.corners, undistorted, *ideal_camera, flags=cv2.SOLVEPNP_IPPE)
    rotation, translation = cv2.solvePnPRefineLM(board.corners, undistorted, *ideal_camera, rotation, translation)
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(rotation)[0]
    pose[:3, 3] = translation.ravel()

    errors_px = lens.project(transformed(pose, board.corners)) - pixels
    squared_px = np.nan_to_num(errors_px**2, nan=1e6).sum(axis=1)  # NaN is a corner that the lens cannot project
    return _Detection(index, pose, float(np.sqrt(squared_px.mean())))
