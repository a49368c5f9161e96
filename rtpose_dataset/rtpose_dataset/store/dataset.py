"""The dataset on disk: a Zarr group, with one group of arrays for each sequence."""

import hashlib
import math
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import islice, repeat
from pathlib import Path
from typing import Any, Literal

import numpy as np
import zarr
from jaxtyping import Float16, Float64
from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import whole
from rtpose_core.frames.frames import KEPT_POINTS, POINT_COLUMNS, DenseTensor, Entries, Header, SparseTensor, no_points
from rtpose_core.frames.grid import Grid, Levelled, SparseRecipe
from rtpose_core.people.skeleton import Joint, Labels, Person, Status, checked_joints
from rtpose_core.schema import Frozen, read_json, validated
from rtpose_dataset.store.arrays import create_array, damaged, read_rows
from rtpose_dataset.store.sequence import Example, LabelledSequence, SequenceInfo

VERSION = 2
UNLABELLED = -1
NUMBER, STAMP_NS, STATUS, PEOPLE, ENTRIES = range(5)
"""The columns of a sequence's `frames` table. The last two count rows of other arrays."""
ENTRIES_PER_CHUNK = 2**18
SPARSE_FRAMES_PER_WRITE = 100
MAX_SEQUENCES, MAX_FRAMES, MAX_PEOPLE = 10**6, 2**22, 1000
OWN_FILE = re.compile(
    r"zarr\.json|\d{6}/(zarr\.json|(frames|joints|ids|values|where|points)/(zarr\.json|c(/\d+)+))"
    r"|\..*\.partial-.*|(.*/)?\.DS_Store"
)


class Manifest(Frozen):
    format: Literal["rtpose-dataset"]
    version: Literal[1, 2]
    grid: Grid
    sequences: int = Field(ge=1, le=MAX_SEQUENCES)
    plan: str
    """A hash of the inputs, so that only the same command resumes an unfinished dataset."""


class _Attributes(SequenceInfo):
    velocities_mps: tuple[float, ...] = Field(min_length=1, max_length=1024)
    scale: float = Field(ge=1e-20, le=1e20)


def is_dataset(path: Path) -> bool:
    return (path / "zarr.json").is_file()


def foreign_files(dataset: Path) -> list[Path]:
    """What someone else keeps in a dataset's folder."""
    paths = (path for path in dataset.rglob("*") if not path.is_dir())
    return sorted(path for path in paths if not OWN_FILE.fullmatch(path.relative_to(dataset).as_posix()))


def sequence_folder(dataset: Path, index: int) -> Path:
    return dataset / f"{index:06d}"


def _attributes(group: Path) -> Any:
    document = read_json(group / "zarr.json")
    return document.get("attributes") if isinstance(document, dict) else None


def read_manifest(dataset: Path) -> Manifest:
    return validated(Manifest, _attributes(dataset), dataset / "zarr.json")


def unfinished(dataset: Path, manifest: Manifest) -> list[int]:
    there = {int(path.name) for path in dataset.glob("[0-9]" * 6) if path.is_dir()}
    return [index for index in range(manifest.sequences) if index not in there]


def create(dataset: Path, manifest: Manifest) -> None:
    with whole(dataset) as scratch:
        zarr.create_group(scratch, attributes=manifest.model_dump(mode="json"))


