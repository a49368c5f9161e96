"""Which frames are trained on, which validate, and which are kept for testing."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from rtpose_core.errors import InputError
from rtpose_dataset.store.sequence import SequenceInfo
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_driver.metadata import FrameSpans

VALIDATION_SHARE = 0.1
TAIL_SHARE = 0.2
"""When no whole sequence can be held out, this share at the end of each one validates."""
NO_END = 2**62
"""A frame number beyond the end of any sequence."""


class Split(NamedTuple):
    """One recording may be in several of the lists, with other frames selected in each."""

    training: list[StoredSequence]
    validation: list[StoredSequence]
    test: list[StoredSequence]
    """Only what a publisher set aside. Nothing is trained on it or chosen by it."""
    description: str
    """How the split was made, in whole sentences for the user."""


def split(sequences: Sequence[StoredSequence], share: float) -> Split:
    """The publisher's split where there is one, and otherwise about `share` of the sequences for validation."""
    metadata = [sequence.info.metadata for sequence in sequences]
    if any(one.test_only or one.test_frames or one.validation_frames for one in metadata):
        return _published_split(sequences)
    validating = held_out([sequence.info for sequence in sequences], share)
    training = [sequence for index, sequence in enumerate(sequences) if index not in validating]
    validation = [sequences[index] for index in sorted(validating)]
    if not validation:
        reason = "There is a single sequence." if len(training) == 1 else "No sequence can be held out."
        return Split(training, [], [], reason)
    unit = "subject" if any(one.subjects for one in metadata) else "sequence"
    return Split(training, validation, [], f"The split is rtpose's own, by {unit}.")


def _published_split(sequences: Sequence[StoredSequence]) -> Split:
    training = []
    validation = []
    test = []
    without_training_labels = 0
    for sequence in sequences:
        metadata = sequence.info.metadata
        if metadata.test_only:
            test.append(sequence)
            continue
        training_part = sequence.only(_complement((*metadata.validation_frames, *metadata.test_frames)))
        validation_part = sequence.only(metadata.validation_frames)
        if training_part.labelled_numbers():
            training.append(training_part)
            validation.append(validation_part)
        elif validation_part.labelled_numbers():
            training.append(validation_part)
            without_training_labels += 1
        test.append(sequence.only(metadata.test_frames))
    if not training:
        raise InputError("every labelled frame is in the publisher's test set, so none is left to train on")

    if any(sequence.info.metadata.test_frames for sequence in sequences):
        description = "The split is the publisher's, by time within each sequence."
    else:
        description = "The split is the publisher's, by sequence."
    if without_training_labels:
        description += (
            f" {without_training_labels} sequences lack their training labels, and train on their validation frames."
        )
    return Split(training, _with_labels(validation), _with_labels(test), description)


def with_validation(original: Split) -> Split:
    """If a split has nothing to validate on, set the end of each training sequence aside for that."""
    if original.validation:
        return original
    training = []
    validation = []
    for sequence in original.training:
        numbers = sequence.labelled_numbers()
        if len(numbers) < 2:
            training.append(sequence)
            continue
        tail_length = max(round(TAIL_SHARE * len(numbers)), 1)
        cut = numbers[-tail_length]
        spans = sequence.spans or ((0, NO_END),)
        before_cut = tuple((first, min(end, cut)) for first, end in spans if first < cut)
        from_cut = tuple((max(first, cut), end) for first, end in spans if end > cut)
        training.append(sequence.only(before_cut))
        validation.append(sequence.only(from_cut))
    if not validation:
        return original
    description = f"{original.description} The last {TAIL_SHARE:.0%} of each one's training frames validate."
    return Split(training, validation, original.test, description)


def held_out(sequences: Sequence[SequenceInfo], share: float = VALIDATION_SHARE) -> set[int]:
    """The indices of about `share` of the sequences.

    Sequences that have a subject in common, or are copies of one recording, stay on one side. The choice
    depends on their content alone, so every run and every seed agrees on it.
    """
    groups = _related_groups(sequences)
    chosen: set[int] = set()
    for group in groups:
        if len(chosen) + len(group) <= share * len(sequences):
            chosen |= group
    if not chosen and share > 0 and len(groups) > 1:
        return min(groups, key=len)  # every group is larger than the share, and the smallest is better than none
    return chosen


def _related_groups(sequences: Sequence[SequenceInfo]) -> list[set[int]]:
    """Groups of the indices that a subject or a fingerprint links, in the order of their fingerprints."""
    linked = DisjointSet(range(len(sequences)))
    first_with_key: dict[str, int] = {}
    for index, sequence in enumerate(sequences):
        for key in (sequence.fingerprint, *sequence.metadata.subjects):
            first_with_key.setdefault(key, index)
            linked.merge(index, first_with_key[key])
    return sorted(linked.subsets(), key=lambda group: min(sequences[index].fingerprint for index in group))


def _with_labels(sequences: list[StoredSequence]) -> list[StoredSequence]:
    return [sequence for sequence in sequences if sequence.labelled_numbers()]


def _complement(spans: FrameSpans) -> FrameSpans:
    """All frames that are in none of the spans."""
    gaps = []
    start = 0
    for first, end in sorted(spans):
        if start < first:
            gaps.append((start, first))
        start = max(start, end)
    return (*gaps, (start, NO_END))
