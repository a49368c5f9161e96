"""Upright things of a person's size in a LiDAR cloud."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float64, Int64
from scipy import ndimage

from rtpose_core.rig.transforms import transformed
from rtpose_dataset.lidar.background import Background, Cloud
from rtpose_dataset.lidar.planes import floor

REACH_M, CELL_M, VOXEL_M = 12.0, 0.1, 0.05
CELLS = round(2 * REACH_M / CELL_M)
HEIGHTS_M = (0.06, 2.4)
LEAST_TOP_M, FURNITURE_M, WIDEST_STILL_M = 0.8, 1.0, 1.5
APART_M, TRUNK_M, LIMBS_M = 0.4, 0.3, 1.0
LEAST_VOXELS, LIMB_SHARE = 12, 0.4
"""A peak near a stronger one is a limb, unless it has this share of the other's voxels."""
TRUNK_DEPTH_M = 0.08


class Box(NamedTuple):
    """In the base frame."""

    place: Float64[np.ndarray, "2"]
    """The trunk's axis, which is behind the surface that the LiDAR sees."""
    corners: Float64[np.ndarray, "low_high=2 3"]
    moving: bool
    """A still one may be furniture: only a camera can tell."""


class Found(NamedTuple):
    boxes: list[Box]
    points: Cloud
    """Above the floor, one to a voxel, in the base frame."""
    loose: Bool[np.ndarray, " point"]
    """Not part of a wall or of other large, still things."""


class PeopleFinder:
    """Whoever stands or sits still throughout is background, so still things of a person's size are kept too."""

    def __init__(self, clouds: Sequence[Cloud], pose: Float64[np.ndarray, "4 4"]) -> None:
        """`clouds` are samples from all over the recording, in the LiDAR's frame."""
        self._pose, self._background = pose, Background(clouds)
        self.floor = floor(transformed(pose, np.concatenate(clouds[:: len(clouds) // 8 + 1])))
        still = np.concatenate([points[~moving] for points, moving in map(self._above_floor, clouds)])
        tops_m = np.zeros((CELLS, CELLS))
        np.maximum.at(tops_m, _cells(still), still[:, 2])
        # Someone beside a table or a bench is one large thing with it, and stands free only above it.
        above = ndimage.binary_dilation(_small_things(tops_m, FURNITURE_M), iterations=2, mask=tops_m <= FURNITURE_M)
        self._small = _small_things(tops_m, 0) | above

    def _above_floor(self, cloud: Cloud) -> tuple[Cloud, Bool[np.ndarray, " point"]]:
        points = transformed(self._pose, cloud)
        heights_m = self.floor.heights(points) if self.floor else points[:, 2]
        (kept,) = np.nonzero(
            (heights_m > HEIGHTS_M[0]) & (heights_m < HEIGHTS_M[1]) & (np.abs(points[:, :2]) < REACH_M).all(axis=1)
        )
        kept = kept[np.unique(points[kept] // VOXEL_M @ [1, 1e3, 1e6], return_index=True)[1]]
        return points[kept], self._background.in_front(cloud[kept])

    def __call__(self, cloud: Cloud) -> Found:
        points, moving = self._above_floor(cloud)
        loose = moving | self._small[_cells(points)]
        candidates, moving = points[loose], moving[loose]
        places = _trunks(candidates)
        if not len(places):
            return Found([], points, loose)
        distances_m = np.linalg.norm(candidates[:, None, :2] - places, axis=-1)
        boxes = []
        for index, place in enumerate(places):
            own = (distances_m.argmin(axis=1) == index) & (distances_m[:, index] < LIMBS_M)
            sight = place - self._pose[:2, 3]
            corners = np.array([candidates[own].min(axis=0) * [1, 1, 0], candidates[own].max(axis=0)])
            is_moving = bool(moving[own & (distances_m[:, index] < TRUNK_M)].mean() > 0.5)
            boxes.append(Box(place + TRUNK_DEPTH_M * sight / np.linalg.norm(sight), corners, is_moving))
        return Found(boxes, points, loose)


def _cells(points: Cloud) -> tuple[Int64[np.ndarray, " point"], Int64[np.ndarray, " point"]]:
    x, y = ((points[:, :2] + REACH_M) / CELL_M).astype(int).clip(0, CELLS - 1).T
    return x, y


def _small_things(tops_m: Float64[np.ndarray, "x y"], above_m: float) -> Bool[np.ndarray, "x y"]:
    """On the floor plan, whatever is high enough for a person and no wider, when cut at that height."""
    things, count = ndimage.label(tops_m > above_m, np.ones((3, 3)))
    sizes_m = [CELL_M * max(part.stop - part.start for part in window) for window in ndimage.find_objects(things)]
    heights_m = ndimage.maximum(tops_m, things, 1 + np.arange(count)) if count else np.empty(0)
    return np.append(False, (np.array(sizes_m) <= WIDEST_STILL_M) & (heights_m >= LEAST_TOP_M))[things]


def _trunks(points: Cloud) -> Float64[np.ndarray, "trunk 2"]:
    """Peaks of the voxels over the floor plan. Connected clusters would merge two people who touch."""
    plan = np.zeros((CELLS, CELLS), np.float32)
    np.add.at(plan, _cells(points), 1)
    plan = ndimage.gaussian_filter(plan, 1.0, truncate=2)
    peaks = np.argwhere((plan == ndimage.maximum_filter(plan, 3)) & (plan > 0.5))
    trunks: list[tuple[np.ndarray, float]] = []
    for cell in peaks[np.argsort(-plan[*peaks.T])]:
        near = points[np.linalg.norm(points[:, :2] - ((cell + 0.5) * CELL_M - REACH_M), axis=1) < TRUNK_M]
        if len(near) >= LEAST_VOXELS and near[:, 2].max() >= LEAST_TOP_M:
            place, strength = near[:, :2].mean(axis=0), plan[*cell]
            reaches_m = [APART_M if strength > LIMB_SHARE * other else LIMBS_M for _, other in trunks]
            if all(np.linalg.norm(place - other) > reach for (other, _), reach in zip(trunks, reaches_m, strict=True)):
                trunks.append((place, strength))
    return np.reshape([place for place, _ in trunks], (-1, 2))