def write_sequence(folder: Path, sequence: LabelledSequence, on_frame: Callable[[], object]) -> None:
    """The folder appears when the sequence is complete. SparseRecipe tensors are stored as their entries."""
    sparse = isinstance(sequence.grid.recipe, SparseRecipe)
    frames: list[tuple[int, ...]] = []
    people: list[Person] = []
    points: list[np.ndarray] = []
    attributes: dict[str, Any] = dict(sequence.info)

    def parts() -> Iterator[dict[str, np.ndarray]]:
        for tensor, labels in sequence.examples():
            part = tensor.entries._asdict() if isinstance(tensor, SparseTensor) else {"values": tensor.values[None]}
            status, present = (UNLABELLED, ()) if labels is None else (labels.status, labels.people)
            frames.append((tensor.number, tensor.header.stamp_ns, status, len(present), len(part["values"])))
            people.extend(present)
            points.append(tensor.points)
            attributes.update(velocities_mps=tensor.velocities_mps.tolist(), scale=tensor.scale)
            on_frame()
            yield part

    with whole(folder) as scratch:
        arrays: dict[str, zarr.Array[Any]] = {}
        stream = parts()
        while block := list(islice(stream, SPARSE_FRAMES_PER_WRITE if sparse else 1)):
            for name in block[0]:
                data = np.concatenate([part[name] for part in block])
                if name in arrays:
                    arrays[name].append(data)
                else:
                    arrays[name] = create_array(scratch / name, data, ENTRIES_PER_CHUNK if sparse else 1)
        create_array(scratch / "frames", np.array(frames, np.int64), 2**12)
        create_array(scratch / "points", np.array(points), SPARSE_FRAMES_PER_WRITE)
        create_array(
            scratch / "joints", np.array([p.joints for p in people], np.float32).reshape(-1, len(Joint), 3), 2**10
        )
        create_array(scratch / "ids", np.array([p.id for p in people], np.uint32), 2**12)
        attributes["withheld_frames"] = sequence.info.withheld_frames  # known only now
        zarr.open_group(scratch, mode="a", attributes=_Attributes(**attributes).model_dump(mode="json"))


class StoredSequence(LabelledSequence):
    """`points_only` is the grid of a model that reads only points. The examples are then on it, with no entries."""

    def __init__(self, folder: Path, manifest: Manifest, *, points_only: Grid | None = None) -> None:
        self.grid = points_only or manifest.grid
        self.plan = manifest.plan
        self._folder = folder.absolute()
        self._points_only = points_only is not None
        self._attributes = validated(_Attributes, _attributes(folder), folder / "zarr.json")
        recipe = self.grid.recipe
        self._velocities_mps = (
            recipe.velocities_mps if isinstance(recipe, SparseRecipe) else self._attributes.velocities_mps
        )
        self.channels = len(self._velocities_mps)
        self.scale = self._attributes.scale

    @property
    def info(self) -> SequenceInfo:
        return self._attributes

    @property
    def radar_to_grid(self) -> Float64[np.ndarray, "4 4"]:
        return self.grid.from_radar(self.info.radar.mount)

    def __len__(self) -> int:
        return len(self.frames)

    @cached_property
    def frames(self) -> np.ndarray:
        table = read_rows(self._folder / "frames", np.int64, (5,), range(1, MAX_FRAMES + 1))
        highest = MAX_FRAMES * 2**10, 2**62, max(Status), MAX_PEOPLE, 2**31
        if ((table < (0, 0, UNLABELLED, 0, 0)) | (table > highest)).any():
            raise damaged(self._folder / "frames", "a number in it is out of range")
        return table

    def labelled_numbers(self) -> list[int]:
        """The frames that count, and whose labels are not rejected."""
        rows = self.frames[:, [NUMBER, STATUS]].tolist()
        usable = (Status.COMPLETE, Status.PARTIAL)
        return [number for number, status in rows if status in usable and self.counts(number)]

    def labels(self) -> list[Labels | None]:
        """For every frame, in the radar's frame."""
        total = int(self.frames[:, PEOPLE].sum())
        ids = read_rows(self._folder / "ids", np.uint32, (), total).tolist()
        joints = checked_joints(read_rows(self._folder / "joints", np.float32, (len(Joint), 3), total), self._folder)
        people = iter(Person(id_, 1.0, pose) for id_, pose in zip(ids, joints, strict=True))
        labels: list[Labels | None] = []
        for number, status, count in self.frames[:, [NUMBER, STATUS, PEOPLE]].tolist():
            present = tuple(islice(people, count))
            labels.append(Labels(present, Status(status)) if status != UNLABELLED and self.counts(number) else None)
        return labels

    def dense(self, index: int) -> Float16[np.ndarray, "doppler z y x"]:
        shape = self.channels, *self.grid.shape
        return read_rows(self._folder / "values", np.float16, shape, len(self), slice(index, index + 1))[0]

    def entries(self) -> Iterator[Entries]:
        starts = np.append(0, np.cumsum(self.frames[:, ENTRIES]))
        for first in range(0, len(self), SPARSE_FRAMES_PER_WRITE):
            edges = starts[first : first + SPARSE_FRAMES_PER_WRITE + 1]
            columns = where, values = [
                read_rows(self._folder / name, dtype, (), int(starts[-1]), slice(edges[0], edges[-1]))
                for name, dtype in zip(Entries._fields, (np.int32, np.float16), strict=True)
            ]
            size = self.channels * math.prod(self.grid.shape)
            if not Entries(where, values).fit_in(size):
                raise damaged(self._folder, "an entry is not finite, or lies outside the grid")
            yield from map(Entries, *(np.split(column, edges[1:-1] - edges[0]) for column in columns))

    @property
    def has_points(self) -> bool:
        return (self._folder / "points").exists()

    def points(self) -> Float16[np.ndarray, "frame 256 5"]:
        if not self.has_points:
            raise InputError(f"{self._folder} holds no CFAR points, which this model reads; convert it again")
        return read_rows(self._folder / "points", np.float16, (KEPT_POINTS, len(POINT_COLUMNS)), len(self))

    def examples(self) -> Iterator[Example]:
        velocities = np.array(self._velocities_mps)
        rows, labels = self.frames.tolist(), self.labels()
        places = self.needed(self.frames[:, NUMBER].tolist())
        if not isinstance(self.grid.recipe, SparseRecipe):
            for place in places:
                header, number = Header(rows[place][STAMP_NS]), rows[place][NUMBER]
                tensor = DenseTensor(header, number, self.grid, velocities, self.dense(place), self.scale)
                yield Example(tensor, labels[place])
            return

        wanted, radar_to_grid = set(places), self.radar_to_grid
        all_points = self.points() if self.has_points or self._points_only else repeat(no_points())
        all_entries = repeat(Entries.none()) if self._points_only else self.entries()
        for place, (row, entries, points) in enumerate(zip(rows, all_entries, all_points, strict=False)):
            if place in wanted:
                header = Header(row[STAMP_NS])
                sparse = SparseTensor(header, row[NUMBER], self.grid, velocities, entries, points, radar_to_grid)
                yield Example(sparse, labels[place])


