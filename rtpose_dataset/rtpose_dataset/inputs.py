"""The sequences behind the INPUTs of convert, train and evaluate."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rtpose_core.errors import InputError
from rtpose_core.grid import Grid
from rtpose_core.progress import note, tracked
from rtpose_core.radar import Radar
from rtpose_dataset.sequence import LabelledSequence, SourceSequence, check_labelled
from rtpose_dataset.store import StoredSequence, is_dataset, read_dataset
from rtpose_driver.sources.download import sequence_folders
from rtpose_driver.sources.opening import SourceSpec, opened


class Checked(NamedTuple):
    """A source that opens and has labels. It is closed again, since there may be thousands."""

    spec: SourceSpec
    name: str
    radar: Radar
    frames: int


def stored_and_others(specs: list[SourceSpec], grid: Grid) -> tuple[list[StoredSequence], list[SourceSpec]]:
    datasets = [spec for spec in specs if is_dataset(Path(spec.location))]
    stored = [sequence for spec in datasets for sequence in read_dataset(Path(spec.location), grid)]
    return stored, [spec for spec in specs if spec not in datasets]


def labelled_sequences(specs: list[SourceSpec], grid: Grid) -> tuple[Iterator[LabelledSequence], int]:
    """Every input as sequences on `grid`, and how many frames they have. Sources are processed as they are read."""
    stored, others = stored_and_others(specs, grid)
    sources = checked_sources(others)
    sequences: Iterator[LabelledSequence] = chain(stored, (SourceSequence(s.spec.open(), grid) for s in sources))
    return sequences, sum(map(len, stored)) + sum(source.frames for source in sources)


def checked_sources(specs: list[SourceSpec]) -> list[Checked]:
    """A whole download stands for its sequences. Those that cannot be used are named and left out."""
    checked = []
    for spec in tracked(specs, "Checking inputs", unit="input"):
        folders = sequence_folders(Path(spec.location))
        checked += list(_usable(spec, folders)) if folders else [_checked(spec)]
    return checked


def _checked(spec: SourceSpec) -> Checked:
    source = opened(spec)
    check_labelled(source)
    return Checked(spec, source.name, source.info.radar, len(source.complete_numbers))


def _usable(download: SourceSpec, folders: Iterable[Path]) -> Iterator[Checked]:
    if download.calibration is None:
        raise InputError(
            f"{download.location} holds real cascade captures: pass --calibration with the authors' "
            "calibrateResults_high.mat, from their code repository"
        )
    faults: list[str] = []
    found = False
    for folder in tracked(folders, "Checking sequences", unit="sequence"):
        try:
            yield _checked(download.model_copy(update={"location": str(folder)}))
            found = True
        except InputError as error:
            faults.append(f"sequence {folder.name}: {error}")
    if not found:
        raise InputError(f"no sequence of {download.location} can be used; {faults[0]}")
    for fault in faults:
        note(f"Skipping {fault}.")
