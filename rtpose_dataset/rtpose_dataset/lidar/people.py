"""Finds upright things of a person's size in a LiDAR cloud."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float64, Int64
from scipy import ndimage

from rtpose_core.rig.transforms import transformed
from rtpose_dataset.lidar.background import Background, Cloud
from rtpose_dataset.lidar.planes import floor

# The floor plan is a square of cells around the rig.
REACH_M = 12.0
CELL_M = 0.1
CELLS = round(2 * REACH_M / CELL_M)
VOXEL_M = 0.05
FLOOR_CLOUDS = 8

# Points outside these heights are the floor or the ceiling.
MIN_HEIGHT_M = 0.06
MAX_HEIGHT_M = 2.4
MIN_TOP_M = 0.8
"""A person reaches at least this high, even when seated."""
FURNITURE_HEIGHT_M = 1.0
MAX_STILL_WIDTH_M = 1.5
"""Something that does not move, and is wider than this, is not a person."""

TRUNK_RADIUS_M = 0.3
LIMB_REACH_M = 1.0
MIN_TRUNK_DISTANCE_M = 0.4
MIN_TRUNK_VOXELS = 12
LIMB_SHARE = 0.4
"""A peak within reach of a stronger one is a limb, unless it has this share of the other's voxels."""
TRUNK_DEPTH_M = 0.08
"""How far a trunk's axis is behind the surface that the LiDAR sees."""


class Box(NamedTuple):
    """The bounding box of something that may be a person, in the base frame."""

    place: Float64[np.ndarray, "2"]
    """Where the trunk's axis stands on the floor plan."""
    corners: Float64[np.ndarray, "low_high=2 3"]
    moving: bool
    """One that does not move may be furniture. Only a camera can tell."""


class SegmentedCloud(NamedTuple):
    """One cloud without its floor, and the people who may be in it."""

    boxes: list[Box]
    points: Cloud
    """One point for each voxel, in the base frame."""
    is_foreground: Bool[np.ndarray, " point"]
    """False for the points of walls and of other large things that do not move."""

    @classmethod
    def empty(cls) -> "SegmentedCloud":
        return cls([], np.empty((0, 3)), np.empty(0, bool))


