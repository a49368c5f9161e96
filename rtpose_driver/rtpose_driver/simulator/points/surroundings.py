"""A random room as a radar of points feels it: clutter, walls that mirror, and reflectors that pass echoes on."""

import math

import numpy as np
from jaxtyping import Float64

from rtpose_core.rig.transforms import transformed
from rtpose_driver.simulator.points.drive import Drive
from rtpose_driver.simulator.points.echoes import Surroundings
from rtpose_driver.simulator.points.sensor import Sensor
from rtpose_driver.simulator.points.skin import SCATTERER_COLUMNS
from rtpose_driver.simulator.room import NOWHERE

BARE_SHARE = 0.15
"""This share of the scenes have no ghosts at all."""
MAX_CLUTTER = 350


def surroundings(
    rng: np.random.Generator,
    sensor: Sensor,
    visited_m: Float64[np.ndarray, "place 3"],
    to_radar: np.ndarray,
    drive: Drive,
) -> Surroundings:
    """`visited_m` are places of people on the floor. The walls enclose them, and furniture stands near them.

    The result is for a radar at the middle of its drive, and the walls enclose that too.
    """
    is_bare = rng.random() < BARE_SHARE
    walls = _walls(rng, np.vstack([visited_m, drive.track_m]))
    mirrors = np.zeros((0 if is_bare else len(walls), 8))
    strongest = rng.uniform(0.1, 1.0)
    for mirror, (*normal, distance_m) in zip(mirrors, walls, strict=False):
        mirror[:3] = to_radar[:3, :3] @ normal
        mirror[3] = distance_m + mirror[:3] @ to_radar[:3, 3]
        mirror[4] = strongest * rng.random() * (1 if normal[2] == 0 else rng.choice([0, 0.6]))
        mirror[5:] = (*rng.normal(0, 0.25, 2), rng.random()) if rng.random() < 0.6 else (0, 0, 0)

    reflectors_m = _reflectors(rng, visited_m, 0 if is_bare else int(rng.integers(4)))
    strengths = np.exp(rng.uniform(math.log(0.1), math.log(1.5), len(reflectors_m)))
    ahead = _clutter(rng, sensor, visited_m, reflectors_m)
    further = [_moved(_clutter(rng, sensor, NOWHERE, NOWHERE), pose) for pose in drive.further_views()]
    clutter = np.vstack([ahead, *further])
    reflectors = np.column_stack([reflectors_m, strengths])
    return Surroundings(
        clutter=_moved(clutter[drive.misses(clutter[:, :3])], to_radar),
        mirrors=mirrors,
        reflectors=_moved(reflectors[drive.misses(reflectors_m)], to_radar),
        second_bounce=0.0 if is_bare or rng.random() < 0.6 else rng.uniform(0.05, 0.6),
        shadow=rng.uniform(0.05, 0.8),
    )


def seen_after(around: Surroundings, move: np.ndarray, velocity_mps: Float64[np.ndarray, "3"]) -> Surroundings:
    """The same room for a radar that has moved on at this velocity. `move` takes points into its new frame."""
    mirrors = around.mirrors.copy()
    mirrors[:, :3] = mirrors[:, :3] @ move[:3, :3].T
    mirrors[:, 3] += mirrors[:, :3] @ move[:3, 3]
    return around._replace(
        clutter=_moved(around.clutter, move),
        mirrors=mirrors,
        reflectors=_moved(around.reflectors, move),
        radar_velocity_mps=tuple(velocity_mps.tolist()),
    )


def _moved(table: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """A table whose first three columns are a place."""
    return np.column_stack([transformed(matrix, table[:, :3]), table[:, 3:]])


def _walls(rng: np.random.Generator, visited_m: np.ndarray) -> list[tuple[float, float, float, float]]:
    """Planes as a normal and a distance from the origin: the floor, and some of the ceiling and three walls."""
    planes = [(0.0, 0.0, 1.0, 0.0)]
    if rng.random() < 0.6:
        planes.append((0.0, 0.0, 1.0, rng.uniform(2.6, 3.6)))
    yaw = 0.0 if rng.random() < 0.4 else rng.uniform(-0.8, 0.8)
    for quarter in (-1, 0, 1):
        if rng.random() < 0.7:
            x = math.cos(yaw + quarter * math.pi / 2)
            y = math.sin(yaw + quarter * math.pi / 2)
            reach_m = (visited_m @ [x, y, 0]).max(initial=0.2)
            planes.append((x, y, 0.0, reach_m + 0.35 + rng.exponential(1.2)))
    return planes


def anywhere(rng: np.random.Generator, count: int, farthest_m: float) -> Float64[np.ndarray, "place 3"]:
    """Random places in the room in front of the radar."""
    range_m = rng.uniform(0.6, farthest_m, count)
    bearing = rng.uniform(-1.2, 1.2, count)
    return np.column_stack([range_m * np.cos(bearing), range_m * np.sin(bearing), rng.uniform(0, 2.5, count)])


def _reflectors(rng: np.random.Generator, visited_m: np.ndarray, count: int) -> Float64[np.ndarray, "place 3"]:
    """Half of them stand behind someone, where their shadow falls."""
    places_m = anywhere(rng, count, 9)
    for place_m in places_m:
        if len(visited_m) and rng.random() < 0.5:
            person_m = visited_m[rng.integers(len(visited_m))]
            farther = 1 + rng.uniform(0.7, 3.5) / np.hypot(*person_m[:2])
            place_m[:] = (*(person_m[:2] * farther + rng.normal(0, 0.3, 2)), rng.uniform(0.6, 1.8))
    return places_m


def _clutter(
    rng: np.random.Generator, sensor: Sensor, visited_m: np.ndarray, reflectors_m: np.ndarray
) -> Float64[np.ndarray, "scatterer 8"]:
    """Lone reflectors, pieces of furniture, and a chair or a bed under someone."""
    most = min(MAX_CLUTTER, sensor.max_points // 3)
    count = int(math.exp(rng.uniform(math.log(most / 12), math.log(most))))
    pieces_m = anywhere(rng, 1 + count // 15, rng.uniform(4, 11)) * [1, 1, 0.5]
    if len(visited_m) and rng.random() < 0.3:
        pieces_m[0] = (*visited_m[rng.integers(len(visited_m)), :2], 0.4)
    piece = rng.integers(len(pieces_m), size=count // 2)
    sizes_m = rng.uniform(0.05, 0.45, pieces_m.shape)
    furniture_m = pieces_m[piece] + sizes_m[piece] * rng.normal(size=(len(piece), 3))
    places_m = np.vstack([reflectors_m, furniture_m, anywhere(rng, count - len(piece), rng.uniform(4, 12))])

    clutter = np.zeros((len(places_m), SCATTERER_COLUMNS))
    clutter[:, :3] = places_m
    clutter[:, 3] = (rng.random(len(clutter)) < sensor.flicker_share) * rng.random(len(clutter))
    typical = rng.uniform(-4, -1.5) if count > 40 else rng.uniform(-2.5, 0)
    clutter[:, 6] = np.minimum(np.exp(rng.normal(typical, 1, len(clutter))), 3)
    clutter[:, 7] = rng.random(len(clutter))
    return clutter
