"""What a reviewer can do to labels. Each edit is saved before it returns, says what it did, and can be undone.

That a frame is rejected and that someone is missing from it are two facts. Each changes only when it is asked to.
"""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import MIRRORED, Joint, Labels, Origin, Person, is_plausible
from rtpose_dataset.annotation.editing.interpolation import DOUBTFUL_SCORE, Joints, interpolated
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_dataset.annotation.editing.pairing import paired

UNDO_DEPTH = 1000
NEARBY_FRAMES = 10
STANDING = np.array([
    [0, 0, 0.93], [0, 0.1, 0.93], [0, 0.1, 0.5], [0, 0.1, 0.08], [0, -0.1, 0.93], [0, -0.1, 0.5], [0, -0.1, 0.08],
    [0, 0, 1.39], [0, 0, 1.61], [0, -0.19, 1.4], [0, -0.23, 1.11], [-0.05, -0.25, 0.89],
    [0, 0.19, 1.4], [0, 0.23, 1.11], [-0.05, 0.25, 0.89],
])  # fmt: skip
"""On the floor, facing the rig."""
LEGS = np.isin(np.arange(len(Joint)), range(Joint.RIGHT_HIP, Joint.LEFT_ANKLE + 1))
UNKNOWN = Labels.of((), partial=True, rejected=False)
"""What an edit of an unlabelled frame starts from. Nobody has said that the room is empty."""


class _Edit(NamedTuple):
    before: dict[int, Labels | None]
    description: str


