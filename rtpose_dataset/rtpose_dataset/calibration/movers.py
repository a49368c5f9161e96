"""Where each sensor sees people move. Places are on the floor plan of the base frame, as complex numbers x + iy."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from jaxtyping import Bool, Complex128, Float, Float64, Int64, UInt8

from rtpose_core.compute.parallel import map_ahead
from rtpose_core.frames.grid import REALTIME
from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.progress import with_progress
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.radar import PointInfo
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.calibration.pose_fit import Pose
from rtpose_dataset.lidar.background import BACKGROUND_SAMPLES, Background
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source
from rtpose_processing.processor import SNR_RANGE_DB, Processor

MAX_MOVERS = 4
MIN_SHARE = 0.15
"""A mover needs this share of the strongest one's weight. Less is taken for an echo off a wall."""

# Clusters of radar or LiDAR points.
BODY_RADIUS_M = 0.5
CELL_M = 0.3
REACH_M = 15.0
MEAN_SHIFT_STEPS = 4
MIN_POINTS = 5
MIN_FIRMWARE_POINTS = 2
"""This replaces `MIN_POINTS` for a radar that finds its points itself. It reports far fewer than our detector does."""
MAX_RADAR_FRAMES = 6000
VOXEL_M = 0.08
EDGE_M = 0.4
"""Someone who is nearer than this to the edge of the LiDAR's view is only half seen, and is left out."""

# Changes in camera images.
MIN_IMAGE_PERIOD_NS = 90_000_000
SMALL_WIDTH_PX = 360
MIN_CHANGE_LEVELS = 25
MIN_AREA_SHARE = 0.001
BEARING_RADIUS_M = 4.0
"""A camera gives only bearings. They are turned into lengths along an arc of this radius."""


@dataclass(frozen=True)
class Sightings:
    """The places of the moving people in each frame of one sensor."""

    stamps_ns: Int64[np.ndarray, " frame"]
    places: Complex128[np.ndarray, "frame mover"]
    """A frame with fewer movers is filled up with NaN."""

    @cached_property
    def time_s(self) -> Float64[np.ndarray, " frame"]:
        """The time since the first frame."""
        return (self.stamps_ns - self.stamps_ns[0]) / 1e9

    @cached_property
    def period_s(self) -> float:
        return float(np.median(np.diff(self.time_s)))

    @property
    def has_mover(self) -> Bool[np.ndarray, " frame"]:
        return np.isfinite(self.places).any(axis=1)

    def as_bearings(self, camera_pose: Pose) -> "Sightings":
        """The same movers in the form that `camera_movers` gives for a camera with this pose."""
        return Sightings(self.stamps_ns, _arcs_m(self.places - _place_of(camera_pose)))


def radar_movers(source: Source, pose: Pose) -> Sightings:
    """Clusters of the points that have a Doppler velocity."""
    processor = Processor(source.info, REALTIME)
    min_points = MIN_FIRMWARE_POINTS if isinstance(source.info, PointInfo) else MIN_POINTS

    def movers_in(number: int) -> list[complex]:
        points = processor(source.read(number)).points
        moving = points.velocity_mps != 0
        # The weight is the root of the amplitude. Then one glint does not outweigh a body, and a ghost counts little.
        weights = 10 ** (points.snr_db[moving].clip(*SNR_RANGE_DB) / 40)
        return _cluster_centres(transformed(pose, points.xyz_m[moving]), weights, min_points)

    complete = source.complete_numbers
    numbers = [complete[index] for index in evenly_spaced(len(complete), MAX_RADAR_FRAMES)]
    return _sightings(source.stamps_ns, numbers, movers_in, "Radar")


def lidar_background(streams: Sequence[Stream]) -> Background:
    """The background of recordings between which the LiDAR has not moved."""
    samples_each = math.ceil(BACKGROUND_SAMPLES / len(streams))
    return Background(
        stream.points(index)[:, :3] for stream in streams for index in evenly_spaced(len(stream), samples_each)
    )


