"""What a reviewer can do to labels. Each edit is saved before it returns, and can be undone."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.matching import nearest_pairs
from rtpose_core.skeleton import BONES, MIRRORED, Joint, Labels, Origin, Person, Status, is_plausible
from rtpose_dataset.annotation.label_store import LabelStore

UNDO_DEPTH = 1000
FASTEST_M_PER_FRAME, SAME_PERSON_M, NEARBY_FRAMES = 0.3, 0.5, 10
STANDING = np.array([
    [0, 0, 0.93], [0, 0.1, 0.93], [0, 0.1, 0.5], [0, 0.1, 0.08], [0, -0.1, 0.93], [0, -0.1, 0.5], [0, -0.1, 0.08],
    [0, 0, 1.39], [0, 0, 1.61], [0, -0.19, 1.4], [0, -0.23, 1.11], [-0.05, -0.25, 0.89],
    [0, 0.19, 1.4], [0, 0.23, 1.11], [-0.05, 0.25, 0.89],
])  # fmt: skip
"""On the floor, facing the rig."""
LEGS = np.isin(np.arange(len(Joint)), range(Joint.RIGHT_HIP, Joint.LEFT_ANKLE + 1))

Joints = Float64[np.ndarray, "15 3"]


class Editor:
    """People are named by their position in the frame's list, since ids need not be distinct."""

    def __init__(self, store: LabelStore, frame_count: int) -> None:
        self._store, self.frame_count = store, frame_count
        self._undo: deque[dict[int, Labels | None]] = deque(maxlen=UNDO_DEPTH)
        self._rated: tuple[Mapping[int, Labels] | None, Float64[np.ndarray, " frame"]] = None, np.empty(0)

    @property
    def labels(self) -> Mapping[int, Labels]:
        return self._store.labels

    def people(self, number: int) -> tuple[Person, ...]:
        return self.labels.get(number, Labels(())).people

    def confidences(self) -> Float64[np.ndarray, " frame"]:
        """The worst person's. It is 0 if someone is missing, and NaN for a frame that needs no review."""
        if (labels := self.labels) is not self._rated[0]:  # the store makes a new mapping at each change
            values = np.full(self.frame_count, np.nan)
            for number, one in labels.items():
                if one.origin != Origin.CORRECTED and one.status != Status.REJECTED:
                    values[number] = min((p.score for p in one.people), default=1) * (one.status == Status.COMPLETE)
            self._rated = labels, values
        return self._rated[1]

    def doubtful(self) -> list[int]:
        """The frames that nobody has reviewed, worst first."""
        values = self.confidences()
        return np.argsort(values, kind="stable")[: np.isfinite(values).sum()].tolist()

    def move(self, number: int, index: int, joints: Joints) -> None:
        if not is_plausible(joints):
            raise InputError("that would not be a body")
        self._edit(number, index, lambda person: replace(person, joints=joints))

    def swap_sides(self, number: int, index: int, *, legs_only: bool = False) -> None:
        order = np.where(LEGS | (not legs_only), MIRRORED, np.arange(len(Joint)))
        self._edit(number, index, lambda person: replace(person, joints=person.joints[order]))

    def next_hypothesis(self, number: int, index: int) -> None:
        def turned(person: Person) -> Person:
            if not person.alternatives:
                raise InputError("this label has no other hypothesis")
            return replace(
                person, joints=person.alternatives[0], alternatives=(*person.alternatives[1:], person.joints)
            )

        self._edit(number, index, turned)

    def add_person(self, number: int, otherwise: Joints) -> None:
        """A copy of whoever is missing here and present in the nearest frame; else `otherwise`."""
        here = self.people(number)
        nearby = (self.people(number + way * step) for step in range(1, NEARBY_FRAMES + 1) for way in (-1, 1))
        absent = (
            person for people in nearby if len(people) > len(here) for person in _unpaired(people, here, NEARBY_FRAMES)
        )
        found = next(absent, Person(0, 1.0, otherwise))
        id_ = next(id_ for id_ in count(found.id) if all(person.id != id_ for person in here))
        status = Status.REJECTED if self._status(number) == Status.REJECTED else Status.COMPLETE
        self._commit({number: Labels((*here, Person(id_, 1.0, found.joints)), status)})

    def delete_person(self, number: int, index: int) -> None:
        self._edit(number, index, lambda _: None)

    def toggle_partial(self, number: int) -> None:
        """On an unlabelled frame it says that the room is empty."""
        status = Status.COMPLETE if self._status(number) in (None, Status.PARTIAL) else Status.PARTIAL
        self._commit({number: Labels(self.people(number), status)})

    def accept(self, numbers: range) -> None:
        """Each frame keeps its status, so nothing bad slips into training. Rejected frames alone are taken back."""
        chosen = {number: self.labels[number] for number in numbers if number in self.labels}
        if not chosen:
            raise InputError("there are no labels to accept")
        if all(one.status == Status.REJECTED for one in chosen.values()):
            chosen = {
                n: Labels(one.people, Status.COMPLETE if one.people else Status.PARTIAL) for n, one in chosen.items()
            }
        self._commit(chosen)

    def reject(self, numbers: range) -> None:
        self._commit({number: Labels(self.people(number), Status.REJECTED) for number in numbers})

    def interpolate(self, numbers: range) -> None:
        """Everyone who is in both the first and the last frame moves evenly between them. Bones keep their lengths."""
        first, last = self.people(numbers[0]), self.people(numbers[-1])
        if len(numbers) < 3 or not (pairs := _pairs(first, last, len(numbers))):
            raise InputError(
                "interpolating needs a range of three or more frames, with someone in its first and its last"
            )
        if Status.REJECTED in (ends := {self._status(numbers[0]), self._status(numbers[-1])}):
            raise InputError("the range starts or ends on a rejected frame")
        changes = {}
        for step, number in enumerate(numbers[1:-1], start=1):
            share = step / (len(numbers) - 1)
            made = [Person(first[i].id, 1.0, _between(first[i].joints, last[j].joints, share)) for i, j in pairs]
            people = (*made, *_unpaired(self.people(number), made, 1))
            whole = ends == {Status.COMPLETE} and len(people) >= max(len(first), len(last))
            known = whole or self._status(number) == Status.COMPLETE
            changes[number] = Labels(people, Status.COMPLETE if known else Status.PARTIAL)
        self._commit(changes)

    def undo(self) -> int:
        """Returns the first frame that changed back."""
        if not self._undo:
            raise InputError("there is nothing to undo")
        self._store.save({number: one for number, one in {**self.labels, **self._undo[-1]}.items() if one})
        return min(self._undo.pop())

    def _status(self, number: int) -> Status | None:
        return self.labels[number].status if number in self.labels else None

    def _edit(self, number: int, index: int, change: Callable[[Person], Person | None]) -> None:
        people = list(self.people(number))
        if index >= len(people):
            raise InputError("nobody is labelled in this frame")
        changed = change(people[index])
        people[index : index + 1] = [replace(changed, score=1.0)] if changed else []
        self._commit({number: replace(self.labels[number], people=tuple(people))})

    def _commit(self, changes: Mapping[int, Labels]) -> None:
        labels = self.labels
        self._store.save({**labels, **{n: replace(one, origin=Origin.CORRECTED) for n, one in changes.items()}})
        self._undo.append({number: labels.get(number) for number in changes})


