"""Random access to the labelled frames of stored sequences."""

import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float64, Int64

from rtpose_core.frames.frames import KEPT_POINTS, POINT_COLUMNS, Entries
from rtpose_core.frames.grid import SparseRecipe
from rtpose_core.people.skeleton import Joint, Labels, Status
from rtpose_core.progress import tracked
from rtpose_core.rig.transforms import transformed
from rtpose_dataset.store.dataset import STAMP_NS, StoredSequence
from rtpose_inference.models.config import ModelConfig
from rtpose_inference.models.history import MISSING, History, TensorContent, past_frames

MAX_PAST_FRAMES = 1000
ENTRY = np.dtype([("where", np.int32), ("values", np.float16)])


class Sample(NamedTuple):
    history: History
    joints: Float64[np.ndarray, "person 15 3"]
    """In the grid's frame, without the labels' offset."""
    lags: Int64[np.ndarray, " person"]
    """Which of the point lags each person is at. Only networks that read points are taught the past."""
    complete: bool


class _Ragged:
    """Rows of an array, in runs of any length."""

    def __init__(self, rows: np.ndarray, counts: Sequence[int]) -> None:
        self.rows = rows
        self.starts = np.append(0, np.cumsum(counts, dtype=np.int64))

    def __getitem__(self, run: int) -> np.ndarray:
        return self.rows[self.starts[run] : self.starts[run + 1]]

    def gathered(self, runs: Int64[np.ndarray, " run"]) -> tuple[np.ndarray, Int64[np.ndarray, " row"]]:
        """The rows of several runs, and for each row its place in `runs`."""
        counts = self.starts[runs + 1] - self.starts[runs]
        place = np.repeat(np.arange(len(runs)), counts)
        within = np.arange(len(place)) - (np.cumsum(counts) - counts)[place]
        return self.rows[self.starts[runs][place] + within], place


class Samples:
    """Points and sparse tensors are unpacked once into mapped scratch files, since a sample reads many frames.

    Frames are counted through all the sequences.
    """

    def __init__(
        self,
        sequences: Sequence[StoredSequence],
        config: ModelConfig,
        scratch: Path,
        label_offset_m: tuple[float, float] = (0, 0),
    ) -> None:
        self._sequences, self._config, self._scratch = sequences, config, scratch
        self.channels = sequences[0].channels
        self._scale = sequences[0].scale
        self._firsts = np.append(0, np.cumsum([len(sequence) for sequence in sequences]))
        self._stamps_ns = np.concatenate([sequence.frames[:, STAMP_NS] for sequence in sequences])
        self._read_labels(label_offset_m)
        network = config.network
        is_sparse = bool(network.tensor_lags_s) and isinstance(config.grid.recipe, SparseRecipe)
        self._entries = self._unpacked_entries() if is_sparse else None
        self._tensor_lags_s, self._point_lags_s = network.tensor_lags_s, network.point_lags_s
        self._points = self._unpacked_points() if self._point_lags_s else np.zeros((1, 0, len(POINT_COLUMNS)))

    def _read_labels(self, offset_m: tuple[float, float]) -> None:
        self._taught: list[tuple[int, bool]] = []
        joints: list[np.ndarray] = []
        counts: list[int] = []
        for first, sequence in zip(self._firsts.tolist(), self._sequences, strict=False):
            labelled = sequence.labels()
            self._taught += [(first + n, labels.status == Status.COMPLETE) for n, labels in taught(labelled).items()]
            poses = [usable_joints(labels) for labels in labelled]
            joints.append(transformed(sequence.radar_to_grid, np.concatenate(poses)) - (*offset_m, 0))
            counts += map(len, poses)
        self._joints = _Ragged(np.concatenate(joints), counts)

    def _unpacked_entries(self) -> _Ragged:
        counts: list[int] = []

        def frames() -> Iterable[np.ndarray]:
            for sequence in tracked(self._sequences, "Loading", unit="sequence"):
                for entries in sequence.entries():
                    counts.append(len(entries.where))
                    yield np.rec.fromarrays(list(entries), ENTRY)

        return _Ragged(self._mapped(frames(), ENTRY), counts)

    def _unpacked_points(self) -> np.ndarray:
        """Without the rows that no frame fills. The last frame, which `MISSING` indexes, is all zeros."""
        filled = [1]

        def blocks() -> Iterable[np.ndarray]:
            for sequence in self._sequences:
                points = sequence.points()
                filled.append(int(np.count_nonzero(points[..., -1].view(np.uint16), axis=1).max()))
                yield points

        row = np.dtype((np.float16, (KEPT_POINTS, len(POINT_COLUMNS))))
        return self._mapped(blocks(), row)[:, : max(filled)]

    def _mapped(self, blocks: Iterable[np.ndarray], row: np.dtype) -> np.ndarray:
        """The blocks' rows, and then one of zeros."""
        with tempfile.TemporaryFile(dir=self._scratch) as file:
            for block in blocks:
                file.write(block.tobytes())
            file.write(bytes(row.itemsize))
            file.flush()
            return np.asarray(np.memmap(file, row, "r"))

    def __len__(self) -> int:
        return len(self._taught)

    def __getitem__(self, index: int) -> Sample:
        frame, complete = self._taught[index]
        which = int(np.searchsorted(self._firsts, frame, side="right")) - 1
        first = max(frame - MAX_PAST_FRAMES, self._firsts[which])

        def aged(lags_s: Sequence[float]) -> tuple[Int64[np.ndarray, " lag"], Bool[np.ndarray, " lag"]]:
            chosen = past_frames(self._stamps_ns[first : frame + 1], lags_s)
            return np.where(chosen == MISSING, MISSING, first + chosen), chosen != MISSING

        frames, _ = aged(self._tensor_lags_s)
        tensors = [None if past == MISSING else self._content(which, past) for past in frames.tolist()]
        frames, has_frame = aged(self._point_lags_s)
        history = History(tensors, self._points[frames], has_frame, self._scale)
        if not self._point_lags_s:
            return Sample(history, self.people(index), np.zeros(len(self.people(index)), np.int64), complete)
        joints, place = self._joints.gathered(frames[has_frame])
        return Sample(history, joints, np.flatnonzero(has_frame)[place], complete)

    def _content(self, which: int, frame: int) -> TensorContent:
        if self._entries is None:
            return self._sequences[which].dense(frame - int(self._firsts[which]))
        rows = self._entries[frame]
        return Entries(rows["where"], rows["values"])

    def people(self, index: int) -> Float64[np.ndarray, "person 15 3"]:
        """Those of a sample's newest frame."""
        return self._joints[self._taught[index][0]]

    def all_people(self) -> Float64[np.ndarray, "person 15 3"]:
        return self._joints.rows


def taught(labelled: Sequence[Labels | None]) -> dict[int, Labels]:
    """The frames whose labels say something."""
    return {
        frame: labels
        for frame, labels in enumerate(labelled)
        if labels and (labels.status == Status.COMPLETE or (labels.status == Status.PARTIAL and labels.people))
    }


def usable_joints(labels: Labels | None) -> Float64[np.ndarray, "person 15 3"]:
    people = labels.people if labels and labels.status != Status.REJECTED else ()
    return np.array([person.joints for person in people]).reshape(-1, len(Joint), 3)
