"""Turns labelled sources into a dataset."""

import hashlib
import math
import shutil
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

from rtpose_core.errors import InputError
from rtpose_core.grid import Grid, Sharpened, Upstream
from rtpose_core.outputs import check_output, check_space
from rtpose_core.parallel import THREADS
from rtpose_core.progress import note, progress_bar
from rtpose_dataset import store
from rtpose_dataset.inputs import Checked
from rtpose_dataset.sequence import SourceSequence, check_same_rig

SPARSE_FRAME_BYTES = 20_000
"""Generous for a crowded, cluttered room."""


def frame_bytes(grid: Grid, loops: int) -> int:
    if isinstance(grid.recipe, Sharpened):
        return SPARSE_FRAME_BYTES
    return 2 * math.prod(grid.shape) * (loops // 2 if isinstance(grid.recipe, Upstream) else loops)


def convert(sources: list[Checked], grid: Grid, dataset: Path, *, force: bool = False, reuse: bool = False) -> None:
    """An unfinished dataset of the same inputs is continued. So is a finished one, if `reuse` is set."""
    check_same_rig(sources)
    plan = hashlib.sha256("".join(f"{s.spec.model_dump_json()}{s.frames}" for s in sources).encode()).hexdigest()
    manifest = store.Manifest(format="rtpose-dataset", version=1, grid=grid, sequences=len(sources), plan=plan)
    same = not force and store.is_dataset(dataset) and store.read_manifest(dataset) == manifest
    todo = store.unfinished(dataset, manifest) if same else list(range(len(sources)))
    resuming = same and (reuse or bool(todo))
    if resuming and not todo:
        return
    if not resuming:
        check_output(dataset, force=force, inputs=[source.spec.location for source in sources])
        if dataset.exists() and not store.is_dataset(dataset) and (dataset.is_file() or any(dataset.iterdir())):
            raise InputError(f"{dataset} is not a dataset, so --force does not replace it")

    frames = sum(sources[index].frames for index in todo)
    needed = frames * frame_bytes(grid, sources[0].radar.chirp.loops)
    note(
        f"{'Resuming: ' if resuming else ''}{len(todo)} sequences and {frames:,} frames to convert, "
        f"which need up to {needed / 1e6:,.1f} MB of disk."
    )
    check_space(dataset.resolve().parent, needed)
    if not resuming:
        store.create(dataset, manifest)
    for leftover in dataset.glob(".*.partial-*"):
        shutil.rmtree(leftover)
    _write(sources, todo, grid, dataset, frames)


def _write(sources: list[Checked], todo: list[int], grid: Grid, dataset: Path, frames: int) -> None:
    """Sequences run side by side, so that one's reading and compressing overlaps another's processing."""
    stop = threading.Event()
    with progress_bar("Converting", frames) as bar, ThreadPoolExecutor(THREADS) as pool:

        def on_frame() -> None:
            if stop.is_set():
                raise CancelledError
            bar.update()

        def write(index: int) -> None:
            sequence = SourceSequence(sources[index].spec.open(), grid)
            store.write_sequence(store.sequence_folder(dataset, index), sequence, on_frame)

        try:
            list(pool.map(write, todo))
        finally:
            stop.set()
