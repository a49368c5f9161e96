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
from rtpose_core.frames.frames import CLOUD_COLUMNS, KEPT_POINTS, MAX_CLOUD_POINTS, POINT_COLUMNS
from rtpose_core.frames.grid import Cloud, Grid, SparseRecipe, Upstream
from rtpose_core.progress import note, progress_bar
from rtpose_core.rig.radar import AnyRadar, PointRadar
from rtpose_dataset.store import dataset as store
from rtpose_dataset.store.sequence import LabelledSource, SourceSequence, check_same_rig
from rtpose_dataset.store.stored_sequence import write_sequence
from rtpose_processing.processor import check_grid_suits

FLOAT16_BYTES = 2
POINTS_BYTES = FLOAT16_BYTES * KEPT_POINTS * len(POINT_COLUMNS)
SPARSE_TENSOR_BYTES = 20_000
"""This is more than a crowded, cluttered room needs. It is also a cloud of 800 points, as few radars send."""
FLOAT32_BYTES = 4
FULL_CLOUD_BYTES = FLOAT32_BYTES * MAX_CLOUD_POINTS * len(CLOUD_COLUMNS)


def frame_bytes(grid: Grid, radar: AnyRadar) -> int:
    """The most disk space that one frame takes in a dataset."""
    if isinstance(grid.recipe, Cloud) and not isinstance(radar, PointRadar):
        return FULL_CLOUD_BYTES
    if isinstance(grid.recipe, SparseRecipe) or isinstance(radar, PointRadar):
        return POINTS_BYTES + SPARSE_TENSOR_BYTES
    doppler_bins = radar.chirp.loops
    if isinstance(grid.recipe, Upstream):
        doppler_bins //= 2
    return POINTS_BYTES + FLOAT16_BYTES * doppler_bins * math.prod(grid.shape)


def convert(
    sources: list[LabelledSource],
    grid: Grid,
    dataset: Path,
    *,
    force: bool = False,
    reuse: bool = False,
    cluster: str | None = None,
) -> None:
    """Write one sequence for each source, on this machine or on a Dask `cluster`.

    An unfinished dataset of the same inputs is continued. A finished one is kept if `reuse` is set.
    """
    check_same_rig(sources, grid)
    for source in sources:
        check_grid_suits(grid, source.radar, source.name)
    manifest = _manifest(sources, grid)

    missing: list[int] = []
    if store.is_dataset(dataset) and not force:
        if store.read_manifest(dataset) != manifest:
            raise InputError(
                f"{dataset} exists, and was made from other inputs, labels or settings; --force starts afresh"
            )
        missing = store.unfinished(dataset, manifest)
        if reuse and not missing:
            return
    resuming = bool(missing)
    if not resuming:
        _check_replaceable(dataset, sources, force=force)
        missing = list(range(len(sources)))

    frames = sum(sources[index].frames for index in missing)
    needed_bytes = frames * frame_bytes(grid, sources[0].radar)
    work = f"{len(missing)} sequences and {frames:,} frames to convert"
    if resuming:
        work = f"Resuming: {work}"
    note(f"{work}, which need up to {needed_bytes / 1e6:,.1f} MB of disk.")
    check_space(dataset.resolve().parent, needed_bytes)
    if not resuming:
        store.create(dataset, manifest)
    _write_sequences({index: sources[index] for index in missing}, grid, dataset, cluster)


def _manifest(sources: list[LabelledSource], grid: Grid) -> store.Manifest:
    contents = " ".join(source.contents for source in sources)
    plan = hashlib.sha256(contents.encode()).hexdigest()
    version = store.version_for(grid)
    return store.Manifest(format="rtpose-dataset", version=version, grid=grid, sequences=len(sources), plan=plan)


def _check_replaceable(dataset: Path, sources: list[LabelledSource], *, force: bool) -> None:
    """With --force, only an empty folder or a dataset that holds nothing else is replaced."""
    inputs = [path for source in sources for path in source.spec.inputs()]
    check_output(dataset, force=force, inputs=inputs)
    if not dataset.exists():
        return
    if not store.is_dataset(dataset) and (dataset.is_file() or any(dataset.iterdir())):
        raise InputError(f"{dataset} is not a dataset, so --force does not replace it")
    foreign = store.foreign_files(dataset)
    if foreign:
        raise InputError(f"{foreign[0]} is not a part of the dataset, and would be lost; move it out first")


def _write_sequences(sources: dict[int, LabelledSource], grid: Grid, dataset: Path, cluster: str | None) -> None:
    """The keys of `sources` are the indices of their sequences in the dataset."""
    _remove_partial_sequences(dataset)
    jobs = []
    for index, source in sources.items():
        # A cluster's workers have another working directory, so all paths are made absolute.
        anchored = source._replace(spec=source.spec.anchored())
        jobs.append(partial(_convert_one, anchored, grid, store.sequence_folder(dataset.absolute(), index)))
    frame_counts = [source.frames for source in sources.values()]
    with progress_bar("Converting", sum(frame_counts)) as bar:
        if cluster:
            for finished, _ in on_cluster(cluster, jobs):
                bar.update(frame_counts[finished])
            _remove_partial_sequences(dataset)
        else:
            _run_in_threads(jobs, bar.update)


def _remove_partial_sequences(dataset: Path) -> None:
    """A process that is killed leaves the sequence that it had begun."""
    for leftover in dataset.glob(".*.partial-*"):
        shutil.rmtree(leftover)


def _convert_one(
    source: LabelledSource, grid: Grid, folder: Path, on_frame: Callable[[], object] = lambda: None
) -> None:
    write_sequence(folder, SourceSequence(source, grid, with_points=True), on_frame)


def _run_in_threads(jobs: list[partial[None]], count_frame: Callable[[], object]) -> None:
    """One sequence is read or compressed while another is processed. After a failure, all stop at their next frame."""
    stop = threading.Event()

    def on_frame() -> None:
        if stop.is_set():
            raise CancelledError
        count_frame()

    with ThreadPoolExecutor(THREADS) as pool:
        try:
            list(pool.map(lambda job: job(on_frame), jobs))
        finally:
            stop.set()
