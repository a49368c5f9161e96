"""People from frame to frame, cut into runs that can be lifted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float64

from rtpose_core.messages.topics import SIDES
from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.people.tracker import Tracker
from rtpose_dataset.annotation.tracking.association import Instance
from rtpose_dataset.annotation.lifting.evidence import MOST_POINTS, Observed

LONGEST_GAP, LONGEST_RUN = 3, 400
ANCHORED_SHARE, DEPTH_SHARE, ARC_M = 0.3, 0.5, 4.0
PELVIS_HEIGHT_M = 0.92
USUAL_RAY_ERROR_RAD, LEAST_RAY_ERROR_RAD = 0.004, 0.0015


class Step(NamedTuple):
    """An instance with all that was measured of it."""

    instance: Instance
    points: Float[np.ndarray, "point 3"]
    late_s: Float64[np.ndarray, "left_right_lidar=3"]
    """How long after the radar's frame each sensor looked."""


Track = dict[int, Step]
"""By radar frame."""


def tracks(frames: Sequence[Sequence[Step]], stamps_ns: Sequence[int]) -> list[Track]:
    tracker, found = Tracker(birth_score=0), defaultdict[int, Track](dict)
    for number, (steps, stamp_ns) in enumerate(zip(frames, stamps_ns, strict=True)):
        places = [Person(0, 0, np.tile(_as_seen(step.instance.place), (len(Joint), 1))) for step in steps]
        for step, person in zip(steps, tracker.tracked(places, stamp_ns), strict=True):
            found[person.id][number] = step
    return list(found.values())


def _as_seen(place: Float64[np.ndarray, "2"]) -> Float64[np.ndarray, "3"]:
    """Distance shrunk against bearing, since cameras alone may misjudge it by a metre."""
    range_m = np.linalg.norm(place)
    return np.array([DEPTH_SHARE * range_m, min(range_m, ARC_M) * np.arctan2(place[1], place[0]), 0])


def runs(track: Track) -> Iterator[range]:
    """Where cameras see the person, with short gaps bridged. A distance that is only ever guessed gives no label."""
    seen = np.array([number for number, step in track.items() if step.instance.figures], int)
    for part in np.split(seen, np.flatnonzero(np.diff(seen) > LONGEST_GAP + 1) + 1):
        if len(part) and np.mean([track[number].instance.anchored for number in part]) >= ANCHORED_SHARE:
            count = part[-1] + 1 - part[0]
            for piece in np.array_split(part[0] + np.arange(count), -(-count // LONGEST_RUN)):
                yield range(piece[0], piece[-1] + 1)


def ray_error_rad(found: Sequence[Track]) -> float:
    """The detector's noise, from how far the two cameras' rays miss each other."""
    misses = [
        step.instance.miss_rad for track in found for step in track.values() if step.instance.miss_rad is not None
    ]
    return max(float(np.median(misses)) / 0.95, LEAST_RAY_ERROR_RAD) if misses else USUAL_RAY_ERROR_RAD


def observed(track: Track, run: range, period_s: float, error_rad: float, lidar: Float64[np.ndarray, "3"]) -> Observed:
    """A sensor that looked late saw the person farther on, so what it measured is moved back along their path."""
    anchors = [number for number, step in track.items() if step.instance.anchored]
    known = np.array([track[number].instance.place for number in anchors])

    def path(numbers: np.ndarray) -> np.ndarray:
        return np.column_stack(
            [*(np.interp(numbers, anchors, axis) for axis in known.T), np.full(len(run), PELVIS_HEIGHT_M)]
        )

    numbers, shape = np.array(run), (len(run), len(SIDES))
    velocities = (path(numbers + 2) - path(numbers - 2)) / (4 * period_s)
    origins, rays, sharpness = np.zeros((*shape, 3)), np.zeros((*shape, len(Joint), 3)), np.zeros((*shape, len(Joint)))
    points, counts = np.zeros((len(run), MOST_POINTS, 3)), np.zeros(len(run), np.int64)
    for row, number in enumerate(run):
        if step := track.get(number):
            for side, origin, directions, confidence in step.instance.figures:
                origins[row, side] = origin - velocities[row] * step.late_s[side]
                rays[row, side], sharpness[row, side] = directions, np.sqrt(confidence) / error_rad
            counts[row] = len(step.points)
            points[row, : counts[row]] = step.points - velocities[row] * step.late_s[-1]
    return Observed(origins, rays, sharpness, points, counts, lidar, path(numbers))
