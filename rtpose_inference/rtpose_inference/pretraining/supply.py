"""Makes examples in other processes, while the networks train in this one."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np

from rtpose_core.compute.large_buffers import reuse_large_buffers
from rtpose_core.compute.parallel import THREADS
from rtpose_driver.simulator.people.motion import Motion
from rtpose_driver.simulator.people.motion_files import read_motions
from rtpose_driver.simulator.points.cast import Repertoire
from rtpose_driver.sources.source import Source
from rtpose_inference.pretraining.clips import Clip, simulated_clip
from rtpose_inference.pretraining.examples import FinderExample, PoserExample, examples_of
from rtpose_inference.pretraining.real_clips import labelled_clips, one_person_clips
from rtpose_inference.pretraining.recipe import Recipe
from rtpose_inference.pretraining.variation import varied

JOBS_AHEAD = 24

Examples = list[tuple[FinderExample, list[PoserExample]]]


@dataclass
class Material:
    """Everything that clips are made from."""

    recipe: Recipe
    motions: list[Motion]
    labelled: list[Clip]
    one_person: list[Clip]

    @cached_property
    def _repertoire(self) -> Repertoire:
        return Repertoire(self.motions)

    def clip(self, rng: np.random.Generator) -> Clip:
        chance = rng.random()
        if self.labelled and chance < self.recipe.labelled_share:
            return varied(rng, _any_of(rng, self.labelled))
        if self.one_person and chance > 1 - self.recipe.one_person_share:
            return varied(rng, _any_of(rng, self.one_person))
        return simulated_clip(rng, self._repertoire)


def _any_of(rng: np.random.Generator, clips: list[Clip]) -> Clip:
    """A long recording is chosen more often, but not in proportion, since another person teaches more."""
    weights = np.sqrt([clip.time_s[-1] for clip in clips])
    return clips[rng.choice(len(clips), p=weights / weights.sum())]


def read_material(recipe: Recipe, data: Path) -> tuple[Material, list[Source]]:
    """The material, and the recordings that it came from."""
    motions = [motion for name in recipe.motions for motion in read_motions(data / name)]
    material = Material(
        recipe, [motion for motion in motions if motion.subject not in recipe.held_out_subjects], [], []
    )
    all_sources = []
    for recordings, read, clips in (
        (recipe.labelled, labelled_clips, material.labelled),
        (recipe.one_person, one_person_clips, material.one_person),
    ):
        for recording in recordings:
            found, sources = read(recording, data)
            clips.extend(found)
            all_sources.extend(sources)
    return material, all_sources


def supplied(material: Material, first_step: int) -> Generator[Examples]:
    """The examples of one step after another, without end. Close it to stop its processes."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for the workers, which have a core each
    spawn = multiprocessing.get_context("spawn")
    workers = max(min(THREADS - 1, 8), 1)
    pool = ProcessPoolExecutor(workers, spawn, initializer=_start_worker, initargs=(material,))
    pending: deque[Future[Examples]] = deque()
    try:
        for job in count():
            pending.append(pool.submit(_made, (material.recipe.seed, first_step, job)))
            if len(pending) > JOBS_AHEAD:
                yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


_worker_material: list[Material] = []


def _start_worker(material: Material) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the trainer, which then stops its workers
    reuse_large_buffers()
    _worker_material.append(material)
    threading.Thread(target=_end_with_trainer, daemon=True).start()


def _end_with_trainer() -> None:
    """A trainer that is killed cannot stop its workers."""
    trainer = multiprocessing.parent_process()
    assert trainer is not None
    trainer.join()
    os._exit(1)


def _made(seed: tuple[int, ...]) -> Examples:
    (material,) = _worker_material
    rng = np.random.default_rng(seed)
    return [examples_of(material.clip(rng)) for _ in range(material.recipe.clips_per_step)]
