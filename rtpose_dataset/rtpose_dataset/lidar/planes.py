"""Finds flat things in a cloud, such as the floor or a checkerboard."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex128, Float64

from rtpose_dataset.lidar.background import Cloud

RANSAC_TRIALS = 400
RANSAC_POINTS = 2000
REFITS = 4
THICKNESS_M = 0.03
"""A point that is nearer than this to a plane lies on it."""
MIN_PLANE_POINTS = 20

# A rig file may be this wrong, and the floor is still told from a table or a wall.
FLOOR_TILT_RAD = np.radians(10)
FLOOR_HEIGHT_ERROR_M = 0.35
FLOOR_REACH_M = 12.0
MIN_FLOOR_SPREAD_M = 0.25
COLUMN_WIDTH_M = 0.1
WALL_FOOT_M = 0.3
UP = np.array([0.0, 0.0, 1.0])


class Plane(NamedTuple):
    """A plane that was fitted to points."""

    normal: Float64[np.ndarray, "3"]
    centre: Float64[np.ndarray, "3"]
    axes: Float64[np.ndarray, "2 3"]
    """The points' two main directions, the shorter first. Each is as long as their standard deviation along it."""

    @classmethod
    def through(cls, points: Cloud, facing: Float64[np.ndarray, "3"]) -> "Plane":
        """The least-squares plane, with its normal on the side of `facing`."""
        variances, directions = np.linalg.eigh(np.cov(points.T))
        normal = directions[:, 0]
        if normal @ facing < 0:
            normal = -normal
        axes = (directions * np.sqrt(np.abs(variances))).T
        return cls(normal, points.mean(axis=0, dtype=float), axes[1:])

    def heights(self, points: Cloud) -> Float64[np.ndarray, " point"]:
        """The signed distance of each point from the plane, in metres."""
        return (points - self.centre) @ self.normal


def largest_plane(
    points: Cloud, facing: Float64[np.ndarray, "3"], max_tilt_rad: float, max_offset_m: float = np.inf
) -> Plane | None:
    """The plane with the most points, by RANSAC, or None if no plane has enough.

    Its normal is within `max_tilt_rad` of the unit vector `facing`, and it passes within `max_offset_m` of the origin.
    """
    if len(points) < MIN_PLANE_POINTS:
        return None
    rng = np.random.default_rng(0)
    first, second, third = points[rng.integers(len(points), size=(3, RANSAC_TRIALS))].astype(float)
    normals = np.cross(second - first, third - first)
    normals /= np.copysign(np.linalg.norm(normals, axis=1) + 1e-12, normals @ facing)[:, None]
    offsets_m = (normals * first).sum(axis=1)
    is_allowed = (normals @ facing > np.cos(max_tilt_rad)) & (np.abs(offsets_m) < max_offset_m)

    sample = points[:: len(points) // RANSAC_POINTS + 1]
    is_inlier = np.abs(sample @ normals.T - offsets_m) < THICKNESS_M
    inlier_counts = np.where(is_allowed, is_inlier.sum(axis=0), 0)
    best = inlier_counts.argmax()
    if inlier_counts[best] < MIN_PLANE_POINTS:
        return None

    plane = Plane(normals[best], first[best], np.zeros((2, 3)))
    for _ in range(REFITS):
        inliers = points[np.abs(plane.heights(points)) < THICKNESS_M]
        if len(inliers) < MIN_PLANE_POINTS:
            return None
        plane = Plane.through(inliers, facing)
    return plane


def floor(points: Cloud, height_error_m: float = FLOOR_HEIGHT_ERROR_M) -> Plane | None:
    """The floor of a cloud that is roughly in the base frame, or None if too little of it is in view."""
    distances_m = np.hypot(points[:, 0], points[:, 1])
    max_heights_m = height_error_m + distances_m * np.tan(FLOOR_TILT_RAD)
    low = points[(np.abs(points[:, 2]) < max_heights_m) & (distances_m < FLOOR_REACH_M)]
    low = low[np.argsort(low[:, 2], kind="stable")]
    columns = _column_keys(low)

    # Walls and furniture would leave RANSAC few trials on the floor, so it gets only the lowest point of each column.
    _, lowest = np.unique(columns, return_index=True)
    rough = largest_plane(low[lowest], UP, FLOOR_TILT_RAD, height_error_m)
    if rough is None or np.linalg.norm(rough.axes[0]) < MIN_FLOOR_SPREAD_M:
        return None

    # The foot of a wall lies on that plane too, so columns with points just above the floor are left out.
    heights_m = rough.heights(low)
    wall_columns = columns[(heights_m > THICKNESS_M) & (heights_m < WALL_FOOT_M)]
    is_bare_floor = (np.abs(heights_m) < THICKNESS_M) & ~np.isin(columns, wall_columns)
    if is_bare_floor.sum() < MIN_PLANE_POINTS:
        return rough
    return Plane.through(low[is_bare_floor], UP)


def _column_keys(points: Cloud) -> Complex128[np.ndarray, " point"]:
    """One number for each point, which is the same for all points in one vertical column."""
    return np.floor(points[:, :2] / COLUMN_WIDTH_M) @ [1, 1j]
