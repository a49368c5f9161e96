"""Finds and checks the recordings that the commands `convert`, `train` and `evaluate` are given."""

from collections import defaultdict
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Status
from rtpose_core.progress import note, with_progress
from rtpose_dataset.store.dataset import is_dataset
from rtpose_dataset.store.sequence import LabelledSource, labels_digest
from rtpose_driver.sources.opening import SourceSpec, opened
from rtpose_driver.sources.source import Source
from rtpose_driver.sources.stored.download import sequence_folders


def datasets_and_others(specs: list[SourceSpec]) -> tuple[list[Path], list[SourceSpec]]:
    """Sort inputs into datasets, and sources that still have to be converted."""
    datasets = []
    others = []
    for spec in specs:
        if is_dataset(Path(spec.location)):
            datasets.append(Path(spec.location))
        else:
            others.append(spec)
    return datasets, others


def checked_sources(specs: list[SourceSpec]) -> list[LabelledSource]:
    """Open each source, check its labels, and leave out copies of an earlier one.

    A collection, such as the paper's download or a clone of MARS, stands for all the recordings in it.
    """
    labelled: list[LabelledSource] = []
    copies = _CopyFinder()
    for spec in with_progress(specs, "Checking inputs", unit="input"):
        members = spec.members()
        if members:
            labelled += _usable_members(spec, members, copies)
            continue
        source = opened(spec)
        checked = _labelled_source(spec, source)
        if not copies.is_copy(source):
            labelled.append(checked)
    return labelled


def _labelled_source(spec: SourceSpec, source: Source) -> LabelledSource:
    """Reads every label, so that a bad one is found before any work is done."""
    frames = [source.labels(number) for number in source.complete_numbers]
    if all(labels is None or labels.status == Status.REJECTED for labels in frames):
        raise InputError(f"{source.name} has no labels, neither inside it nor in a .labels.jsonl file beside it")
    # This changes whenever the labels or the data do, so that work on other contents is never reused.
    contents = labels_digest(frames) + spec.content_key(source)
    return LabelledSource(spec, source.name, source.info.radar, len(frames), contents)


class _CopyFinder:
    """A recording that is given twice would count twice, or be on both sides of a split."""

    def __init__(self) -> None:
        self._names_by_fingerprint: dict[str, str] = {}

    def is_copy(self, source: Source) -> bool:
        """Whether an earlier call got the same recording. If so, the user is told."""
        if source.info.simulated:  # scenes with one seed may begin alike
            return False
        original = self._names_by_fingerprint.get(source.fingerprint)
        if original is None:
            self._names_by_fingerprint[source.fingerprint] = source.name
            return False
        note(f"Skipping {source.name}: its radar data is a copy of that of {original}.")
        return True


def _usable_members(collection: SourceSpec, members: list[SourceSpec], copies: _CopyFinder) -> list[LabelledSource]:
    """The recordings of a collection. Those that cannot be used are named and left out.

    A remark or a fault that several recordings share is printed once.
    """
    is_rtpose_download = bool(sequence_folders(Path(collection.location)))
    if is_rtpose_download and not collection.names_calibration():
        raise InputError(
            f"{collection.location} holds real cascade captures: pass --calibration with the authors' "
            "calibrateResults_high.mat, from their code repository"
        )
    usable: list[LabelledSource] = []
    all_remarks: list[str] = []
    skipped_by_reason: dict[str, list[str]] = defaultdict(list)
    for spec in with_progress(members, "Checking sequences", unit="sequence"):
        try:
            source = spec.open()
            all_remarks += source.remarks()
            checked = _labelled_source(spec, source)
            if not copies.is_copy(source):
                usable.append(checked)
        except InputError as error:
            skipped_by_reason[str(error)].append(Path(spec.location).name)
    faults = [f"sequence {', '.join(names)}: {reason}" for reason, names in skipped_by_reason.items()]
    if faults and not usable:
        raise InputError(f"no sequence of {collection.location} can be used; {faults[0]}")
    for remark in dict.fromkeys(all_remarks):
        note(remark)
    for fault in faults:
        note(f"Skipping {fault}.")
    return usable
