"""The sequences behind the INPUTs of convert, train and evaluate."""

from collections import defaultdict
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.progress import note, tracked
from rtpose_dataset.store.dataset import is_dataset
from rtpose_dataset.store.sequence import Checked, checked_labels
from rtpose_driver.sources.download import sequence_folders
from rtpose_driver.sources.opening import SourceSpec, opened, remarks
from rtpose_driver.sources.source import Source


def datasets_and_others(specs: list[SourceSpec]) -> tuple[list[Path], list[SourceSpec]]:
    others = [spec for spec in specs if not is_dataset(Path(spec.location))]
    return [path for spec in specs if is_dataset(path := Path(spec.location))], others


def checked_sources(specs: list[SourceSpec]) -> list[Checked]:
    """A whole download stands for its sequences, and a clone of MARS for its recordings."""
    checked: list[Checked] = []
    originals: dict[str, str] = {}
    for spec in tracked(specs, "Checking inputs", unit="input"):
        if members := spec.members():
            checked += _usable(spec, members, originals)
            continue
        source = opened(spec)
        one = _checked(spec, source)
        if _is_original(source, originals):
            checked.append(one)
    return checked


def _checked(spec: SourceSpec, source: Source) -> Checked:
    contents = checked_labels(source) + spec.content_key(source)
    return Checked(spec, source.name, source.info.radar, len(source.complete_numbers), contents)


def _is_original(source: Source, originals: dict[str, str]) -> bool:
    """A copy would count twice, or be on both sides of a split. `originals` gathers names by fingerprint."""
    if source.info.simulated:  # scenes with one seed may begin alike
        return True
    if source.fingerprint in originals:
        note(f"Skipping {source.name}: its radar data is a copy of that of {originals[source.fingerprint]}.")
        return False
    originals[source.fingerprint] = source.name
    return True


def _usable(collection: SourceSpec, members: list[SourceSpec], originals: dict[str, str]) -> list[Checked]:
    """Those that cannot be used are named and left out. What holds for several is said once."""
    if sequence_folders(Path(collection.location)) and not collection.names_calibration():
        raise InputError(
            f"{collection.location} holds real cascade captures: pass --calibration with the authors' "
            "calibrateResults_high.mat, from their code repository"
        )
    usable: list[Checked] = []
    said: list[str] = []
    skipped: dict[str, list[str]] = defaultdict(list)
    for spec in tracked(members, "Checking sequences", unit="sequence"):
        try:
            source = spec.open()
            said += remarks(source)
            checked = _checked(spec, source)
            if _is_original(source, originals):
                usable.append(checked)
        except InputError as error:
            skipped[str(error)].append(Path(spec.location).name)
    faults = [f"sequence {', '.join(names)}: {reason}" for reason, names in skipped.items()]
    if faults and not usable:
        raise InputError(f"no sequence of {collection.location} can be used; {faults[0]}")
    for text in dict.fromkeys(said):
        note(text)
    for fault in faults:
        note(f"Skipping {fault}.")
    return usable
