"""How far the labels lie from the radar's own echoes, because the two were never quite registered."""

from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float, Float64

from rtpose_core.frames.sampling import spread
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.store.dataset import StoredSequence
from rtpose_inference.training.samples import usable_joints

MOST_SEQUENCES, MOST_FRAMES_EACH = 200, 200
LEAST_FRAMES = 100
REACH_M = 0.9
"""Points that are farther from the body's middle, in the top view or in height, are not its own."""
SKIN_M = 0.07
"""Echoes come from the side of a body that faces the radar, about this far in front of its joints."""
REGISTERED_M = 0.06
"""A smaller offset along an axis cannot be told from the shape and the movements of a body."""


def label_offset_m(sequences: Sequence[StoredSequence]) -> tuple[float, float]:
    """Forward and to the left, in the grid's frame. Only the frames that count in these sequences are used."""
    chosen = [sequences[index] for index in spread(len(sequences), MOST_SEQUENCES)]
    offsets = np.array([offset for sequence in chosen if sequence.has_points for offset in _offsets(sequence)])
    if len(offsets) < LEAST_FRAMES:
        return 0.0, 0.0
    forward, left = (round(float(part), 3) if abs(part) >= REGISTERED_M else 0.0 for part in np.median(offsets, axis=0))
    return forward, left


def _offsets(sequence: StoredSequence) -> Iterator[Float64[np.ndarray, "2"]]:
    """For each person in some of the frames."""
    poses = [transformed(sequence.radar_to_grid, usable_joints(labels)) for labels in sequence.labels()]
    pairs = [frame for frame in range(1, len(poses)) if len(poses[frame]) and len(poses[frame - 1])]
    points = sequence.points()
    for frame in (pairs[index] for index in spread(len(pairs), MOST_FRAMES_EACH)):
        moving = points[frame][points[frame][:, 3] != 0, :3].astype(float)
        for joints in poses[frame]:
            middle = _moving_middle(joints, poses[frame - 1])
            near = (np.hypot(*(moving - middle)[:, :2].T) < REACH_M) & (np.abs(moving[:, 2] - middle[2]) < REACH_M)
            if near.any():
                skin = middle[:2] * (1 - SKIN_M / max(np.hypot(*middle[:2]), SKIN_M))
                yield skin - np.median(moving[near, :2], axis=0)


def _moving_middle(
    joints: Float[np.ndarray, "15 3"], before: Float[np.ndarray, "person 15 3"]
) -> Float64[np.ndarray, "3"]:
    """A radar sees what moves, so each joint counts by how far it has come. One waving arm then gives no offset."""
    same_person = before[np.linalg.norm((before - joints)[:, Joint.PELVIS], axis=1).argmin()]
    return np.average(joints, axis=0, weights=np.linalg.norm(joints - same_person, axis=1) + 1e-4)