class PeopleFinder:
    """Finds the people in the clouds of one recording.

    Someone who never moves becomes a part of the background, so still things of a person's size are reported too.
    """

    def __init__(self, clouds: Sequence[Cloud], pose: Float64[np.ndarray, "4 4"]) -> None:
        """`clouds` are samples from all over the recording, in the LiDAR's frame. `pose` is the LiDAR's."""
        self._pose = pose
        self._background = Background(clouds)
        floor_clouds = clouds[:: len(clouds) // FLOOR_CLOUDS + 1]
        self._floor = floor(transformed(pose, np.concatenate(floor_clouds)))

        still = np.concatenate([points[~moving] for points, moving in map(self._above_floor, clouds)])
        tops_m = np.zeros((CELLS, CELLS))
        np.maximum.at(tops_m, _cells(still), still[:, 2])
        free_standing = _person_sized(tops_m, above_m=0)
        # Someone beside a table or a bench is one large thing with it, and stands free only above it.
        above_furniture = _person_sized(tops_m, above_m=FURNITURE_HEIGHT_M)
        with_legs = ndimage.binary_dilation(above_furniture, iterations=2, mask=tops_m <= FURNITURE_HEIGHT_M)
        self._may_be_still_person = free_standing | with_legs

    def __call__(self, cloud: Cloud) -> SegmentedCloud:
        """Segment one cloud, which is in the LiDAR's frame."""
        points, moving = self._above_floor(cloud)
        is_foreground = moving | self._may_be_still_person[_cells(points)]
        return SegmentedCloud(self._boxes(points[is_foreground], moving[is_foreground]), points, is_foreground)

    def _above_floor(self, cloud: Cloud) -> tuple[Cloud, Bool[np.ndarray, " point"]]:
        """One point of each voxel between the floor and the ceiling, in the base frame, and whether it moves."""
        points = transformed(self._pose, cloud)
        heights_m = self._floor.heights(points) if self._floor else points[:, 2]
        is_on_plan = (np.abs(points[:, :2]) < REACH_M).all(axis=1)
        kept = np.flatnonzero((heights_m > MIN_HEIGHT_M) & (heights_m < MAX_HEIGHT_M) & is_on_plan)
        voxel_keys = (points[kept] // VOXEL_M) @ [1, 1e3, 1e6]
        _, first_in_voxel = np.unique(voxel_keys, return_index=True)
        kept = kept[first_in_voxel]
        return points[kept], self._background.in_front(cloud[kept])

    def _boxes(self, points: Cloud, moving: Bool[np.ndarray, " point"]) -> list[Box]:
        """One box for each trunk, around the points that are nearest to it."""
        trunks = _trunks(points)
        if len(trunks) == 0:
            return []
        distances_m = np.linalg.norm(points[:, None, :2] - trunks, axis=-1)
        nearest_trunk = distances_m.argmin(axis=1)
        boxes = []
        for index, surface in enumerate(trunks):
            on_body = (nearest_trunk == index) & (distances_m[:, index] < LIMB_REACH_M)
            on_trunk = on_body & (distances_m[:, index] < TRUNK_RADIUS_M)
            corners = np.array([points[on_body].min(axis=0), points[on_body].max(axis=0)])
            corners[0, 2] = 0  # every box stands on the floor
            line_of_sight = surface - self._pose[:2, 3]
            place = surface + TRUNK_DEPTH_M * line_of_sight / np.linalg.norm(line_of_sight)
            boxes.append(Box(place, corners, moving=bool(moving[on_trunk].mean() > 0.5)))
        return boxes


def _cells(points: Cloud) -> tuple[Int64[np.ndarray, " point"], Int64[np.ndarray, " point"]]:
    """Each point's index in the floor plan."""
    x, y = ((points[:, :2] + REACH_M) / CELL_M).astype(int).clip(0, CELLS - 1).T
    return x, y


def _person_sized(tops_m: Float64[np.ndarray, "x y"], above_m: float) -> Bool[np.ndarray, "x y"]:
    """The cells of things that are high enough for a person and no wider, when the room is cut at `above_m`."""
    components, count = ndimage.label(tops_m > above_m, np.ones((3, 3)))
    if count == 0:
        return np.zeros(tops_m.shape, bool)
    widths_m = CELL_M * np.array([max(components[window].shape) for window in ndimage.find_objects(components)])
    heights_m = ndimage.maximum(tops_m, components, np.arange(1, count + 1))
    fits = (widths_m <= MAX_STILL_WIDTH_M) & (heights_m >= MIN_TOP_M)
    return np.append(False, fits)[components]  # component 0 is the empty floor


class _Trunk(NamedTuple):
    place: Float64[np.ndarray, "2"]
    density: float

    def is_apart_from(self, stronger: "_Trunk") -> bool:
        """Whether this is another person, and not the same trunk again or one of its limbs."""
        is_strong = self.density > LIMB_SHARE * stronger.density
        min_distance_m = MIN_TRUNK_DISTANCE_M if is_strong else LIMB_REACH_M
        return bool(np.linalg.norm(self.place - stronger.place) > min_distance_m)


def _trunks(points: Cloud) -> Float64[np.ndarray, "trunk 2"]:
    """The peaks of the voxels' density on the floor plan. Connected clusters would merge two people who touch."""
    density = np.zeros((CELLS, CELLS), np.float32)
    np.add.at(density, _cells(points), 1)
    density = ndimage.gaussian_filter(density, 1.0, truncate=2)
    is_peak = (density == ndimage.maximum_filter(density, 3)) & (density > 0.5)
    strongest_first = np.argwhere(is_peak)[np.argsort(-density[is_peak])]

    trunks: list[_Trunk] = []
    for cell in strongest_first:
        centre = (cell + 0.5) * CELL_M - REACH_M
        near = points[np.linalg.norm(points[:, :2] - centre, axis=1) < TRUNK_RADIUS_M]
        if len(near) < MIN_TRUNK_VOXELS or near[:, 2].max() < MIN_TOP_M:
            continue
        trunk = _Trunk(near[:, :2].mean(axis=0), density[cell[0], cell[1]])
        if all(trunk.is_apart_from(stronger) for stronger in trunks):
            trunks.append(trunk)
    return np.reshape([trunk.place for trunk in trunks], (-1, 2))