def contents_digest(sequences: Iterable[StoredSequence]) -> str:
    """Of all that their datasets were made from."""
    return hashlib.sha256(" ".join(dict.fromkeys(sequence.plan for sequence in sequences)).encode()).hexdigest()[:16]


def read_dataset(dataset: Path, grid: Grid | None = None, *, points_only: bool = False) -> list[StoredSequence]:
    """`grid` is a model's, which the dataset must suit. A model that reads only points can use a dense one too."""
    manifest = read_manifest(dataset)
    if missing := unfinished(dataset, manifest):
        raise InputError(
            f"{dataset} lacks {len(missing)} of its {manifest.sequences} sequences; "
            "run the same convert again to finish it"
        )
    if grid and not _suits(manifest.grid, grid, points_only=points_only):
        part = next(name for name, value in grid if value != getattr(manifest.grid, name))
        raise InputError(
            f"{dataset} holds tensors on another grid than this model's: its {part} is "
            f"({getattr(manifest.grid, part)}), not ({getattr(grid, part)}). "
            "Convert again with the model's --preset or --grid"
        )
    folders = (sequence_folder(dataset, index) for index in range(manifest.sequences))
    return [StoredSequence(folder, manifest, points_only=grid if points_only else None) for folder in folders]


def _suits(stored: Grid, wanted: Grid, *, points_only: bool) -> bool:
    if not points_only:
        return stored == wanted
    if isinstance(stored.recipe, Levelled) or isinstance(wanted.recipe, Levelled):
        return stored.recipe == wanted.recipe
    return stored.cfar == wanted.cfar
