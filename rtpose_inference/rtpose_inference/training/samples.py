"""Random access to the labelled frames of stored sequences."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float16, Float64, Int64

from rtpose_core.compute.background import use_in_background
from rtpose_core.frames.frames import KEPT_POINTS, POINT_COLUMNS, Entries
from rtpose_core.frames.grid import SparseRecipe
from rtpose_core.people.skeleton import Status
from rtpose_core.progress import with_progress
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.store.label_table import LabelTable
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_inference.encodings.history import MISSING, History, TensorContent, past_frames
from rtpose_inference.models.config import ModelConfig

MAX_PAST_FRAMES = 1000
ENTRY_TYPE = np.dtype([("where", np.int32), ("values", np.float16)])
POINT_TABLE_TYPE = np.dtype((np.float16, (KEPT_POINTS, len(POINT_COLUMNS))))


class Sample(NamedTuple):
    """What a network sees at one labelled frame, and the people whom it should find."""

    history: History
    joints: Float64[np.ndarray, "person 15 3"]
    """In the grid's frame, without the labels' offset."""
    lags: Int64[np.ndarray, " person"]
    """The point lag that each person is at. Only networks that read points get the people of past frames."""
    complete: bool
    """Whether everyone in the newest frame is labelled."""


class _RowsByFrame:
    """One array that holds any number of rows for each frame."""

    def __init__(self, rows: np.ndarray, counts: Int64[np.ndarray, " frame"]) -> None:
        self.rows = rows
        self._starts = np.append(0, np.cumsum(counts, dtype=np.int64))

    def __getitem__(self, frame: int) -> np.ndarray:
        return self.rows[self._starts[frame] : self._starts[frame + 1]]

    def gathered(self, frames: Int64[np.ndarray, " frame"]) -> tuple[np.ndarray, Int64[np.ndarray, " row"]]:
        """The rows of several frames, and for each row the index in `frames` of the one that it belongs to."""
        counts = self._starts[frames + 1] - self._starts[frames]
        owners = np.repeat(np.arange(len(frames)), counts)
        rows_before_owner = np.cumsum(counts) - counts
        row_in_frame = np.arange(len(owners)) - rows_before_owner[owners]
        return self.rows[self._starts[frames][owners] + row_in_frame], owners


class _Labels(NamedTuple):
    """The labels of all sequences."""

    targets: Int64[np.ndarray, " sample"]
    """The frames that make samples."""
    is_complete: Bool[np.ndarray, " frame"]
    joints: _RowsByFrame
    """In the grid's frame, without the offset."""