def lidar_movers(stream: Stream, pose: Pose) -> Sightings:
    """Clusters of the points in front of the background."""
    background = lidar_background([stream])
    directions = stream.points(len(stream) // 2)[:, :3] @ pose[:2, :3].T
    bearings_rad = np.arctan2(directions[:, 1], directions[:, 0])
    edges_rad = np.array([bearings_rad.min(initial=0), bearings_rad.max(initial=0)])

    def is_wholly_in_view(place: complex) -> bool:
        from_lidar = place - _place_of(pose)
        to_edge_rad = np.abs(np.angle(from_lidar) - edges_rad).min()
        return bool(to_edge_rad * abs(from_lidar) > EDGE_M)

    def movers_in(index: int) -> list[complex]:
        cloud = stream.points(index)[:, :3]
        points = transformed(pose, cloud[background.in_front(cloud)])
        # Each voxel counts once, since shots fall unevenly.
        voxel_keys = (points // VOXEL_M) @ [1, 1e4, 1e8]
        _, voxel, shots = np.unique(voxel_keys, return_inverse=True, return_counts=True)
        centres = _cluster_centres(points, 1 / shots[voxel], MIN_POINTS)
        return [place for place in centres if is_wholly_in_view(place)]

    return _sightings(stream.stamps_ns, list(range(len(stream))), movers_in, "LiDAR")


def camera_movers(stream: Stream, pose: Pose, lens: Lens) -> Sightings:
    """The regions that differ from the median image. Each place is a bearing, as a length along an arc."""
    scale = max(lens.width_px / SMALL_WIDTH_PX, 1)
    small_size = (round(lens.width_px / scale), round(lens.height_px / scale))

    def small_image(index: int) -> np.ndarray:
        return cv2.resize(stream.pixels(index), small_size, interpolation=cv2.INTER_AREA)

    samples = [small_image(index) for index in evenly_spaced(len(stream), BACKGROUND_SAMPLES // 2)]
    background = np.median(samples, axis=0).astype(np.uint8)

    def movers_in(index: int) -> list[complex]:
        centres_px = (_changed_regions(small_image(index), background) + 0.5) * scale - 0.5
        rays = lens.rays(centres_px) @ pose[:3, :3].T
        return _arcs_m(rays[:, 0] + 1j * rays[:, 1]).tolist()

    indices = [0]
    for index, stamp_ns in enumerate(stream.stamps_ns):
        if stamp_ns >= stream.stamps_ns[indices[-1]] + MIN_IMAGE_PERIOD_NS:
            indices.append(index)
    return _sightings(stream.stamps_ns, indices, movers_in, f"Camera {stream.sensor}")


def _place_of(pose: Pose) -> complex:
    return complex(pose[0, 3], pose[1, 3])


def _arcs_m(directions: Complex128[np.ndarray, "*shape"]) -> Complex128[np.ndarray, "*shape"]:
    return (BEARING_RADIUS_M * np.angle(directions)).astype(complex)


def _changed_regions(
    image: UInt8[np.ndarray, "row column bgr"], background: UInt8[np.ndarray, "row column bgr"]
) -> Float64[np.ndarray, "region 2"]:
    """The centres, in pixels, of the largest regions in which the image differs from the background."""
    difference = np.maximum.reduce(cv2.split(cv2.absdiff(image, background)))
    changed = (difference > MIN_CHANGE_LEVELS).view(np.uint8)
    # A tall kernel joins the parts of one body.
    mask = cv2.morphologyEx(changed, cv2.MORPH_CLOSE, np.ones((15, 3), np.uint8))
    _, _, stats, centres = cv2.connectedComponentsWithStats(mask)
    areas = stats[1:, cv2.CC_STAT_AREA]  # the first component is the unchanged part
    min_area = max(MIN_AREA_SHARE * mask.size, MIN_SHARE * areas.max(initial=0))
    largest = np.argsort(-areas)[:MAX_MOVERS]
    return centres[1:][largest[areas[largest] > min_area]]


def _sightings(
    stamps_ns: Int64[np.ndarray, " frame"], indices: list[int], movers_in: Callable[[int], list[complex]], name: str
) -> Sightings:
    places = np.full((len(indices), MAX_MOVERS), np.nan, complex)
    for row, movers in enumerate(map_ahead(movers_in, with_progress(indices, name))):
        places[row, : len(movers)] = movers
    return Sightings(stamps_ns[indices], places)


def _cluster_centres(
    points: Float[np.ndarray, "point 3"], weights: Float[np.ndarray, " point"], min_points: int
) -> list[complex]:
    """Find clusters one at a time by mean shift, each starting from the heaviest cell that is left."""
    places = points[:, 0] + 1j * points[:, 1]
    weights = np.where(np.abs(places) < REACH_M, weights, 0)
    _, cells = np.unique(np.round(places / CELL_M), return_inverse=True)
    centres = []
    min_weight = 0.0
    for _ in range(MAX_MOVERS):
        if not weights.any():
            break
        heaviest_cell = np.bincount(cells, weights).argmax()
        centre = places[cells == heaviest_cell].mean()
        for _ in range(MEAN_SHIFT_STEPS):
            near_weights = np.where(np.abs(places - centre) < BODY_RADIUS_M, weights, 0)
            if near_weights.any():
                centre = near_weights @ places / near_weights.sum()
        if np.count_nonzero(near_weights) >= min_points and near_weights.sum() > min_weight:
            centres.append(complex(centre))
            min_weight = max(min_weight, MIN_SHARE * near_weights.sum())
        weights = np.where(np.abs(places - centre) > 1.5 * BODY_RADIUS_M, weights, 0)
    return centres
