"""A label file that is saved, whole, at each change."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.files.label_file import MAX_BYTES, label_line, read_label_file
from rtpose_core.files.outputs import check_file_place, whole
from rtpose_core.people.skeleton import Labels, Origin
from rtpose_core.schema import read_text
from rtpose_driver.sources.source import Source


class LabelStore:
    """Until the file exists it holds the source's own labels. It rereads a file that another program has changed."""

    def __init__(self, path: Path, source: Source) -> None:
        self.path, self._source = path, source
        self._labels: dict[int, Labels] = {}
        self._lines: dict[int, tuple[Labels, str]] = {}
        self._version: tuple[int, int] | None = (-1, -1)

    def _on_disk(self) -> tuple[int, int] | None:
        return (self.path.stat().st_ino, self.path.stat().st_mtime_ns) if self.path.exists() else None

    @property
    def labels(self) -> Mapping[int, Labels]:
        if (version := self._on_disk()) != self._version:
            numbers = range(len(self._source))
            self._labels = {}
            if version:
                self._labels = read_label_file(self.path, len(numbers), self._source.label_target(), to_rewrite=True)
            if not self._labels:
                self._labels = {n: _storable(labels) for n in numbers if (labels := self._source.own_labels(n))}
            self._version = version
        return self._labels

    def corrections(self) -> dict[int, Labels]:
        """A file that cannot be read has none, unless it says that it has."""
        try:
            return {number: labels for number, labels in self.labels.items() if labels.origin == Origin.CORRECTED}
        except InputError as error:
            if self.path.exists() and Origin.CORRECTED in read_text(self.path, MAX_BYTES):
                raise InputError(f"{error}. It holds corrections, so it is not replaced") from None
            return {}

    def is_from_annotate_or_review(self) -> bool:
        """Whether every frame says so. That holds even after the file was edited by hand."""
        try:
            return all(labels.origin for labels in self.labels.values())
        except InputError:
            return False

    def check_writable(self) -> None:
        """Before a reviewer spends time on edits that could not be kept."""
        check_file_place(self.path)
        if not os.access(folder := self.path.resolve().parent, os.W_OK):
            raise InputError(f"cannot save {self.path}: {folder} is read-only. Name another file with --labels")

    def save(self, labels: Mapping[int, Labels]) -> None:
        """It survives a crash or a power cut as either the old file or the new one."""
        for number, one in labels.items():
            if number not in self._lines or self._lines[number][0] is not one:
                self._lines[number] = one, label_line(number, int(self._source.stamps_ns[number]), one)
        with whole(self.path) as scratch, scratch.open("w") as file:
            file.writelines(self._lines[number][1] for number in sorted(labels))
            file.flush()
            os.fsync(file.fileno())
        self._labels, self._version = dict(labels), self._on_disk()


def _storable(labels: Labels) -> Labels:
    """A bag's scores may be anything, and it does not say whether everyone is labelled in a rejected frame."""
    people = tuple(replace(person, score=min(1.0, max(0.0, person.score))) for person in labels.people)
    return replace(labels, people=people, also_partial=labels.rejected)
