"""Which frames are trained on, which validate, and which are kept for testing."""

from collections.abc import Sequence
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from rtpose_core.errors import InputError
from rtpose_dataset.store.dataset import StoredSequence
from rtpose_dataset.store.sequence import SequenceInfo
from rtpose_driver.sources.source import FrameSpans

VALIDATION_SHARE = 0.1
LAST_SHARE = 0.2
"""Of each sequence, for validating when nothing else can be held out."""
END = 2**62


class Split(NamedTuple):
    training: list[StoredSequence]
    validation: list[StoredSequence]
    test: list[StoredSequence]
    """Only what a publisher set aside. Nothing is trained on it or chosen by it."""
    description: str
    """In whole sentences."""


def split(sequences: Sequence[StoredSequence], share: float) -> Split:
    """The publisher's split where there is one, and otherwise about `share` of the sequences for validation."""
    facts = [sequence.info.metadata for sequence in sequences]
    if any(fact.test_only or fact.test_frames or fact.validation_frames for fact in facts):
        return _published(sequences)
    spared = held_out([sequence.info for sequence in sequences], share)
    training = [sequence for index, sequence in enumerate(sequences) if index not in spared]
    validation = [sequences[index] for index in sorted(spared)]
    if not validation:
        reason = "There is a single sequence" if len(training) == 1 else "No sequence can be held out"
        return Split(training, [], [], f"{reason}.")
    unit = "subject" if any(fact.subjects for fact in facts) else "sequence"
    return Split(training, validation, [], f"The split is rtpose's own, by {unit}.")


def _published(sequences: Sequence[StoredSequence]) -> Split:
    training, validation, test = [], [], []
    borrowed = 0
    for sequence in sequences:
        facts = sequence.info.metadata
        if facts.test_only:
            test.append(sequence)
            continue
        early = sequence.only(_all_but((*facts.validation_frames, *facts.test_frames)))
        middle = sequence.only(facts.validation_frames)
        if early.labelled_numbers():
            training.append(early)
            validation.append(middle)
        elif middle.labelled_numbers():
            training.append(middle)
            borrowed += 1
        test.append(sequence.only(facts.test_frames))
    if not training:
        raise InputError("every labelled frame is in the publisher's test set, so none is left to train on")

    by_time = any(sequence.info.metadata.test_frames for sequence in sequences)
    description = f"The split is the publisher's, {'by time within each sequence' if by_time else 'by sequence'}."
    if borrowed:
        description += f" {borrowed} sequences lack their training labels, and train on their validation frames."
    return Split(training, _labelled(validation), _labelled(test), description)


def with_validation(chosen: Split) -> Split:
    """If it has none, the end of each training sequence is set aside."""
    if chosen.validation:
        return chosen
    training, validation = [], []
    for sequence in chosen.training:
        numbers = sequence.labelled_numbers()
        if len(numbers) < 2:
            training.append(sequence)
            continue
        cut = numbers[-max(round(LAST_SHARE * len(numbers)), 1)]
        spans = sequence.spans or ((0, END),)
        training.append(sequence.only(tuple((first, min(end, cut)) for first, end in spans if first < cut)))
        validation.append(sequence.only(tuple((max(first, cut), end) for first, end in spans if end > cut)))
    if not validation:
        return chosen
    description = f"{chosen.description} The last {LAST_SHARE:.0%} of each one's training frames validate."
    return Split(training, validation, chosen.test, description)


def held_out(sequences: Sequence[SequenceInfo], share: float = VALIDATION_SHARE) -> set[int]:
    """About `share` of the sequences.

    Sequences that have a subject in common, or are copies of one recording, stay on one side. The choice
    depends on their content alone, so every run and every seed agrees on it.
    """
    linked, first_with = DisjointSet(range(len(sequences))), dict[str, int]()
    for index, sequence in enumerate(sequences):
        for key in (sequence.fingerprint, *sequence.metadata.subjects):
            linked.merge(index, first_with.setdefault(key, index))
    groups = sorted(linked.subsets(), key=lambda group: min(sequences[index].fingerprint for index in group))
    chosen: set[int] = set()
    for group in groups:
        if len(chosen) + len(group) <= share * len(sequences):
            chosen |= group
    return chosen if chosen or len(groups) < 2 or not share else min(groups, key=len)


def _labelled(sequences: list[StoredSequence]) -> list[StoredSequence]:
    return [sequence for sequence in sequences if sequence.labelled_numbers()]


def _all_but(spans: FrameSpans) -> FrameSpans:
    others, start = [], 0
    for first, end in sorted(spans):
        if start < first:
            others.append((start, first))
        start = max(start, end)
    return (*others, (start, END))
