"""Random access to the labelled frames of stored sequences."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float16, Float64

from rtpose_core.frames import Entries
from rtpose_core.progress import tracked
from rtpose_core.skeleton import Joint, Status
from rtpose_dataset.store import STAMP_NS, StoredSequence
from rtpose_inference.config import Pillars
from rtpose_inference.inputs import past_frames

MAX_PAST_FRAMES = 1000
ENTRY = np.dtype([("where", np.int32), ("values", np.float16)])


class Sample(NamedTuple):
    tensor: Float16[np.ndarray, "doppler z y x"] | list[Entries | None]
    """Dense values, or a sparse frame for each lag."""
    joints: Float64[np.ndarray, "person 15 3"]
    complete: bool
    gain: float = 1.0


class Samples:
    """Sparse tensors are unpacked once into a mapped scratch file, since a sample reads five small ones."""

    def __init__(self, sequences: Sequence[StoredSequence], pillars: Pillars | None, scratch: Path) -> None:
        self._sequences, self._pillars = sequences, pillars
        self.shape, self.scale = sequences[0].shape, sequences[0].scale
        self._frames: list[tuple[int, int, np.ndarray, bool]] = []
        self._starts: list[np.ndarray] = []
        with tempfile.TemporaryFile(dir=scratch) as file:
            for index, sequence in enumerate(tracked(sequences, "Loading", unit="sequence")):
                for frame, labels in enumerate(sequence.labels()):
                    if labels and (
                        labels.status == Status.COMPLETE or (labels.status == Status.PARTIAL and labels.people)
                    ):
                        joints = np.array([person.joints for person in labels.people]).reshape(-1, len(Joint), 3)
                        self._frames.append((index, frame, joints, labels.status == Status.COMPLETE))
                starts = [file.tell()]
                for entries in sequence.entries() if pillars else ():
                    file.write(np.rec.fromarrays(list(entries), ENTRY).tobytes())
                    starts.append(file.tell())
                self._starts.append(np.array(starts) // ENTRY.itemsize)
            file.write(bytes(ENTRY.itemsize))  # an empty file cannot be mapped
            file.flush()
            self._entries = np.asarray(np.memmap(file, ENTRY, "r"))

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int) -> Sample:
        which, frame, joints, complete = self._frames[index]
        sequence, starts = self._sequences[which], self._starts[which]
        if self._pillars is None:
            return Sample(sequence.dense(frame), joints, complete)
        first = max(frame - MAX_PAST_FRAMES, 0)
        chosen = past_frames(sequence.frames[first : frame + 1, STAMP_NS], self._pillars.lags_s)
        rows = [None if i is None else self._entries[starts[first + i] : starts[first + i + 1]] for i in chosen]
        return Sample([None if row is None else Entries(row["where"], row["values"]) for row in rows], joints, complete)

    def all_joints(self) -> Float64[np.ndarray, "person 15 3"]:
        return np.concatenate([joints for _, _, joints, _ in self._frames])