class Samples:
    """One sample for each frame whose labels can be trained on. Frames are numbered through all the sequences.

    A sample reads many frames, so points and sparse tensors are first unpacked into memory-mapped scratch files.
    """

    def __init__(
        self,
        sequences: Sequence[StoredSequence],
        config: ModelConfig,
        scratch: Path,
        label_offset_m: tuple[float, float] = (0, 0),
    ) -> None:
        self.channels = sequences[0].channels
        self._sequences = sequences
        self._scale = sequences[0].scale
        self._tensor_lags_s = config.network.tensor_lags_s
        self._point_lags_s = config.network.point_lags_s
        self._first_frames = np.append(0, np.cumsum([len(sequence) for sequence in sequences]))
        self._stamps_ns = np.concatenate([sequence.stamps_ns for sequence in sequences])
        self._targets, self._is_complete, self._joints = _read_labels(sequences, label_offset_m)

        self._entries: _RowsByFrame | None = None
        if config.reads_tensors and isinstance(config.grid.recipe, SparseRecipe):
            self._entries = _unpacked_entries(sequences, scratch)
        self._points: np.ndarray = np.zeros((1, 0, len(POINT_COLUMNS)))
        if self._point_lags_s:
            self._points = _unpacked_points(sequences, scratch)

    def __len__(self) -> int:
        return len(self._targets)

    def __getitem__(self, index: int) -> Sample:
        frame = int(self._targets[index])
        sequence = int(np.searchsorted(self._first_frames, frame, side="right")) - 1
        tensor_frames = self._past_frames(sequence, frame, self._tensor_lags_s)
        tensors = [self._tensor(sequence, past) for past in tensor_frames.tolist()]
        point_frames = self._past_frames(sequence, frame, self._point_lags_s)
        has_frame = point_frames != MISSING
        history = History(tensors, self._points[point_frames], has_frame, self._scale)

        if self._point_lags_s:
            joints, owners = self._joints.gathered(point_frames[has_frame])
            lags = np.flatnonzero(has_frame)[owners]
        else:
            joints = self._joints[frame]
            lags = np.zeros(len(joints), np.int64)
        return Sample(history, joints, lags, complete=bool(self._is_complete[frame]))

    def _past_frames(self, sequence: int, frame: int, lags_s: Sequence[float]) -> Int64[np.ndarray, " lag"]:
        """For each lag, the frame of the same sequence that had that age, or `MISSING`."""
        if not lags_s:
            return np.empty(0, np.int64)
        first = max(frame - MAX_PAST_FRAMES, self._first_frames[sequence])
        chosen = past_frames(self._stamps_ns[first : frame + 1], lags_s)
        return np.where(chosen == MISSING, MISSING, first + chosen)

    def _tensor(self, sequence: int, frame: int) -> TensorContent | None:
        if frame == MISSING:
            return None
        if self._entries is None:
            return self._sequences[sequence].dense(frame - int(self._first_frames[sequence]))
        rows = self._entries[frame]
        return Entries(rows["where"], rows["values"])

    def people(self, index: int) -> Float64[np.ndarray, "person 15 3"]:
        """The joints of the people in a sample's newest frame."""
        return self._joints[self._targets[index]]

    def all_people(self) -> Float64[np.ndarray, "person 15 3"]:
        """The joints of the people in every frame."""
        return self._joints.rows


def _read_labels(sequences: Sequence[StoredSequence], offset_m: tuple[float, float]) -> _Labels:
    tables = [sequence.label_table() for sequence in sequences]
    in_grid = [transformed(one.radar_to_grid, table.joints) for one, table in zip(sequences, tables, strict=True)]
    whole = LabelTable(
        statuses=np.concatenate([table.statuses for table in tables]),
        people_counts=np.concatenate([table.people_counts for table in tables]),
        joints=np.concatenate(in_grid) - (*offset_m, 0),
    )
    joints = _RowsByFrame(whole.joints, whole.people_counts)
    return _Labels(whole.target_frames(), whole.statuses == Status.COMPLETE, joints)


def _unpacked_entries(sequences: Sequence[StoredSequence], scratch: Path) -> _RowsByFrame:
    def blocks() -> Iterator[np.ndarray]:
        for sequence in with_progress(sequences, "Loading", unit="sequence"):
            for entries in sequence.entry_blocks():
                block = np.empty(len(entries.where), ENTRY_TYPE)
                block["where"] = entries.where
                block["values"] = entries.values
                yield block

    rows = _memory_mapped(blocks(), ENTRY_TYPE, scratch)
    return _RowsByFrame(rows, np.concatenate([sequence.entry_counts for sequence in sequences]))


def _unpacked_points(sequences: Sequence[StoredSequence], scratch: Path) -> Float16[np.ndarray, "frame+1 row 5"]:
    """The rows that no frame fills are left out. The extra last frame is all zeros, and `MISSING` indexes it."""
    most_rows = 1

    def tables() -> Iterator[np.ndarray]:
        nonlocal most_rows
        for sequence in sequences:
            points = sequence.points()
            snr_bits = points[..., -1].view(np.uint16)  # NumPy counts integers far faster than float16
            most_rows = max(most_rows, int(np.count_nonzero(snr_bits, axis=1).max()))
            yield points

    points = _memory_mapped(tables(), POINT_TABLE_TYPE, scratch)
    return points[:, :most_rows]


def _memory_mapped(blocks: Iterable[np.ndarray], row_type: np.dtype, scratch: Path) -> np.ndarray:
    """The rows of all blocks and then one row of zeros, in a file that disappears with the array."""
    with tempfile.TemporaryFile(dir=scratch) as file:
        use_in_background(file.write, (block.tobytes() for block in blocks))
        file.write(bytes(row_type.itemsize))
        file.flush()
        return np.asarray(np.memmap(file, row_type, "r"))