def _unpaired(these: Sequence[Person], those: Sequence[Person], frames_apart: int) -> list[Person]:
    paired = dict(_pairs(these, those, frames_apart))
    return [person for index, person in enumerate(these) if index not in paired]


def _pairs(these: Sequence[Person], those: Sequence[Person], frames_apart: int) -> list[tuple[int, int]]:
    """By id where ids tell everyone apart, and otherwise by place."""
    ids = [[person.id for person in people] for people in (these, those)]
    pairs = []
    if all(len(set(own)) == len(own) for own in ids):
        pairs = [(i, ids[1].index(id_)) for i, id_ in enumerate(ids[0]) if id_ in ids[1]]
    left = [[i for i in range(len(own)) if i not in {pair[side] for pair in pairs}] for side, own in enumerate(ids)]
    here, there = ([own[i].joints[Joint.PELVIS] for i in rest] for own, rest in zip((these, those), left, strict=True))
    near = nearest_pairs(here, there, SAME_PERSON_M + FASTEST_M_PER_FRAME * frames_apart)
    return pairs + [(left[0][i], left[1][j]) for i, j in near]


def _between(first: Joints, last: Joints, share: float) -> Joints:
    joints = (1 - share) * first + share * last
    for parent, child in BONES:
        bones = np.array([first[child] - first[parent], last[child] - last[parent]])
        direction, length = [1 - share, share] @ bones, [1 - share, share] @ np.linalg.norm(bones, axis=1)
        joints[child] = joints[parent] + length * direction / (np.linalg.norm(direction) + 1e-9)
    return joints
