"""A dataset on disk: a Zarr group with a manifest, and a numbered folder for each sequence."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import zarr
from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import atomic_output
from rtpose_core.frames.grid import Cloud, Grid, Levelled
from rtpose_core.schema import Frozen, validated
from rtpose_dataset.store.arrays import read_attributes
from rtpose_dataset.store.stored_sequence import StoredSequence

MAX_SEQUENCES = 10**6
OWN_FILE = re.compile(
    r"zarr\.json"
    r"|\d{6}/zarr\.json"
    r"|\d{6}/(frames|joints|ids|values|where|points|cloud)/(zarr\.json|c(/\d+)+)"
    r"|\..*\.partial-.*"
    r"|(.*/)?\.DS_Store"
)


class Manifest(Frozen):
    """The attributes of the dataset's own group."""

    format: Literal["rtpose-dataset"]
    version: Literal[1, 2, 3]
    grid: Grid
    sequences: int = Field(ge=1, le=MAX_SEQUENCES)
    plan: str
    """A hash of the inputs, so that only the same command resumes an unfinished dataset."""


def version_for(grid: Grid) -> int:
    """Only a dataset of clouds needs version 3, so the others still open in a program that knows version 2."""
    return 3 if isinstance(grid.recipe, Cloud) else 2


def is_dataset(path: Path) -> bool:
    return (path / "zarr.json").is_file()


def foreign_files(dataset: Path) -> list[Path]:
    """The files in a dataset's folder that are not a part of it."""
    files = (path for path in dataset.rglob("*") if not path.is_dir())
    return sorted(file for file in files if not OWN_FILE.fullmatch(file.relative_to(dataset).as_posix()))


def sequence_folder(dataset: Path, index: int) -> Path:
    return dataset / f"{index:06d}"


def read_manifest(dataset: Path) -> Manifest:
    return validated(Manifest, read_attributes(dataset), dataset / "zarr.json")


def unfinished(dataset: Path, manifest: Manifest) -> list[int]:
    """The indices of the sequences that are not written yet."""
    written = {int(path.name) for path in dataset.glob("[0-9]" * 6) if path.is_dir()}
    return [index for index in range(manifest.sequences) if index not in written]


def create(dataset: Path, manifest: Manifest) -> None:
    """Make a dataset that has none of its sequences yet."""
    with atomic_output(dataset) as scratch:
        zarr.create_group(scratch, attributes=manifest.model_dump(mode="json"))


class Dataset:
    """A finished dataset. Opening it reads its manifest and each sequence's attributes, and none of its arrays."""

    def __init__(self, path: Path) -> None:
        manifest = read_manifest(path)
        missing = unfinished(path, manifest)
        if missing:
            raise InputError(
                f"{path} lacks {len(missing)} of its {manifest.sequences} sequences; "
                "run the same convert again to finish it"
            )
        self.path = path
        self.grid = manifest.grid
        folders = (sequence_folder(path, index) for index in range(manifest.sequences))
        self.sequences = [StoredSequence(folder, manifest.grid, manifest.plan) for folder in folders]

    def sequences_for(self, grid: Grid, *, points_only: bool = False) -> list[StoredSequence]:
        """The sequences for a model on `grid`. A model that reads only points can also use a dense dataset."""
        if not _suits(self.grid, grid, points_only=points_only):
            field = next(name for name, value in grid if value != getattr(self.grid, name))
            raise InputError(
                f"{self.path} holds tensors on another grid than this model's: its {field} is "
                f"({getattr(self.grid, field)}), not ({getattr(grid, field)}). "
                "Convert again with the model's --preset or --grid"
            )
        if points_only:
            return [sequence.points_only(grid) for sequence in self.sequences]
        return list(self.sequences)


def read_dataset(path: Path, grid: Grid | None = None, *, points_only: bool = False) -> list[StoredSequence]:
    """The sequences of a finished dataset, which must suit the model's `grid` if that is given."""
    dataset = Dataset(path)
    if grid is None:
        return dataset.sequences
    return dataset.sequences_for(grid, points_only=points_only)


def contents_digest(sequences: Iterable[StoredSequence]) -> str:
    """A digest of everything that the datasets of these sequences were made from."""
    plans = dict.fromkeys(sequence.plan for sequence in sequences)
    return hashlib.sha256(" ".join(plans).encode()).hexdigest()[:16]


def _suits(stored: Grid, wanted: Grid, *, points_only: bool) -> bool:
    if not points_only:
        return stored == wanted
    # The stored points depend only on how they were found, and on whether they were levelled.
    if isinstance(stored.recipe, Levelled) or isinstance(wanted.recipe, Levelled):
        return stored.recipe == wanted.recipe
    return stored.cfar == wanted.cfar
