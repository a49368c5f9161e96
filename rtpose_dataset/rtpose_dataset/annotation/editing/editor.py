"""What a reviewer can do to labels. Each edit is saved before it returns, says what it did, and can be undone.

That a frame is rejected and that someone is missing from it are two facts. Each changes only when it is asked to.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import count

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.labels.label_file import MAX_ID
from rtpose_core.people.skeleton import MIRRORED, Joint, Labels, Origin, Person, is_plausible
from rtpose_dataset.annotation.editing.history import Changes, History
from rtpose_dataset.annotation.editing.interpolation import DOUBTFUL_SCORE, Joints, interpolated
from rtpose_dataset.annotation.editing.label_store import LabelStore
from rtpose_dataset.annotation.editing.pairing import paired

NEARBY_FRAMES = 10
"""Someone who is added is looked for this many frames before and after."""
STANDING = np.array([
    [0, 0, 0.93], [0, 0.1, 0.93], [0, 0.1, 0.5], [0, 0.1, 0.08], [0, -0.1, 0.93], [0, -0.1, 0.5], [0, -0.1, 0.08],
    [0, 0, 1.39], [0, 0, 1.61], [0, -0.19, 1.4], [0, -0.23, 1.11], [-0.05, -0.25, 0.89],
    [0, 0.19, 1.4], [0, 0.23, 1.11], [-0.05, 0.25, 0.89],
])  # fmt: skip
"""A pose that stands on the floor and faces the rig."""
LEG_JOINTS = range(Joint.RIGHT_HIP, Joint.LEFT_ANKLE + 1)
LEGS_MIRRORED = [MIRRORED[joint] if joint in LEG_JOINTS else int(joint) for joint in Joint]
UNKNOWN = Labels.of((), partial=True, rejected=False)
"""What an edit of an unlabelled frame starts from. Nobody has said that the room is empty."""


class Editor:
    """Edits the labels of a store. A person is named by a frame's number and an index, since ids may repeat."""

    def __init__(self, store: LabelStore, frame_count: int) -> None:
        self._store = store
        self.frame_count = frame_count
        self.history = History(store)
        # The last result of `confidences`, and the labels that it was computed from.
        self._confidences = np.empty(0)
        self._rated_labels: Mapping[int, Labels] | None = None
        self._began_unlabelled: set[int] = set()
        self._made_by_interpolation: dict[int, Labels] = {}

    @property
    def labels(self) -> Mapping[int, Labels]:
        return self._store.labels

    def guessed_frames(self) -> set[int]:
        return self._store.guessed_frames()

    def people(self, number: int) -> tuple[Person, ...]:
        return self._frame(number).people

    def confidences(self) -> Float64[np.ndarray, " frame"]:
        """For each frame, its lowest score. It is 0 if someone is missing, and NaN if the frame needs no review."""
        labels = self.labels
        if labels is not self._rated_labels:  # the store makes a new mapping at each change
            self._confidences = np.full(self.frame_count, np.nan)
            for number, frame in labels.items():
                self._confidences[number] = _confidence(frame)
            self._rated_labels = labels
        return self._confidences

    def doubtful(self) -> list[int]:
        """The frames that nobody has reviewed, worst first."""
        confidences = self.confidences()
        order = np.argsort(confidences, kind="stable")
        return order[np.isfinite(confidences[order])].tolist()

    def move(self, number: int, index: int, joints: Joints) -> str:
        """Give a person new joints. Their other hypotheses move with them, or take over the joints that moved."""
        if not is_plausible(joints):
            raise InputError("the bones would be far too long or too short for a body")
        person = self._person(number, index)
        shift = joints - person.joints
        has_moved = shift.any(axis=1, keepdims=True)
        if has_moved.all():
            alternatives = [pose + shift for pose in person.alternatives]
            description = f"Moved person {person.id}."
        else:
            alternatives = [np.where(has_moved, joints, pose) for pose in person.alternatives]
            description = f"Moved a joint of person {person.id}."
        changed = replace(person, joints=joints, alternatives=tuple(filter(is_plausible, alternatives)))
        return self._replace_person(number, index, changed, description)

    def swap_sides(self, number: int, index: int, *, legs_only: bool = False) -> str:
        """Exchange a person's left and right joints."""
        person = self._person(number, index)
        order = LEGS_MIRRORED if legs_only else MIRRORED
        alternatives = tuple(pose[order] for pose in person.alternatives)
        changed = replace(person, joints=person.joints[order], alternatives=alternatives)
        what = "legs" if legs_only else "sides"
        return self._replace_person(number, index, changed, f"Swapped the {what} of person {person.id}.")

    def next_hypothesis(self, number: int, index: int) -> str:
        """Take a person's first alternative as their pose, and make the old pose the last alternative."""
        person = self._person(number, index)
        if not person.alternatives:
            raise InputError("the annotator found no other pose for this person")
        changed = replace(person, joints=person.alternatives[0], alternatives=(*person.alternatives[1:], person.joints))
        return self._replace_person(number, index, changed, f"Took the next pose for person {person.id}.")

    def change_id(
        self, number: int, index: int, new_id: int, numbers: Collection[int], shown: Collection[int] | None = None
    ) -> str:
        """Give a person of frame `number` another id in these frames. Whoever has that id there takes the old one.

        If `shown` is given, the other frames get the new id too, but do not count as reviewed.
        """
        old_id = self._person(number, index).id
        if not 0 <= new_id <= MAX_ID:
            raise InputError(f"an id is a whole number from 0 to {MAX_ID}")
        if new_id == old_id:
            raise InputError(f"this person already has the id {new_id}")
        changes = {}
        exchanges = 0
        for other_number in numbers:
            frame = self._frame(other_number)
            matches = [place for place, person in enumerate(frame.people) if person.id == old_id]
            if other_number == number:
                matches = [index]
            if len(matches) != 1:
                continue
            people = [replace(person, id=old_id) if person.id == new_id else person for person in frame.people]
            people[matches[0]] = replace(people[matches[0]], id=new_id)
            changes[other_number] = replace(frame, people=tuple(people))
            exchanges += any(person.id == new_id for person in frame.people)
        if not changes:
            raise InputError(f"no frame of the range has exactly one person {old_id}")
        description = f"Person {old_id} is now person {new_id} in {_count_of_frames(len(changes))}."
        if exchanges:
            description += f" The former person {new_id} is now person {old_id} in {_count_of_frames(exchanges)}."
        description += _unchanged_note(len(numbers) - len(changes), f"with no person {old_id}, or several")
        unseen = set() if shown is None else changes.keys() - shown
        return self._commit(changes, description, unseen=unseen)

    def add_person(self, number: int, default_joints: Joints) -> str:
        """Copy someone whom a nearby frame has and this one lacks. If there is nobody, add `default_joints`."""
        frame = self._frame(number)
        found = self._missing_person(number)
        if found:
            source, person = found
            is_taken = any(other.id == person.id for other in frame.people)
            added = Person(self._new_id() if is_taken else person.id, person.score, person.joints)
            description = f"Added person {added.id}, copied from frame {source}."
        else:
            added = Person(self._new_id(), 1.0, default_joints)
            description = f"Added person {added.id} as a standing figure; drag it into place."
        if frame.partial:
            description += ' The frame is marked "someone is missing" until you take that off.'
        return self._commit({number: replace(frame, people=(*frame.people, added))}, description)

    def delete_person(self, number: int, index: int) -> str:
        frame = self._frame(number)
        description = f"Deleted person {self._person(number, index).id}."
        remaining = replace(frame, people=frame.people[:index] + frame.people[index + 1 :])
        if self._is_blank_again(number, remaining):
            return self._commit({number: None}, f"{description} The frame is unlabelled again.")
        if not remaining.people and not remaining.partial:
            description += " The frame now says that the room is empty."
        return self._commit({number: remaining}, description)

    def toggle_partial(self, number: int) -> str:
        """Set or clear the mark that someone is missing. It never says that a room is empty; `mark_empty` does."""
        frame = self._frame(number)
        if number not in self.labels or not frame.partial:
            marked = Labels.of(frame.people, partial=True, rejected=frame.rejected)
            return self._commit({number: marked}, "Marked that someone is missing.")
        if self._is_blank_again(number, frame):
            return self._commit({number: None}, "Took the mark off. The frame is unlabelled again.")
        if not frame.people:
            raise InputError("nobody is labelled in this frame; add whoever is missing, or mark the room as empty")
        unmarked = Labels.of(frame.people, partial=False, rejected=frame.rejected)
        return self._commit({number: unmarked}, "Marked that everyone is labelled.")

    def mark_empty(self, numbers: range, shown: Collection[int] | None = None) -> str:
        """Mark the frames that hold nobody as an empty room. If `shown` is given, only those frames change."""
        vacant = [number for number in numbers if not self.people(number)]
        if not vacant:
            raise InputError("someone is labelled here; delete them first")
        shown_frames = _only_shown(vacant, shown)
        changes = {
            number: Labels.of((), partial=False, rejected=self._frame(number).rejected) for number in shown_frames
        }
        description = f"Marked the room as empty in {_count_of_frames(len(shown_frames))}."
        description += _unchanged_note(len(numbers) - len(vacant), "with people")
        description += _unchanged_note(len(vacant) - len(shown_frames), "never shown")
        self._commit(changes, description)
        self._began_unlabelled -= changes.keys()
        return description

    def accept(self, numbers: range, shown: Collection[int] | None = None) -> str:
        """Mark labelled frames as reviewed. If `shown` is given, only those frames change.

        Rejected frames stay rejected, unless the range has no others. Then their rejection is taken back.
        """
        labels = self.labels
        labelled = [number for number in numbers if number in labels]
        if not labelled:
            raise InputError("there are no labels to accept")
        wanted = [number for number in labelled if not labels[number].rejected] or labelled
        shown_frames = _only_shown(wanted, shown)
        changes: dict[int, Labels | None] = {}
        for number in shown_frames:
            accepted = Labels.of(labels[number].people, partial=labels[number].partial, rejected=False)
            is_blank = labels[number].rejected and self._is_blank_again(number, accepted)
            changes[number] = None if is_blank else accepted
        verb = "Took back the rejection of" if labels[shown_frames[0]].rejected else "Accepted"
        description = f"{verb} {_count_of_frames(len(shown_frames))}." + _partial_note(changes)
        description += _unchanged_note(len(labelled) - len(wanted), "rejected")
        return self._commit(changes, description + _unchanged_note(len(wanted) - len(shown_frames), "never shown"))

    def reject(self, numbers: range) -> str:
        """Keep these frames out of training and scoring. Their people stay, in case that is taken back."""
        changes = {}
        for number in numbers:
            frame = self._frame(number)
            changes[number] = Labels.of(frame.people, partial=frame.partial, rejected=True)
        return self._commit(changes, f"Rejected {_count_of_frames(len(numbers))}.")

    def interpolate(self, numbers: range) -> str:
        """Fill the frames between the range's ends.

        Reviewed frames stay as they are, except those that an earlier call made and nobody has touched since.
        """
        labels = self.labels
        corrected = (number for number in numbers if number in labels and labels[number].origin == Origin.CORRECTED)
        reviewed = {number for number in corrected if labels[number] is not self._made_by_interpolation.get(number)}
        result = interpolated(labels, numbers, reviewed, self._tracked_ids())
        if not result.labels:
            raise InputError("every frame inside the range is reviewed or rejected, and those are kept")
        who = "1 person" if result.people == 1 else f"{result.people} people"
        description = f"Interpolated {who} in {_count_of_frames(len(result.labels))}."
        if result.removed_poses:
            description += f" Poses removed, of people who are at neither end: {result.removed_poses}."
        description += _partial_note(result.labels)
        description += _unchanged_note(len(numbers) - 2 - len(result.labels), "reviewed or rejected")
        self._commit(result.labels, description)
        saved = self.labels
        self._made_by_interpolation |= {number: saved[number] for number in result.labels}
        return description

    def _frame(self, number: int) -> Labels:
        return self.labels.get(number, UNKNOWN)

    def _person(self, number: int, index: int) -> Person:
        people = self.people(number)
        if index >= len(people):
            raise InputError("nobody is labelled in this frame")
        return people[index]

    def _is_blank_again(self, number: int, frame: Labels) -> bool:
        """Whether edits have brought an unlabelled frame back to where it began."""
        return number in self._began_unlabelled and not frame.people and not frame.rejected

    def _tracked_ids(self) -> set[int]:
        """The ids that come from tracking. One that only reviewed frames have may just count the people added."""
        unreviewed = (frame for frame in self.labels.values() if frame.origin != Origin.CORRECTED)
        return {person.id for frame in unreviewed for person in frame.people}

    def _new_id(self) -> int:
        used = {person.id for frame in self.labels.values() for person in frame.people}
        return next(person_id for person_id in count() if person_id not in used)

    def _missing_person(self, number: int) -> tuple[int, Person] | None:
        """The nearest frame that has a well-scored person who is not in this one, and that person."""
        here = self.people(number)
        tracked_ids = self._tracked_ids()
        for distance in range(1, NEARBY_FRAMES + 1):
            for source in (number - distance, number + distance):
                frame = self._frame(source)
                sure = [person for person in frame.people if person.score >= DOUBTFUL_SCORE]
                present = paired(sure, here, distance, tracked_ids)
                absent = [person for index, person in enumerate(sure) if index not in present]
                if absent and not frame.rejected:
                    return source, absent[0]
        return None

    def _replace_person(self, number: int, index: int, person: Person, description: str) -> str:
        frame = self._frame(number)
        people = list(frame.people)
        # A model's velocity and sigma were about the pose before it was changed.
        people[index] = replace(person, score=1.0, velocity=None, sigma=None)
        return self._commit({number: replace(frame, people=tuple(people))}, description)

    def _commit(self, changes: Changes, description: str, *, unseen: Collection[int] = ()) -> str:
        """Save the changed frames, as corrected unless they are `unseen`. None makes a frame unlabelled."""
        labels = self.labels
        corrected = dict(changes)
        for number, frame in changes.items():
            if frame is not None and number not in unseen:
                corrected[number] = replace(frame, origin=Origin.CORRECTED)
        self.history.save(corrected, description)
        self._began_unlabelled |= changes.keys() - labels.keys()
        return description


def _confidence(frame: Labels) -> float:
    if frame.origin == Origin.CORRECTED or frame.rejected:
        return np.nan
    if frame.partial:
        return 0.0
    return min((person.score for person in frame.people), default=1.0)


def _only_shown(numbers: list[int], shown: Collection[int] | None) -> list[int]:
    shown_frames = [number for number in numbers if shown is None or number in shown]
    if not shown_frames:
        raise InputError("those frames were never shown; step through them first")
    return shown_frames


def _count_of_frames(frame_count: int) -> str:
    return "1 frame" if frame_count == 1 else f"{frame_count} frames"


def _unchanged_note(frame_count: int, reason: str) -> str:
    return f" Left unchanged: {_count_of_frames(frame_count)} {reason}." if frame_count else ""


def _partial_note(changes: Changes) -> str:
    partial = sum(1 for frame in changes.values() if frame and frame.partial)
    return f" Someone is missing in {_count_of_frames(partial)}." if partial else ""
