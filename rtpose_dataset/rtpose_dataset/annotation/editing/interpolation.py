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
"""A label with a lower score may well be wrong."""

Joints = Float64[np.ndarray, "15 3"]
Waypoints = dict[int, Person]
"""One person's known poses, by frame."""


class Interpolated(NamedTuple):
    """The new labels by frame, how many people were interpolated, and how many poses of others were removed."""

    labels: dict[int, Labels]
    people: int
    removed_poses: int


class _Ends(NamedTuple):
    """What the first and the last frame of the range say of the people who are not interpolated."""

    numbers: range
    only_in_first: list[Person]
    only_in_last: list[Person]
    someone_is_missing: bool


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
    paths = [{numbers[0]: first.people[start], numbers[-1]: last.people[end]} for start, end in pairs.items()]
    _add_waypoints(paths, {number: labels[number] for number in inside if number in reviewed}, numbers, tracked_ids)
    to_fill = [number for number in inside if number not in reviewed]
    poses_by_path = [_poses(path, to_fill) for path in paths]

    ends = _Ends(
        numbers,
        only_in_first=[person for index, person in enumerate(first.people) if index not in pairs],
        only_in_last=[person for index, person in enumerate(last.people) if index not in pairs.values()],
        someone_is_missing=first.partial or last.partial,
    )
    changes = {}
    removed_poses = 0
    for number in to_fill:
        people = [poses[number] for poses in poses_by_path]
        changes[number], removed = _merged(labels.get(number), people, number, ends, tracked_ids)
        removed_poses += removed
    return Interpolated(changes, len(paths), removed_poses)


def _merged(
    old: Labels | None, new_people: list[Person], number: int, ends: _Ends, tracked_ids: Collection[int]
) -> tuple[Labels, int]:
    """One frame's labels with its interpolated people, and how many other poses were removed from it."""
    if old is None:
        partial = ends.someone_is_missing or bool(ends.only_in_first or ends.only_in_last)
        return Labels.of(tuple(new_people), partial=partial, rejected=False), 0

    replaced = paired(old.people, new_people, _frames_from_an_end(number, ends.numbers), tracked_ids)
    others = [person for index, person in enumerate(old.people) if index not in replaced]
    leaving = paired(others, ends.only_in_first, number - ends.numbers[0], tracked_ids)
    arriving = paired(others, ends.only_in_last, ends.numbers[-1] - number, tracked_ids)
    kept = []
    partial = old.partial
    for index, person in enumerate(others):
        is_sure = person.score >= DOUBTFUL_SCORE
        if index in leaving or index in arriving or (is_sure and ends.someone_is_missing):
            kept.append(person)
        elif is_sure:
            partial = True  # the removed pose may have been someone who passed through
    return Labels.of((*new_people, *kept), partial=partial, rejected=False), len(others) - len(kept)


def _frames_from_an_end(number: int, numbers: range) -> int:
    return min(number - numbers[0], numbers[-1] - number)


def _add_waypoints(
    paths: list[Waypoints], reviewed: Mapping[int, Labels], numbers: range, tracked_ids: Collection[int]
) -> None:
    """Add each person's pose in the reviewed frames to their path."""
    straight = [_poses(path, reviewed) for path in paths]
    for number, labels in reviewed.items():
        expected = [poses[number] for poses in straight]
        pairs = paired(expected, labels.people, _frames_from_an_end(number, numbers), tracked_ids)
        for path_index, person_index in pairs.items():
            paths[path_index][number] = labels.people[person_index]


def _poses(path: Waypoints, numbers: Collection[int]) -> dict[int, Person]:
    """One person in these frames. Each pose has the lower score of the two waypoints that it lies between."""
    known = sorted(path)
    poses = {}
    for number in numbers:
        position = bisect(known, number)
        start = known[position - 1]
        end = known[position]
        joints = _between(path[start].joints, path[end].joints, (number - start) / (end - start))
        if not is_plausible(joints):
            raise InputError(f"frame {number} would not hold a body; correct a frame near it first")
        poses[number] = Person(path[known[0]].id, min(path[start].score, path[end].score), joints)
    return poses


def _between(first: Joints, last: Joints, share: float) -> Joints:
    """The pose at this share of the way. Each bone turns, and does not shrink as it would if joints moved straight."""
    weights = np.array([1 - share, share])
    joints = (1 - share) * first + share * last
    for parent, child in BONES:
        bones = np.array([first[child] - first[parent], last[child] - last[parent]])
        direction = weights @ bones
        length = weights @ np.linalg.norm(bones, axis=1)
        joints[child] = joints[parent] + length * direction / (np.linalg.norm(direction) + 1e-9)
    return joints
