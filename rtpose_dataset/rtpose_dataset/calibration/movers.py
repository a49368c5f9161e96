"""Where each sensor sees people move, on the floor plan of the base frame. Places are x + iy."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Complex128, Float, Float64, Int64

from rtpose_core.compute.parallel import ahead
from rtpose_core.frames.grid import REALTIME
from rtpose_core.frames.sampling import spread
from rtpose_core.progress import tracked
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.radar import PointInfo
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.lidar.background import BACKGROUND_SAMPLES, Background
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source
from rtpose_processing.processor import SNR_RANGE_DB, Processor

MOST_MOVERS = 4
BODY_RADIUS_M, CELL_M, REACH_M = 0.5, 0.3, 15.0
LEAST_SHARE = 0.15
"""Of the strongest mover's weight. Less is taken for an echo off a wall."""
LEAST_POINTS, VOXEL_M, EDGE_M = 5, 0.08, 0.4
LEAST_OWN_POINTS = 2
"""For a mover, of a radar that finds its points itself. Its firmware reports far fewer than our detector does."""
MOST_RADAR_FRAMES, CAMERA_PERIOD_NS = 6000, 90_000_000
SMALL_WIDTH_PX, CHANGE_LEVELS, LEAST_AREA = 360, 25, 0.001
BEARING_M = 4.0
"""A camera gives only bearings, which count as arcs at this distance."""


class Sightings(NamedTuple):
    stamps_ns: Int64[np.ndarray, " frame"]
    places: Complex128[np.ndarray, "frame mover"]
    """NaN where there are fewer movers."""

    def as_bearings(self, viewer: complex) -> "Sightings":
        return self._replace(places=BEARING_M * np.angle(self.places - viewer) + 0j)


def radar_movers(source: Source, pose: Float64[np.ndarray, "4 4"]) -> Sightings:
    process = Processor(source.info, REALTIME)
    complete = source.complete_numbers
    least_points = LEAST_OWN_POINTS if isinstance(source.info, PointInfo) else LEAST_POINTS

    def seen(number: int) -> list[complex]:
        points = process(source.read(number)).points
        moving = points.velocity_mps != 0
        # The root of the amplitude: one glint must not outweigh a body, nor a faint ghost count as much.
        weights = 10 ** (points.snr_db[moving].clip(*SNR_RANGE_DB) / 40)
        return _centres(transformed(pose, points.xyz_m[moving]), weights, least_points)

    return _sightings(source.stamps_ns, [complete[i] for i in spread(len(complete), MOST_RADAR_FRAMES)], seen, "Radar")


def lidar_background(streams: Sequence[Stream]) -> Background:
    each = -(-BACKGROUND_SAMPLES // len(streams))
    return Background(stream.points(i)[:, :3] for stream in streams for i in spread(len(stream), each))


def lidar_movers(stream: Stream, pose: Float64[np.ndarray, "4 4"]) -> Sightings:
    background = lidar_background([stream])
    bearings = np.angle(stream.points(len(stream) // 2)[:, :3] @ pose[:2, :3].T @ [1, 1j])
    edges = np.array([bearings.min(initial=0), bearings.max(initial=0)])

    def is_inside(sight: complex) -> bool:
        """Of someone at the edge of the view, only one side is seen."""
        return bool(np.abs(np.angle(sight) - edges).min() * abs(sight) > EDGE_M)

    def seen(index: int) -> list[complex]:
        cloud = stream.points(index)[:, :3]
        points = transformed(pose, cloud[background.in_front(cloud)])
        # Each voxel counts once, since shots fall unevenly.
        _, voxel, shots = np.unique(points // VOXEL_M @ [1, 1e4, 1e8], return_inverse=True, return_counts=True)
        return [place for place in _centres(points, 1 / shots[voxel]) if is_inside(place - complex(*pose[:2, 3]))]

    return _sightings(stream.stamps_ns, range(len(stream)), seen, "LiDAR")


def camera_movers(stream: Stream, pose: Float64[np.ndarray, "4 4"], lens: Lens) -> Sightings:
    """As bearings from the camera."""
    scale = max(lens.width_px / SMALL_WIDTH_PX, 1)
    size = round(lens.width_px / scale), round(lens.height_px / scale)

    def small(index: int) -> np.ndarray:
        return cv2.resize(stream.pixels(index), size, interpolation=cv2.INTER_AREA)

    empty = np.median([small(i) for i in spread(len(stream), BACKGROUND_SAMPLES // 2)], axis=0).astype(np.uint8)

    def seen(index: int) -> list[complex]:
        changed = np.maximum.reduce(cv2.split(cv2.absdiff(small(index), empty))) > CHANGE_LEVELS
        whole = cv2.morphologyEx(changed.view(np.uint8), cv2.MORPH_CLOSE, np.ones((15, 3), np.uint8))
        _, _, stats, centres = cv2.connectedComponentsWithStats(whole)
        areas = stats[1:, cv2.CC_STAT_AREA]
        largest = [
            i
            for i in np.argsort(-areas)[:MOST_MOVERS]
            if areas[i] > max(LEAST_AREA * whole.size, LEAST_SHARE * areas.max())
        ]
        rays = lens.rays((centres[1:][largest] + 0.5) * scale - 0.5) @ pose[:3, :3].T
        return (BEARING_M * np.arctan2(rays[:, 1], rays[:, 0]) + 0j).tolist()

    chosen = [0]
    for index, stamp_ns in enumerate(stream.stamps_ns):
        if stamp_ns >= stream.stamps_ns[chosen[-1]] + CAMERA_PERIOD_NS:
            chosen.append(index)
    return _sightings(stream.stamps_ns, chosen, seen, f"Camera {stream.sensor}")


def _sightings(
    stamps_ns: np.ndarray, indices: Iterable[int], seen: Callable[[int], list[complex]], name: str
) -> Sightings:
    indices = list(indices)
    places = np.full((len(indices), MOST_MOVERS), np.nan, complex)
    for row, found in zip(places, ahead(seen, tracked(indices, name)), strict=True):
        row[: len(found)] = found
    return Sightings(stamps_ns[indices], places)


def _centres(
    points: Float[np.ndarray, "point 3"], weights: Float[np.ndarray, " point"], least_points: int = LEAST_POINTS
) -> list[complex]:
    """Mean shift, from the heaviest cell that is left."""
    places = points[:, 0] + 1j * points[:, 1]
    weights, centres, least = weights * (np.abs(places) < REACH_M), list[complex](), 0.0
    _, cell = np.unique(np.round(places / CELL_M), return_inverse=True)
    for _ in range(MOST_MOVERS):
        if not weights.any():
            break
        centre = places[cell == np.bincount(cell, weights).argmax()].mean()
        for _ in range(4):
            near = weights * (np.abs(places - centre) < BODY_RADIUS_M)
            centre = near @ places / near.sum() if near.any() else centre
        if np.count_nonzero(near) >= least_points and near.sum() > least:
            centres.append(complex(centre))
            least = max(least, LEAST_SHARE * near.sum())
        weights = weights * (np.abs(places - centre) > 1.5 * BODY_RADIUS_M)
    return centres
