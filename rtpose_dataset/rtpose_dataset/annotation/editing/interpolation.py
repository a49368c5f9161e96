"""Labels for the frames inside a range, from the people at its two ends."""

from bisect import bisect
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import BONES, Labels, Person, is_plausible
from rtpose_dataset.annotation.editing.pairing import paired

DOUBTFUL_SCORE = 0.5

Joints = Float64[np.ndarray, "15 3"]
Waypoints = dict[int, Person]
"""One person, by frame."""


class Interpolated(NamedTuple):
    labels: dict[int, Labels]
    people: int
    removed_poses: int


def interpolated(
    labels: Mapping[int, Labels], numbers: range, reviewed: Collection[int], tracked_ids: Collection[int]
) -> Interpolated:
    """Everyone who is at both ends moves evenly between them, by way of their poses in the `reviewed` frames.

    Reviewed and rejected frames are left out of the result. No frame in which someone is missing becomes complete.
    """
    first = labels.get(numbers[0], Labels(()))
    last = labels.get(numbers[-1], Labels(()))
    if len(numbers) < 3 or not first.people or not last.people:
        raise InputError("interpolating needs a range of three or more frames, with someone in its first and its last")
    if first.rejected or last.rejected:
        raise InputError("the range starts or ends on a rejected frame")
    pairs = paired(first.people, last.people, len(numbers), tracked_ids)
    if not pairs:
        raise InputError("the people at the two ends of the range are too far apart to be the same")

    rejected = {number for number in numbers if number in labels and labels[number].rejected}
    inside = [number for number in numbers[1:-1] if number not in rejected]
    paths = [{numbers[0]: first.people[i], numbers[-1]: last.people[j]} for i, j in pairs.items()]
    _add_waypoints(paths, {n: labels[n] for n in inside if n in reviewed}, numbers, tracked_ids)
    frames = [number for number in inside if number not in reviewed]
    poses = [_poses(path, frames) for path in paths]

    only_first = [person for i, person in enumerate(first.people) if i not in pairs]
    only_last = [person for j, person in enumerate(last.people) if j not in pairs.values()]
    ends_partial = first.partial or last.partial
    changes, removed_poses = {}, 0
    for number in frames:
        made = [own[number] for own in poses]
        old = labels.get(number, Labels.of((), partial=ends_partial or bool(only_first or only_last), rejected=False))
        replaced = paired(old.people, made, _frames_from_an_end(number, numbers), tracked_ids)
        others = [person for index, person in enumerate(old.people) if index not in replaced]
        leaving = paired(others, only_first, number - numbers[0], tracked_ids)
        arriving = paired(others, only_last, numbers[-1] - number, tracked_ids)
        partial = old.partial
        for index, person in enumerate(others):
            is_sure = person.score >= DOUBTFUL_SCORE
            if index in leaving or index in arriving or (is_sure and ends_partial):
                made.append(person)
            else:
                removed_poses += 1
                partial = partial or is_sure  # it may have been someone who passed through
        changes[number] = Labels.of(tuple(made), partial=partial, rejected=False)
    return Interpolated(changes, len(paths), removed_poses)


def _frames_from_an_end(number: int, numbers: range) -> int:
    return min(number - numbers[0], numbers[-1] - number)


def _add_waypoints(
    paths: list[Waypoints], reviewed: Mapping[int, Labels], numbers: range, tracked_ids: Collection[int]
) -> None:
    straight = [_poses(path, reviewed) for path in paths]
    for number, labels in reviewed.items():
        expected = [poses[number] for poses in straight]
        for i, j in paired(expected, labels.people, _frames_from_an_end(number, numbers), tracked_ids).items():
            paths[i][number] = labels.people[j]


def _poses(path: Waypoints, numbers: Collection[int]) -> dict[int, Person]:
    """Each is as sure as the less sure of the two poses that it lies between."""
    known, poses = sorted(path), {}
    for number in numbers:
        position = bisect(known, number)
        start, end = known[position - 1], known[position]
        joints = _between(path[start].joints, path[end].joints, (number - start) / (end - start))
        if not is_plausible(joints):
            raise InputError(f"frame {number} would not hold a body; correct a frame near it first")
        poses[number] = Person(path[known[0]].id, min(path[start].score, path[end].score), joints)
    return poses


def _between(first: Joints, last: Joints, share: float) -> Joints:
    """Bones keep their lengths."""
    weights = np.array([1 - share, share])
    joints = (1 - share) * first + share * last
    for parent, child in BONES:
        bones = np.array([first[child] - first[parent], last[child] - last[parent]])
        direction = weights @ bones
        length = weights @ np.linalg.norm(bones, axis=1)
        joints[child] = joints[parent] + length * direction / (np.linalg.norm(direction) + 1e-9)
    return joints