class Editor:
    """People are named by their position in the frame's list, since ids need not be distinct."""

    def __init__(self, store: LabelStore, frame_count: int) -> None:
        self._store = store
        self.frame_count = frame_count
        self._undo: deque[_Edit] = deque(maxlen=UNDO_DEPTH)
        self._rated: tuple[Mapping[int, Labels] | None, Float64[np.ndarray, " frame"]] = None, np.empty(0)
        self._began_unlabelled: set[int] = set()
        self._interpolated: dict[int, Labels] = {}

    @property
    def labels(self) -> Mapping[int, Labels]:
        return self._store.labels

    @property
    def last_edit(self) -> str:
        """What `undo` would take back."""
        return self._undo[-1].description if self._undo else ""

    def people(self, number: int) -> tuple[Person, ...]:
        return self._frame(number).people

    def confidences(self) -> Float64[np.ndarray, " frame"]:
        """The worst person's. It is 0 if someone is missing, and NaN for a frame that needs no review."""
        if (labels := self.labels) is not self._rated[0]:  # the store makes a new mapping at each change
            values = np.full(self.frame_count, np.nan)
            for number, one in labels.items():
                if one.origin != Origin.CORRECTED and not one.rejected:
                    values[number] = 0 if one.partial else min((person.score for person in one.people), default=1)
            self._rated = labels, values
        return self._rated[1]

    def doubtful(self) -> list[int]:
        """The frames that nobody has reviewed, worst first."""
        values = self.confidences()
        return np.argsort(values, kind="stable")[: np.isfinite(values).sum()].tolist()

    def move(self, number: int, index: int, joints: Joints) -> str:
        """The other hypotheses follow: all of each for a move of the whole person, and otherwise the moved joints."""
        if not is_plausible(joints):
            raise InputError("that would not be a body")
        person = self._person(number, index)
        shift = joints - person.joints
        moved = shift.any(axis=1, keepdims=True)
        others = (pose + shift if moved.all() else np.where(moved, joints, pose) for pose in person.alternatives)
        changed = replace(person, joints=joints, alternatives=tuple(filter(is_plausible, others)))
        what = "" if moved.all() else "a joint of "
        return self._correct(number, index, changed, f"Moved {what}person {person.id}.")

    def swap_sides(self, number: int, index: int, *, legs_only: bool = False) -> str:
        person = self._person(number, index)
        order = np.where(LEGS | (not legs_only), MIRRORED, np.arange(len(Joint)))
        others = tuple(pose[order] for pose in person.alternatives)
        changed = replace(person, joints=person.joints[order], alternatives=others)
        what = "legs" if legs_only else "sides"
        return self._correct(number, index, changed, f"Swapped the {what} of person {person.id}.")

    def next_hypothesis(self, number: int, index: int) -> str:
        person = self._person(number, index)
        if not person.alternatives:
            raise InputError("this label has no other hypothesis")
        changed = replace(person, joints=person.alternatives[0], alternatives=(*person.alternatives[1:], person.joints))
        return self._correct(number, index, changed, f"Took the next hypothesis for person {person.id}.")

    def add_person(self, number: int, otherwise: Joints) -> str:
        """A copy of whoever is missing here and sure in the nearest frame; else `otherwise`, under a new id."""
        frame = self._frame(number)
        if found := self._missing_person(number):
            source, person = found
            is_taken = any(other.id == person.id for other in frame.people)
            added = Person(self._new_id() if is_taken else person.id, person.score, person.joints)
            description = f"Added person {added.id}, copied from frame {source}."
        else:
            added = Person(self._new_id(), 1.0, otherwise)
            description = f"Added person {added.id} as a standing figure; drag it into place."
        if frame.partial:
            description += ' The frame is marked "someone is missing" until you take that off.'
        return self._commit({number: replace(frame, people=(*frame.people, added))}, description)

    def delete_person(self, number: int, index: int) -> str:
        frame = self._frame(number)
        description = f"Deleted person {self._person(number, index).id}."
        left = replace(frame, people=frame.people[:index] + frame.people[index + 1 :])
        if self._says_nothing(number, left):
            return self._commit({number: None}, f"{description} The frame is unlabelled again.")
        if not left.people and not left.partial:
            description += " The frame now says that the room is empty."
        return self._commit({number: left}, description)

    def toggle_partial(self, number: int) -> str:
        """It never says that a room is empty; `mark_empty` does."""
        frame = self._frame(number)
        if number not in self.labels or not frame.partial:
            marked = Labels.of(frame.people, partial=True, rejected=frame.rejected)
            return self._commit({number: marked}, "Marked that someone is missing.")
        if self._says_nothing(number, frame):
            return self._commit({number: None}, "Took the mark off. The frame is unlabelled again.")
        if not frame.people:
            raise InputError("nobody is labelled in this frame; add whoever is missing, or mark the room as empty")
        unmarked = Labels.of(frame.people, partial=False, rejected=frame.rejected)
        return self._commit({number: unmarked}, "Marked that everyone is labelled.")

    def mark_empty(self, numbers: range, shown: Collection[int] | None = None) -> str:
        """Of the frames that hold nobody, those that were `shown`. By default all were."""
        vacant = [number for number in numbers if not self.people(number)]
        if not vacant:
            raise InputError("someone is labelled here; delete them first")
        seen = _seen(vacant, shown)
        changes = {n: Labels.of((), partial=False, rejected=self._frame(n).rejected) for n in seen}
        description = f"Marked the room as empty in {_frames(len(seen))}."
        description += _left_alone(len(numbers) - len(vacant), "with people")
        description += _left_alone(len(vacant) - len(seen), "never shown")
        self._commit(changes, description)
        self._began_unlabelled -= changes.keys()
        return description

    def accept(self, numbers: range, shown: Collection[int] | None = None) -> str:
        """Only frames that were `shown`; by default all were. A range of nothing but rejected frames is taken back."""
        labels = self.labels
        labelled = [number for number in numbers if number in labels]
        if not labelled:
            raise InputError("there are no labels to accept")
        wanted = [number for number in labelled if not labels[number].rejected] or labelled
        seen = _seen(wanted, shown)
        changes: dict[int, Labels | None] = {}
        for number in seen:
            accepted = Labels.of(labels[number].people, partial=labels[number].partial, rejected=False)
            is_blank = labels[number].rejected and self._says_nothing(number, accepted)
            changes[number] = None if is_blank else accepted
        verb = "Took back the rejection of" if labels[seen[0]].rejected else "Accepted"
        description = f"{verb} {_frames(len(seen))}." + _still_partial(changes)
        description += _left_alone(len(labelled) - len(wanted), "rejected")
        return self._commit(changes, description + _left_alone(len(wanted) - len(seen), "never shown"))

    def reject(self, numbers: range) -> str:
        frames = {number: self._frame(number) for number in numbers}
        changes = {n: Labels.of(frame.people, partial=frame.partial, rejected=True) for n, frame in frames.items()}
        return self._commit(changes, f"Rejected {_frames(len(numbers))}.")

    def interpolate(self, numbers: range) -> str:
        """Reviewed frames stay as they are, but for those that an earlier call made and nobody has touched since."""
        labels = self.labels
        corrected = (number for number in numbers if number in labels and labels[number].origin == Origin.CORRECTED)
        reviewed = {number for number in corrected if labels[number] is not self._interpolated.get(number)}
        result = interpolated(labels, numbers, reviewed, self._tracked_ids())
        if not result.labels:
            raise InputError("every frame inside the range is reviewed or rejected, and those are kept")
        who = "1 person" if result.people == 1 else f"{result.people} people"
        description = f"Interpolated {who} in {_frames(len(result.labels))}."
        if result.removed_poses:
            description += f" Poses removed, of people who are at neither end: {result.removed_poses}."
        description += _still_partial(result.labels)
        description += _left_alone(len(numbers) - 2 - len(result.labels), "reviewed or rejected")
        self._commit(result.labels, description)
        saved = self.labels
        self._interpolated |= {number: saved[number] for number in result.labels}
        return description

    def undo(self) -> int:
        """Returns the first frame that changed back."""
        if not self._undo:
            raise InputError("there is nothing to undo")
        self._save(self._undo[-1].before)
        return min(self._undo.pop().before)

    def _frame(self, number: int) -> Labels:
        return self.labels.get(number, UNKNOWN)

    def _person(self, number: int, index: int) -> Person:
        people = self.people(number)
        if index >= len(people):
            raise InputError("nobody is labelled in this frame")
        return people[index]

    def _says_nothing(self, number: int, frame: Labels) -> bool:
        """Whether edits have brought an unlabelled frame back to where it began."""
        return number in self._began_unlabelled and not frame.people and not frame.rejected

    def _tracked_ids(self) -> set[int]:
        """An id that only reviewed frames have may tell no more than the order in which people were added."""
        unreviewed = (one for one in self.labels.values() if one.origin != Origin.CORRECTED)
        return {person.id for one in unreviewed for person in one.people}

    def _new_id(self) -> int:
        used = {person.id for one in self.labels.values() for person in one.people}
        return next(id_ for id_ in count() if id_ not in used)

    def _missing_person(self, number: int) -> tuple[int, Person] | None:
        """With the number of the frame that has them."""
        here, tracked_ids = self.people(number), self._tracked_ids()
        for step in range(1, NEARBY_FRAMES + 1):
            for source in (number - step, number + step):
                frame = self._frame(source)
                sure = [person for person in frame.people if person.score >= DOUBTFUL_SCORE]
                present = paired(sure, here, step, tracked_ids)
                absent = [person for index, person in enumerate(sure) if index not in present]
                if absent and not frame.rejected:
                    return source, absent[0]
        return None

    def _correct(self, number: int, index: int, person: Person, description: str) -> str:
        frame = self._frame(number)
        people = list(frame.people)
        people[index] = replace(person, score=1.0)
        return self._commit({number: replace(frame, people=tuple(people))}, description)

    def _commit(self, changes: Mapping[int, Labels | None], description: str) -> str:
        """None makes a frame unlabelled."""
        labels = self.labels
        self._save({number: one and replace(one, origin=Origin.CORRECTED) for number, one in changes.items()})
        self._undo.append(_Edit({number: labels.get(number) for number in changes}, description))
        self._began_unlabelled |= changes.keys() - labels.keys()
        return description

    def _save(self, changes: Mapping[int, Labels | None]) -> None:
        self._store.save({number: one for number, one in {**self.labels, **changes}.items() if one})


def _seen(numbers: list[int], shown: Collection[int] | None) -> list[int]:
    seen = [number for number in numbers if shown is None or number in shown]
    if not seen:
        raise InputError("those frames were never shown; step through them first")
    return seen


def _frames(number_of_frames: int) -> str:
    return "1 frame" if number_of_frames == 1 else f"{number_of_frames} frames"


def _left_alone(number_of_frames: int, reason: str) -> str:
    return f" Left unchanged: {_frames(number_of_frames)} {reason}." if number_of_frames else ""


def _still_partial(changes: Mapping[int, Labels | None]) -> str:
    partial = sum(one.partial for one in changes.values() if one)
    return f" Someone is missing in {_frames(partial)}." if partial else ""
