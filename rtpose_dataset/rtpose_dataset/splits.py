"""Which sequences are kept out of training."""

from collections.abc import Sequence

from scipy.cluster.hierarchy import DisjointSet

from rtpose_dataset.sequence import SequenceInfo

VALIDATION_SHARE = 0.1


def held_out(sequences: Sequence[SequenceInfo], share: float = VALIDATION_SHARE) -> set[int]:
    """The publisher's test sequences if there are any, and otherwise about `share` of all.

    Sequences that have a subject in common, or are copies of one recording, stay on one side. The choice
    depends on their content alone, so every run and every seed agrees on it.
    """
    if marked := {index for index, sequence in enumerate(sequences) if sequence.metadata.test_only}:
        return marked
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
