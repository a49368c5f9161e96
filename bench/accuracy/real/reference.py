"""Where the one walker of an unlabelled recording is, by plain geometry, to compare with what a model finds."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.spatial.distance import cdist

import rtpose
from rtpose_core.people.skeleton import Person
from rtpose_core.rig.transforms import transformed
from rtpose_driver.sources.source import Source

VELOCITY = 3
FRAME = 5
"""Columns of `levelled_points`."""
LEAST_SPEED_MPS = 0.1
BODY_RADIUS_M = 0.45
WINDOW_S = 0.2
"""The points of this long before and after a frame count for it."""
SMOOTHING_S = 0.25
OUTLIER_S = 0.5
"""A jump to a ghost is taken out if it is over within this time."""


class Track(NamedTuple):
    """A walker on the floor plan, in every frame of a recording."""

    places_m: Float64[np.ndarray, "frame 2"]
    velocities_mps: Float64[np.ndarray, "frame 2"]


def frame_times_s(source: Source) -> Float64[np.ndarray, " frame"]:
    return (source.stamps_ns - source.stamps_ns[0]) / 1e9


def levelled_points(source: Source) -> Float64[np.ndarray, "point 6"]:
    """Every point of a recording as x, y and z over the floor, its velocity, its strength and its frame's number."""
    to_floor = source.info.radar.mount.to_floor
    rows = []
    for number, cloud in zip(source.complete_numbers, rtpose.points(source), strict=True):
        numbers = np.full(len(cloud.xyz_m), number)
        rows.append(np.column_stack([transformed(to_floor, cloud.xyz_m), cloud.velocity_mps, cloud.snr_db, numbers]))
    return np.concatenate(rows)


def walker_track(source: Source) -> Track:
    """The densest cluster of moving points at each moment, smoothed. Ghosts have fewer points than the walker."""
    points = levelled_points(source)
    moving = points[np.abs(points[:, VELOCITY]) >= LEAST_SPEED_MPS]
    times_s = frame_times_s(source)
    point_times_s = times_s[moving[:, FRAME].astype(int)]
    seen_s = []
    seen_m = []
    for time_s in times_s:
        nearby_m = moving[np.abs(point_times_s - time_s) <= WINDOW_S, :2]
        if len(nearby_m) > 0:
            neighbours = cdist(nearby_m, nearby_m) <= BODY_RADIUS_M
            seen_s.append(time_s)
            seen_m.append(nearby_m[neighbours[neighbours.sum(axis=1).argmax()]].mean(axis=0))
    places_m = np.column_stack([np.interp(times_s, seen_s, axis) for axis in np.transpose(seen_m)])
    period_s = source.info.radar.frame_period_s
    places_m = median_filter(places_m, size=(2 * round(OUTLIER_S / period_s) + 1, 1), mode="nearest")
    places_m = gaussian_filter1d(places_m, SMOOTHING_S / period_s, axis=0, mode="nearest")
    return Track(places_m, np.gradient(places_m, times_s, axis=0))


def levelled_people(source: Source, model: str) -> dict[int, list[Person]]:
    """Whom the model finds, by frame number, in the axes of a `Track`."""
    to_floor = source.info.radar.mount.to_floor
    estimates = rtpose.poses(source, model)
    return {estimate.number: [person.moved(to_floor) for person in estimate.people] for estimate in estimates}
