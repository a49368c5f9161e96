"""A corner reflector's places, as the radar and the LiDAR see them.

It is what both see now that was not there for most of the time. Its stand is below it, and its apex, which is
where the radar sees it, is its farthest part.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float64

from rtpose_core.compute.parallel import ahead
from rtpose_core.errors import InputError
from rtpose_core.frames.grid import REALTIME
from rtpose_core.frames.sampling import spread
from rtpose_core.progress import tracked
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.calibration.movers import lidar_background
from rtpose_dataset.calibration.pose_fit import Pose
from rtpose_dataset.calibration.radar_lidar import Pairs
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source
from rtpose_processing.processor import Processor

ADVICE = (
    "Stand the reflector at six or more places, near and far, left and right, high and low, "
    "for two seconds each with nobody within a metre of it. A radar that gives points needs its clutter removal off"
)
MOST_FRAMES, STRONGEST = 600, 12
SAME_M, FIXTURE_SHARE = 0.1, 0.6
LEAST_FRAMES, LEAST_PLACES = 5, 4
SEARCH_M, SIZE_M, STAND_M = 0.6, 0.2, 0.025
LEAST_POINTS, APEX_PERCENTILE = 8, 90


def reflector_pairs(recordings: Sequence[tuple[Source, Stream]], radar: Pose, lidar: Pose) -> Pairs:
    echoes = [_still_echoes(source) for source, _ in recordings]
    everything = np.concatenate([places for _, places in echoes])
    background, pairs = lidar_background([stream for _, stream in recordings]), []
    for (source, stream), (numbers, places) in zip(recordings, echoes, strict=True):
        newest = np.array([_strongest_new(frame, everything) for frame in places])
        for stay in _stays(newest):
            place = np.median(newest[stay], axis=0)
            clouds = (stream.points(i)[:, :3] for i in np.unique(stream.nearest(source.stamps_ns[numbers[stay]])))
            front = np.concatenate([transformed(lidar, cloud[background.in_front(cloud)]) for cloud in clouds])
            # The radar's height may be far off, so the search is in a column.
            near = front[np.hypot(*(front - transformed(radar, place))[:, :2].T) < SEARCH_M]
            if (apex := _apex(near, lidar[:3, 3])) is not None:
                pairs.append((place, transformed(np.linalg.inv(lidar), apex)))
    if len(pairs) < LEAST_PLACES:
        raise InputError(f"the radar and the LiDAR both see the reflector at only {len(pairs)} places. {ADVICE}")
    by_radar, by_lidar = np.array(pairs).transpose(1, 0, 2)
    return Pairs(by_radar, by_lidar, np.zeros(len(pairs), np.int64))


def _still_echoes(source: Source) -> tuple[np.ndarray, Float64[np.ndarray, "frame echo 3"]]:
    """By cross section, strongest first; NaN where there are fewer."""
    numbers = np.array(source.complete_numbers)[spread(len(source.complete_numbers), MOST_FRAMES)]
    places = np.full((len(numbers), STRONGEST, 3), np.nan)
    process = Processor(source.info, REALTIME)
    found = ahead(lambda number: process(source.read(number)).points, tracked(numbers.tolist(), "Radar"))
    for row, points in zip(places, found, strict=True):
        still = (points.velocity_mps == 0) & points.xyz_m.any(axis=1)
        left = points.xyz_m[still]
        left = left[np.argsort(-points.snr_db[still] - 40 * np.log10(np.linalg.norm(left, axis=1)))]
        for place in row:
            if len(left):
                place[:], left = left[0], left[_apart_m(left, left[0]) > 2 * SAME_M]
    return numbers, places


def _apart_m(places: np.ndarray, place: np.ndarray) -> np.ndarray:
    """In range and along the array. Heights are too unsteady to tell two echoes apart."""
    return np.hypot(np.linalg.norm(places, axis=-1) - np.linalg.norm(place), places[..., 1] - place[1])


def _strongest_new(frame: np.ndarray, everything: np.ndarray) -> np.ndarray:
    new = (place for place in frame if (_apart_m(everything, place) < 2 * SAME_M).any(axis=1).mean() < FIXTURE_SHARE)
    return next(new, np.full(3, np.nan))


def _stays(places: Float64[np.ndarray, "frame 3"]) -> Iterator[slice]:
    first = 0
    for index in range(1, len(places) + 1):
        if index == len(places) or not _apart_m(places[index], places[first]) < SAME_M / 2:
            if index - first >= min(LEAST_FRAMES, len(places)) and np.isfinite(places[first]).all():
                yield slice(first, index)
            first = index


def _apex(points: Float64[np.ndarray, "point 3"], viewer: np.ndarray) -> Float64[np.ndarray, "3"] | None:
    """None if too little is there, or something too large to be a reflector, such as whoever carries it."""
    if len(points) < LEAST_POINTS:
        return None
    top = points[points[:, 2] > np.percentile(points[:, 2], 99) - SIZE_M]
    sight = np.median(top, axis=0) - viewer
    across = (top - viewer) @ np.cross([0, 0, 1], sight) / np.hypot(*sight[:2])
    # It ends where the thin stand begins.
    wide = top[np.abs(across) > STAND_M]
    body = top[top[:, 2] >= (wide if len(wide) >= LEAST_POINTS else top)[:, 2].min()]
    if len(body) < LEAST_POINTS or np.ptp(np.percentile(across, [5, 95])) > 1.5 * SIZE_M:
        return None
    sight = body.mean(axis=0) - viewer
    return viewer + sight / np.linalg.norm(sight) * np.percentile(
        np.linalg.norm(body - viewer, axis=1), APEX_PERCENTILE
    )
