"""Measures how far the labels lie from the radar's own echoes. Two sensors are seldom quite registered.

Mirroring a sample with such an offset would put the body on the wrong side of its points. The offset is the median
distance, forward and sideways, from a person's moving points to their moving joints.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Float64

from rtpose_core.frames.sampling import evenly_spaced
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.store.stored_sequence import StoredSequence

MOST_SEQUENCES = 200
MOST_FRAMES_EACH = 200
LEAST_MEASUREMENTS = 100
REACH_M = 0.9
"""Points that are farther than this from the body's middle, in the top view or in height, are not its own."""
SKIN_M = 0.07
"""Echoes come from the side of a body that faces the radar, about this far in front of its joints."""
LEAST_OFFSET_M = 0.06
"""A smaller offset along an axis cannot be told from the shape and the movements of a body."""


def label_offset_m(sequences: Sequence[StoredSequence]) -> tuple[float, float]:
    """How far forward and to the left the labels lie, in the grid's frame. Only the sequences' own labels are used."""
    offsets_m: list[Float64[np.ndarray, "2"]] = []
    for index in evenly_spaced(len(sequences), MOST_SEQUENCES):
        if sequences[index].has_points:
            offsets_m.extend(_sequence_offsets_m(sequences[index]))
    if len(offsets_m) < LEAST_MEASUREMENTS:
        return 0.0, 0.0
    forward_m, left_m = np.median(offsets_m, axis=0).tolist()
    return _if_significant(forward_m), _if_significant(left_m)


def _if_significant(offset_m: float) -> float:
    return round(offset_m, 3) if abs(offset_m) >= LEAST_OFFSET_M else 0.0


def _sequence_offsets_m(sequence: StoredSequence) -> Iterator[Float64[np.ndarray, "2"]]:
    radar_to_grid = sequence.radar_to_grid
    people = [transformed(radar_to_grid, joints) for joints in sequence.label_table().joints_by_frame()]
    return measured_offsets_m(people, sequence.points())


def measured_offsets_m(
    people: Sequence[np.ndarray] | np.ndarray, points: Sequence[np.ndarray] | np.ndarray
) -> Iterator[Float64[np.ndarray, "2"]]:
    """One measurement for each person, in some of the frames that have people and follow one that has.

    For each frame, `people` has the joints, and `points` a table that begins with x, y, z and velocity.
    """
    usable_frames = [frame for frame in range(1, len(people)) if len(people[frame]) and len(people[frame - 1])]
    for index in evenly_spaced(len(usable_frames), MOST_FRAMES_EACH):
        frame = usable_frames[index]
        is_moving = points[frame][:, 3] != 0
        moving_points_m = points[frame][is_moving, :3].astype(float)
        for middle_m in _middles_of_motion_m(people[frame], people[frame - 1]):
            x, y, z = (moving_points_m - middle_m).T
            is_own = (np.hypot(x, y) < REACH_M) & (np.abs(z) < REACH_M)
            if is_own.any():
                range_m = max(math.hypot(middle_m[0], middle_m[1]), SKIN_M)
                skin_m = middle_m[:2] * (1 - SKIN_M / range_m)
                yield skin_m - np.median(moving_points_m[is_own, :2], axis=0)


def _middles_of_motion_m(
    people: Float[np.ndarray, "person 15 3"], people_before: Float[np.ndarray, "before 15 3"]
) -> Float64[np.ndarray, "person 3"]:
    """The mean of each person's joints, each weighted by how far it has moved since the frame before.

    A radar sees what moves. With these weights, one waving arm is not taken for an offset.
    """
    pelvis_distances_m = np.linalg.norm(people[:, None, Joint.PELVIS] - people_before[:, Joint.PELVIS], axis=-1)
    same_people = people_before[pelvis_distances_m.argmin(axis=1)]
    weights = np.linalg.norm(people - same_people, axis=-1, keepdims=True) + 1e-4
    return (weights * people).sum(axis=1) / weights.sum(axis=1)
