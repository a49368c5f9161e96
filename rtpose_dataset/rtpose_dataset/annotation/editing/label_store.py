"""A label file that is saved, whole, at each change."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rtpose_core.errors import InputError
from rtpose_core.files.inputs import read_text
from rtpose_core.files.outputs import atomic_output, check_file_place
from rtpose_core.labels.label_file import MAX_BYTES, label_line, read_label_file
from rtpose_core.people.skeleton import Labels, Origin
from rtpose_driver.sources.source import Source


class _FileVersion(NamedTuple):
    """It changes whenever any program writes or replaces the file."""

    inode: int
    modified_ns: int


class LabelStore:
    """The labels of one recording, kept in a file.

    Until the file exists, they are the source's own labels. A file that another program has changed is read again.
    """

    def __init__(self, path: Path, source: Source) -> None:
        self.path = path
        self._source = source
        self._guesses: dict[int, Labels] = {}
        self._labels: dict[int, Labels] | None = None
        self._version: _FileVersion | None = None
        # Each frame's line, with the labels that it was made from, so that a save formats only what has changed.
        self._lines: dict[int, tuple[Labels, str]] = {}

    @property
    def labels(self) -> Mapping[int, Labels]:
        """By frame number. It is the same object until something changes."""
        version = self._version_on_disk()
        if self._labels is None or version != self._version:
            self._labels = None  # if the file cannot be read, the next call tries again
            self._labels = self._guesses | self._read(file_exists=version is not None)
            self._version = version
        return self._labels

    def add_guesses(self, path: Path) -> None:
        """Let a model's estimates stand in for the frames that have no labels. Only those that are edited get saved."""
        estimates = read_label_file(path, len(self._source), self._source.label_target())
        if not estimates:
            raise InputError(f"{path} holds no frames; `rtpose infer` writes such a file with --out")
        self._guesses = {number: replace(frame, origin=None) for number, frame in estimates.items()}
        self._labels = None

    def guessed_frames(self) -> set[int]:
        """The frames of `labels` that are still guesses, and so are not in the file."""
        labels = self.labels
        return {number for number, guess in self._guesses.items() if labels.get(number) is guess}

    def _version_on_disk(self) -> _FileVersion | None:
        if not self.path.exists():
            return None
        status = self.path.stat()
        return _FileVersion(status.st_ino, status.st_mtime_ns)

    def _read(self, *, file_exists: bool) -> dict[int, Labels]:
        source = self._source
        if file_exists:
            stored = read_label_file(self.path, len(source), source.label_target(), to_rewrite=True)
            if stored:
                return stored
        own = {number: source.own_labels(number) for number in range(len(source))}
        return {number: _storable(labels) for number, labels in own.items() if labels}

    def corrections(self) -> dict[int, Labels]:
        """The frames that were corrected in review.

        A file that cannot be read counts as having none, unless its text mentions a correction. Then it is refused.
        """
        try:
            return {number: labels for number, labels in self.labels.items() if labels.origin == Origin.CORRECTED}
        except InputError as error:
            if self.path.exists() and Origin.CORRECTED in read_text(self.path, MAX_BYTES):
                raise InputError(f"{error}. It holds corrections, so it is not replaced") from None
            return {}

    def is_from_annotate_or_review(self) -> bool:
        """Whether every frame names its origin. That holds even after the file was edited in a text editor."""
        try:
            return all(labels.origin for labels in self.labels.values())
        except InputError:
            return False

    def check_writable(self) -> None:
        """Call this before a reviewer spends time on edits that could not be kept."""
        check_file_place(self.path)
        folder = self.path.resolve().parent
        if not os.access(folder, os.W_OK):
            raise InputError(f"cannot save {self.path}: {folder} is read-only. Name another file with --labels")

    def save(self, frames: Mapping[int, Labels]) -> None:
        """Replace all labels. After a crash or a power cut, the file is either the old one or the new one."""
        numbers = [number for number in sorted(frames) if frames[number] is not self._guesses.get(number)]
        lines = [self._line(number, frames[number]) for number in numbers]
        with atomic_output(self.path) as scratch, scratch.open("w") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        self._labels = dict(frames)
        self._version = self._version_on_disk()

    def _line(self, number: int, labels: Labels) -> str:
        made_from, line = self._lines.get(number, (None, ""))
        if made_from is not labels:
            line = label_line(number, int(self._source.stamps_ns[number]), labels)
            self._lines[number] = (labels, line)
        return line


def _storable(labels: Labels) -> Labels:
    """A bag's scores may be anything, and it does not say whether everyone is labelled in a rejected frame."""
    people = tuple(replace(person, score=min(1.0, max(0.0, person.score))) for person in labels.people)
    return replace(labels, people=people, also_partial=labels.rejected)
