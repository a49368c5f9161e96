"""One sequence on disk: a Zarr group of arrays, which docs/formats.md lists."""

import math
from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from itertools import islice, pairwise, repeat
from pathlib import Path
from typing import Self

import numpy as np
import zarr
from jaxtyping import Bool, Float16, Float32, Float64, Int64, UInt32
from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.files.outputs import atomic_output
from rtpose_core.frames.frames import (
    CLOUD_COLUMNS,
    KEPT_POINTS,
    MAX_CLOUD_POINTS,
    POINT_COLUMNS,
    DenseTensor,
    Entries,
    Header,
    SparseTensor,
    is_usable_cloud,
    no_points,
)
from rtpose_core.frames.grid import Cloud, Grid, SparseRecipe
from rtpose_core.people.skeleton import Joint, Labels, Person, Status, checked_joints
from rtpose_core.schema import validated
from rtpose_dataset.store.arrays import ZarrArray, create_array, damaged, read_attributes, read_rows
from rtpose_dataset.store.label_table import UNLABELLED, LabelTable
from rtpose_dataset.store.sequence import Example, LabelledSequence, SequenceInfo

MAX_FRAMES = 2**22
MAX_PEOPLE = 1000

# The columns of a sequence's `frames` table. The last two count the frame's rows in other arrays.
NUMBER, STAMP_NS, STATUS, PEOPLE, ENTRIES = range(5)
LOWEST_ROW = (0, 0, UNLABELLED, 0, 0)
HIGHEST_ROW = (MAX_FRAMES * 2**10, 2**62, max(Status), MAX_PEOPLE, 2**31)

ENTRIES_PER_CHUNK = 2**18
CLOUD_POINTS_PER_CHUNK = 2**15
SPARSE_FRAMES_PER_BLOCK = 100
"""Sparse tensors are small, so this many are written and read at once."""


class _SequenceAttributes(SequenceInfo):
    velocities_mps: tuple[float, ...] = Field(min_length=1, max_length=1024)
    scale: float = Field(ge=1e-20, le=1e20)


def write_sequence(folder: Path, sequence: LabelledSequence, on_frame: Callable[[], object]) -> None:
    """Store a sequence, and call `on_frame` after each frame. The folder appears when the sequence is complete."""
    attributes: dict[str, object] = dict(sequence.info)
    frames: list[tuple[int, ...]] = []
    people: list[Person] = []
    points: list[np.ndarray] = []
    with atomic_output(folder) as scratch:
        tensors = _TensorWriter(scratch, sequence.grid)
        for tensor, labels in sequence.examples():
            stored_rows = tensors.add(tensor)
            status = labels.status if labels else UNLABELLED
            present = labels.people if labels else ()
            frames.append((tensor.number, tensor.header.stamp_ns, status, len(present), stored_rows))
            people.extend(present)
            points.append(tensor.points)
            attributes.update(velocities_mps=tensor.velocities_mps.tolist(), scale=tensor.scale)
            on_frame()
        tensors.flush()

        joints = np.array([person.joints for person in people], np.float32).reshape(-1, len(Joint), 3)
        create_array(scratch / "frames", np.array(frames, np.int64), rows_per_chunk=2**12)
        if not isinstance(sequence.grid.recipe, Cloud):
            create_array(scratch / "points", np.array(points), rows_per_chunk=SPARSE_FRAMES_PER_BLOCK)
        create_array(scratch / "joints", joints, rows_per_chunk=2**10)
        create_array(scratch / "ids", np.array([person.id for person in people], np.uint32), rows_per_chunk=2**12)
        attributes["withheld_frames"] = sequence.info.withheld_frames  # known only now
        checked = _SequenceAttributes.model_validate(attributes)
        zarr.open_group(scratch, mode="a", attributes=checked.model_dump(mode="json"))


def _rows_per_chunk(grid: Grid) -> int:
    if isinstance(grid.recipe, Cloud):
        return CLOUD_POINTS_PER_CHUNK
    return ENTRIES_PER_CHUNK if isinstance(grid.recipe, SparseRecipe) else 1


class _TensorWriter:
    """Appends tensors to a sequence's arrays: a dense one as one row, and a sparse one as its entries or its cloud."""

    def __init__(self, folder: Path, grid: Grid) -> None:
        self._folder = folder
        self._frames_per_block = SPARSE_FRAMES_PER_BLOCK if isinstance(grid.recipe, SparseRecipe) else 1
        self._rows_per_chunk = _rows_per_chunk(grid)
        self._arrays: dict[str, ZarrArray] = {}
        self._waiting: list[dict[str, np.ndarray]] = []

    def add(self, tensor: DenseTensor | SparseTensor) -> int:
        """Returns how many rows the tensor takes."""
        rows: dict[str, np.ndarray]
        if isinstance(tensor, DenseTensor):
            rows = {"values": tensor.values[None]}
        elif isinstance(tensor.grid.recipe, Cloud):
            rows = {"cloud": tensor.cloud}
        else:
            rows = {"where": tensor.entries.where, "values": tensor.entries.values}
        self._waiting.append(rows)
        if len(self._waiting) == self._frames_per_block:
            self.flush()
        return len(rows["cloud"] if "cloud" in rows else rows["values"])

    def flush(self) -> None:
        if not self._waiting:
            return
        for name in self._waiting[0]:
            data = np.concatenate([rows[name] for rows in self._waiting])
            if name in self._arrays:
                self._arrays[name].append(data)
            else:
                self._arrays[name] = create_array(self._folder / name, data, self._rows_per_chunk)
        self._waiting = []


