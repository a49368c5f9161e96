"""Saves changes to labels, and remembers them so that they can be undone and redone."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from rtpose_core.errors import InputError
from rtpose_core.labels.label_file import label_line
from rtpose_core.people.skeleton import Labels, Origin
from rtpose_dataset.annotation.editing.label_store import LabelStore

UNDO_DEPTH = 1000

Changes = Mapping[int, Labels | None]
"""Labels by frame number. None stands for an unlabelled frame."""


class Edit(NamedTuple):
    """The frames that one edit changed, and a sentence on what it did."""

    before: Changes
    after: Changes
    description: str

    @property
    def first_frame(self) -> int:
        return min(self.after)


class History:
    """If a save fails, neither the labels nor the history change."""

    def __init__(self, store: LabelStore) -> None:
        self._store = store
        self._done: deque[Edit] = deque(maxlen=UNDO_DEPTH)
        self._undone: list[Edit] = []

    def save(self, changes: Changes, description: str) -> None:
        labels = self._store.labels
        before = {number: labels.get(number) for number in changes}
        self._write(changes)
        self._done.append(Edit(before, changes, description))
        self._undone.clear()

    def undo(self) -> Edit:
        if not self._done:
            raise InputError("there is nothing to undo")
        edit = self._done[-1]
        self._check_no_other_corrections(edit.after)
        self._write(edit.before)
        self._undone.append(self._done.pop())
        return edit

    def redo(self) -> Edit:
        if not self._undone:
            raise InputError("there is nothing to redo")
        edit = self._undone[-1]
        self._check_no_other_corrections(edit.before)
        self._write(edit.after)
        self._done.append(self._undone.pop())
        return edit

    def _check_no_other_corrections(self, expected: Changes) -> None:
        """Someone else may have the same file open. Their corrections must not be overwritten."""
        labels = self._store.labels
        for number, ours in expected.items():
            stored = labels.get(number)
            if stored is None or stored.origin != Origin.CORRECTED or stored is ours:
                continue
            if ours is None or label_line(number, 0, stored) != label_line(number, 0, ours):
                raise InputError(f"another program has corrected frame {number} since, and that would be lost")

    def _write(self, changes: Changes) -> None:
        merged = {**self._store.labels, **changes}
        self._store.save({number: frame for number, frame in merged.items() if frame is not None})
