"""The sequences behind the INPUTs of convert, train and evaluate."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.grid import Grid
from rtpose_core.progress import note, tracked
from rtpose_dataset.sequence import Checked, LabelledSequence, SourceSequence, checked_labels
from rtpose_dataset.store import is_dataset, read_dataset
from rtpose_driver.sources.download import sequence_folders
from rtpose_driver.sources.opening import SourceSpec, opened, remarks
from rtpose_driver.sources.source import Source


def datasets_and_others(specs: list[SourceSpec]) -> tuple[list[Path], list[SourceSpec]]:
    others = [spec for spec in specs if not is_dataset(Path(spec.location))]
    return [path for spec in specs if is_dataset(path := Path(spec.location))], others


def labelled_sequences(
    specs: list[SourceSpec], grid: Grid, *, points_only: bool = False
) -> tuple[Iterator[LabelledSequence], int]:
    """Every input as sequences on `grid`, and how many frames they have. Sources are processed as they are read."""
    datasets, others = datasets_and_others(specs)
    stored = [sequence for dataset in datasets for sequence in read_dataset(dataset, grid, points_only=points_only)]
    sources = checked_sources(others)
    sequences: Iterator[LabelledSequence] = chain(stored, (SourceSequence(source, grid) for source in sources))
    return sequences, sum(map(len, stored)) + sum(source.frames for source in sources)


def checked_sources(specs: list[SourceSpec]) -> list[Checked]:
    """A whole download stands for its sequences, and a clone of MARS for its recordings."""
    checked: list[Checked] = []
    for spec in tracked(specs, "Checking inputs", unit="input"):
        if members := spec.members():
            checked += _usable(spec, members)
        else:
            checked.append(_checked(spec, opened(spec)))
    return checked


def _checked(spec: SourceSpec, source: Source) -> Checked:
    return Checked(spec, source.name, source.info.radar, len(source.complete_numbers), checked_labels(source))


def _usable(collection: SourceSpec, members: list[SourceSpec]) -> list[Checked]:
    """Those that cannot be used are named and left out. What holds for several is said once."""
    if sequence_folders(Path(collection.location)) and not collection.names_calibration():
        raise InputError(
            f"{collection.location} holds real cascade captures: pass --calibration with the authors' "
            "calibrateResults_high.mat, from their code repository"
        )
    usable: dict[str, Checked] = {}
    said: list[str] = []
    skipped: dict[str, list[str]] = defaultdict(list)
    for spec in tracked(members, "Checking sequences", unit="sequence"):
        try:
            source = spec.open()
            said += remarks(source)
            checked = _checked(spec, source)
            if source.fingerprint in usable:
                raise InputError(f"its radar data is a copy of that of {usable[source.fingerprint].name}")
            usable[source.fingerprint] = checked
        except InputError as error:
            skipped[str(error)].append(Path(spec.location).name)
    faults = [f"sequence {', '.join(names)}: {reason}" for reason, names in skipped.items()]
    if not usable:
        raise InputError(f"no sequence of {collection.location} can be used; {faults[0]}")
    for text in dict.fromkeys(said):
        note(text)
    for fault in faults:
        note(f"Skipping {fault}.")
    return list(usable.values())