class _LabelArrays:
    """A sequence's small arrays. Each is read and checked once, however many parts the sequence is split into."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def frames(self) -> Int64[np.ndarray, "frame column=5"]:
        path = self._folder / "frames"
        table = read_rows(path, np.int64, (len(LOWEST_ROW),), range(1, MAX_FRAMES + 1))
        if ((table < LOWEST_ROW) | (table > HIGHEST_ROW)).any():
            raise damaged(path, "a number in it is out of range")
        return table

    @cached_property
    def ids(self) -> UInt32[np.ndarray, " person"]:
        return read_rows(self._folder / "ids", np.uint32, (), int(self.frames[:, PEOPLE].sum()))

    @cached_property
    def joints(self) -> Float32[np.ndarray, "person 15 3"]:
        joints = read_rows(self._folder / "joints", np.float32, (len(Joint), 3), int(self.frames[:, PEOPLE].sum()))
        checked_joints(joints, self._folder)
        return joints


def _is_usable(statuses: Int64[np.ndarray, " frame"]) -> Bool[np.ndarray, " frame"]:
    return (statuses == Status.COMPLETE.value) | (statuses == Status.PARTIAL.value)


class StoredSequence(LabelledSequence):
    """One sequence of a dataset."""

    def __init__(self, folder: Path, grid: Grid, plan: str) -> None:
        """`grid` and `plan` are those of the dataset's manifest."""
        self.grid = grid
        self.plan = plan
        self._folder = folder.absolute()
        self._points_only = False
        self._label_arrays = _LabelArrays(self._folder)
        self._attributes = validated(_SequenceAttributes, read_attributes(folder), folder / "zarr.json")
        self.scale = self._attributes.scale

    def points_only(self, grid: Grid) -> Self:
        """The same sequence for a model that reads only points. Its examples are on `grid`, and have no entries."""
        sequence = copy(self)
        sequence.grid = grid
        sequence._points_only = True
        return sequence

    @property
    def _velocities_mps(self) -> Float64[np.ndarray, " doppler"]:
        if isinstance(self.grid.recipe, SparseRecipe):
            return np.array(self.grid.recipe.velocities_mps)
        return np.array(self._attributes.velocities_mps)

    @property
    def channels(self) -> int:
        """How many Doppler bins a tensor has."""
        return len(self._velocities_mps)

    @property
    def info(self) -> SequenceInfo:
        return self._attributes

    @property
    def radar_to_grid(self) -> Float64[np.ndarray, "4 4"]:
        return self.grid.from_radar(self.info.radar.mount)

    def __len__(self) -> int:
        return len(self.frames)

    @property
    def frames(self) -> Int64[np.ndarray, "frame column=5"]:
        return self._label_arrays.frames

    @property
    def stamps_ns(self) -> Int64[np.ndarray, " frame"]:
        return self.frames[:, STAMP_NS]

    @property
    def entry_counts(self) -> Int64[np.ndarray, " frame"]:
        return self.frames[:, ENTRIES]

    def _statuses(self) -> Int64[np.ndarray, " frame"]:
        """A frame that is not selected counts as unlabelled."""
        if self.spans is None:
            return self.frames[:, STATUS]
        is_selected = [self.is_selected(number) for number in self.frames[:, NUMBER].tolist()]
        return np.where(is_selected, self.frames[:, STATUS], UNLABELLED)

    def labelled_numbers(self) -> list[int]:
        """The numbers of the selected frames that have labels which are not rejected."""
        return self.frames[_is_usable(self._statuses()), NUMBER].tolist()

    def labels(self) -> list[Labels | None]:
        """The labels of every frame, in the radar's frame. A frame that is unlabelled or not selected has None."""
        ids = self._label_arrays.ids.tolist()
        joints = self._label_arrays.joints.astype(float)
        people = (Person(person_id, 1.0, pose) for person_id, pose in zip(ids, joints, strict=True))
        labels: list[Labels | None] = []
        for status, count in zip(self._statuses().tolist(), self.frames[:, PEOPLE].tolist(), strict=True):
            present = tuple(islice(people, count))
            labels.append(None if status == UNLABELLED else Labels(present, Status(status)))
        return labels

    def label_table(self) -> LabelTable:
        """The same labels as arrays, without their ids."""
        statuses = self._statuses()
        is_usable = _is_usable(statuses)
        counts = self.frames[:, PEOPLE]
        joints = self._label_arrays.joints[is_usable.repeat(counts)].astype(float)
        return LabelTable(statuses, counts * is_usable, joints)

    def dense(self, index: int) -> Float16[np.ndarray, "doppler z y x"]:
        """The tensor of one frame of a dense dataset."""
        shape = (self.channels, *self.grid.shape)
        return read_rows(self._folder / "values", np.float16, shape, len(self), slice(index, index + 1))[0]

    def entries(self) -> Iterator[Entries]:
        """The tensor of each frame of a sparse dataset."""
        for block, edges in zip(self.entry_blocks(), self._block_edges(), strict=True):
            for start, end in pairwise(edges - edges[0]):
                yield Entries(block.where[start:end], block.values[start:end])

    def entry_blocks(self) -> Iterator[Entries]:
        """The same entries, with those of many frames joined. `entry_counts` tells them apart."""
        self._refuse_clouds()
        total = int(self.entry_counts.sum())
        for edges in self._block_edges():
            rows = slice(edges[0], edges[-1])
            where = read_rows(self._folder / "where", np.int32, (), total, rows)
            values = read_rows(self._folder / "values", np.float16, (), total, rows)
            block = Entries(where, values)
            if not block.fit_in(self.channels * math.prod(self.grid.shape)):
                raise damaged(self._folder, "an entry is not finite, or lies outside the grid")
            yield block

    def clouds(self) -> Iterator[Float32[np.ndarray, "point 6"]]:
        """The points of each frame of a dataset with the `Cloud` recipe, in the grid's frame."""
        if not isinstance(self.grid.recipe, Cloud):
            raise InputError(f"{self._folder} holds no clouds, which this model reads; convert it with --grid cloud")
        counts = self.entry_counts
        if counts.max() > MAX_CLOUD_POINTS:
            raise damaged(self._folder / "frames", f"a frame has more than {MAX_CLOUD_POINTS:,} points")
        for edges in self._block_edges():
            rows = slice(edges[0], edges[-1])
            points = read_rows(self._folder / "cloud", np.float32, (len(CLOUD_COLUMNS),), int(counts.sum()), rows)
            if not is_usable_cloud(points):
                raise damaged(self._folder / "cloud", "a point is not finite, or is absurdly far away")
            for start, end in pairwise(edges - edges[0]):
                yield points[start:end]

    def _block_edges(self) -> Iterator[Int64[np.ndarray, " frame+1"]]:
        """For each block of frames, the row of a sparse dataset at which each starts, and then the block's end."""
        starts = np.append(0, np.cumsum(self.entry_counts))
        for first_frame in range(0, len(self), SPARSE_FRAMES_PER_BLOCK):
            yield starts[first_frame : first_frame + SPARSE_FRAMES_PER_BLOCK + 1]

    def _refuse_clouds(self) -> None:
        if isinstance(self.grid.recipe, Cloud):
            raise InputError(
                f"{self._folder} is on a cloud grid, which this model cannot read; "
                "convert it with the model's --preset, or with --grid room"
            )

    @property
    def has_points(self) -> bool:
        """The first datasets were written without points."""
        return (self._folder / "points").exists()

    def points(self) -> Float16[np.ndarray, "frame 256 5"]:
        """The strongest points of each frame, padded with rows of zeros."""
        self._refuse_clouds()
        if not self.has_points:
            raise InputError(f"{self._folder} holds no CFAR points, which this model reads; convert it again")
        return read_rows(self._folder / "points", np.float16, (KEPT_POINTS, len(POINT_COLUMNS)), len(self))

    def examples(self) -> Iterator[Example]:
        if isinstance(self.grid.recipe, Cloud):
            return self._cloud_examples()
        if isinstance(self.grid.recipe, SparseRecipe):
            return self._sparse_examples()
        return self._dense_examples()

    def _dense_examples(self) -> Iterator[Example]:
        labels = self.labels()
        numbers = self.frames[:, NUMBER].tolist()
        for index in self.indices_to_read(numbers):
            header = Header(int(self.stamps_ns[index]))
            tensor = DenseTensor(header, numbers[index], self.grid, self._velocities_mps, self.dense(index), self.scale)
            yield Example(tensor, labels[index])

    def _cloud_examples(self) -> Iterator[Example]:
        labels = self.labels()
        numbers = self.frames[:, NUMBER].tolist()
        wanted = set(self.indices_to_read(numbers))
        radar_to_grid = self.radar_to_grid
        for index, cloud in enumerate(self.clouds()):
            if index in wanted:
                header = Header(int(self.stamps_ns[index]))
                tensor = SparseTensor.of_cloud(header, numbers[index], self.grid, cloud, radar_to_grid)
                yield Example(tensor, labels[index])

    def _sparse_examples(self) -> Iterator[Example]:
        labels = self.labels()
        numbers = self.frames[:, NUMBER].tolist()
        wanted = set(self.indices_to_read(numbers))
        velocities_mps = self._velocities_mps
        radar_to_grid = self.radar_to_grid
        all_points = self.points() if self.has_points or self._points_only else repeat(no_points())
        all_entries = repeat(Entries.none()) if self._points_only else self.entries()
        for index, (number, entries, points) in enumerate(zip(numbers, all_entries, all_points, strict=False)):
            if index in wanted:
                header = Header(int(self.stamps_ns[index]))
                tensor = SparseTensor(header, number, self.grid, velocities_mps, entries, points, radar_to_grid)
                yield Example(tensor, labels[index])
