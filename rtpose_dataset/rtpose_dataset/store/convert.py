"""Turns labelled sources into a dataset."""

import hashlib
import math
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rtpose_core.compute.cluster import on_cluster
from rtpose_core.compute.parallel import THREADS
from rtpose_core.errors import InputError
from rtpose_core.files.outputs import check_output, check_space
from rtpose_core.frames.frames import KEPT_POINTS, POINT_COLUMNS
from rtpose_core.frames.grid import Grid, SparseRecipe, Upstream
from rtpose_core.progress import note, progress_bar
from rtpose_core.rig.radar import AnyRadar, PointRadar
from rtpose_dataset.store import dataset as store
from rtpose_dataset.store.sequence import Checked, SourceSequence, check_same_rig
from rtpose_processing.processor import check_grid_suits

SPARSE_FRAME_BYTES = 20_000
"""Generous for a crowded, cluttered room."""
POINT_BYTES = 2 * KEPT_POINTS * len(POINT_COLUMNS)


def frame_bytes(grid: Grid, radar: AnyRadar) -> int:
    if isinstance(grid.recipe, SparseRecipe) or isinstance(radar, PointRadar):
        return POINT_BYTES + SPARSE_FRAME_BYTES
    loops = radar.chirp.loops
    return POINT_BYTES + 2 * math.prod(grid.shape) * (loops // 2 if isinstance(grid.recipe, Upstream) else loops)


def convert(
    sources: list[Checked],
    grid: Grid,
    dataset: Path,
    *,
    force: bool = False,
    reuse: bool = False,
    cluster: str | None = None,
) -> None:
    """An unfinished dataset of the same inputs is continued. So is a finished one, if `reuse` is set."""
    check_same_rig(sources, grid)
    for source in sources:
        check_grid_suits(grid, source.radar, source.name)
    plan = hashlib.sha256(" ".join(source.contents for source in sources).encode()).hexdigest()
    manifest = store.Manifest(
        format="rtpose-dataset", version=store.VERSION, grid=grid, sequences=len(sources), plan=plan
    )
    same = not force and store.is_dataset(dataset) and store.read_manifest(dataset) == manifest
    todo = store.unfinished(dataset, manifest) if same else list(range(len(sources)))
    resuming = same and (reuse or bool(todo))
    if resuming and not todo:
        return
    if not (same or force) and store.is_dataset(dataset):
        raise InputError(f"{dataset} exists, and was made from other inputs, labels or settings; --force starts afresh")
    if not resuming:
        inputs = [path for source in sources for path in source.spec.inputs()]
        check_output(dataset, force=force, inputs=inputs)
        if dataset.exists() and not store.is_dataset(dataset) and (dataset.is_file() or any(dataset.iterdir())):
            raise InputError(f"{dataset} is not a dataset, so --force does not replace it")
        if dataset.exists() and (strangers := store.foreign_files(dataset)):
            raise InputError(f"{strangers[0]} is not a part of the dataset, and would be lost; move it out first")

    frames = sum(sources[index].frames for index in todo)
    needed = frames * frame_bytes(grid, sources[0].radar)
    note(
        f"{'Resuming: ' if resuming else ''}{len(todo)} sequences and {frames:,} frames to convert, "
        f"which need up to {needed / 1e6:,.1f} MB of disk."
    )
    check_space(dataset.resolve().parent, needed)
    if not resuming:
        store.create(dataset, manifest)
    _tidy(dataset)
    jobs = [
        partial(
            _write,
            sources[i]._replace(spec=sources[i].spec.anchored()),
            grid,
            store.sequence_folder(dataset.absolute(), i),
        )
        for i in todo
    ]
    with progress_bar("Converting", frames) as bar:
        if cluster:
            for number, _ in on_cluster(cluster, jobs):
                bar.update(sources[todo[number]].frames)
            _tidy(dataset)
        else:
            _side_by_side(jobs, bar.update)


def _tidy(dataset: Path) -> None:
    """Remove what killed processes had begun."""
    for leftover in dataset.glob(".*.partial-*"):
        shutil.rmtree(leftover)


def _write(source: Checked, grid: Grid, folder: Path, on_frame: Callable[[], object] = lambda: None) -> None:
    store.write_sequence(folder, SourceSequence(source, grid, with_points=True), on_frame)


def _side_by_side(jobs: list[partial[None]], count: Callable[[], object]) -> None:
    """So that one sequence's reading and compressing overlaps another's processing."""
    stop = threading.Event()

    def on_frame() -> None:
        if stop.is_set():
            raise CancelledError
        count()

    with ThreadPoolExecutor(THREADS) as pool:
        try:
            list(pool.map(lambda job: job(on_frame), jobs))
        finally:
            stop.set()
