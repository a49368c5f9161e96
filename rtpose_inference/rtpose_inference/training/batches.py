"""Batches of network input with the targets of both heads."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float32, Int64
from torch import Tensor
from torch.utils.data import Dataset

from rtpose_core.skeleton import Joint
from rtpose_inference.config import TrainingConfig
from rtpose_inference.inputs import NetworkInput, dense_input, sparse_input
from rtpose_inference.lattice import Lattice
from rtpose_inference.training.augment import augmented
from rtpose_inference.training.samples import Sample, Samples

RADIUS_CELLS = 2
SIGMA_CELLS = (2 * RADIUS_CELLS + 1) / 6
JITTER_CELLS = 0.7


class Batch(NamedTuple):
    source: NetworkInput
    centres: Float32[Tensor, "batch *space"]
    """1 at each pelvis, falling off as a Gaussian; -1 where nothing is known."""
    sites: Int64[Tensor, "site 1+dims"]
    offsets: Float32[Tensor, "site 15 3"]


class Batches(Dataset[list[Batch]]):
    """The batch of each step, in parts that fit in memory. It depends only on the seed and the step."""

    def __init__(
        self, samples: Samples, config: TrainingConfig, steps: range, seed: int, part_size: int, *, training: bool
    ) -> None:
        self._samples, self._config, self._lattice = samples, config, Lattice.of(config)
        self._steps, self._seed, self._part_size, self._training = steps, seed, part_size, training
        self._order: tuple[int, np.ndarray] = -1, np.empty(0)

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: int) -> list[Batch]:
        step, schedule = self._steps[index], self._config.schedule
        rng = np.random.default_rng([self._seed, 0, step])
        samples = [self._sample(step * schedule.batch + i) for i in range(schedule.batch)]
        if self._training and schedule.augment:
            samples = [augmented(sample, self._config.grid, rng) for sample in samples]
        return [self._batch(samples[i : i + self._part_size], rng) for i in range(0, len(samples), self._part_size)]

    def _sample(self, position: int) -> Sample:
        epoch, place = divmod(position, len(self._samples))
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self._seed, 1, epoch]).permutation(len(self._samples))
        return self._samples[self._order[1][place]]

    def _batch(self, samples: list[Sample], rng: np.random.Generator) -> Batch:
        lattice, pillars = self._lattice, self._config.network.pillars
        centres = np.zeros((len(samples), *lattice.shape), np.float32)
        centres[[not sample.complete for sample in samples]] = -1
        owner = np.repeat(np.arange(len(samples)), [len(sample.joints) for sample in samples])
        joints = lattice.in_cells(np.concatenate([sample.joints for sample in samples]))
        sites = lattice.sites(joints[:, Joint.PELVIS])
        inside = lattice.holds(sites)
        owner, joints, sites = owner[inside], joints[inside], sites[inside]
        _draw_peaks(centres, owner, sites)

        extra = self._config.schedule.extra_sites if self._training else 0
        owner, joints = np.tile(owner, 1 + extra), np.tile(joints, (1 + extra, 1, 1))
        beside = joints[len(sites) :, Joint.PELVIS]
        beside = lattice.sites(beside + rng.uniform(-JITTER_CELLS, JITTER_CELLS, beside.shape))
        sites = np.concatenate([sites, beside.clip(0, np.array(lattice.shape) - 1)])

        tensors, gains = (
            [sample.tensor for sample in samples],
            torch.tensor([float(sample.gain) for sample in samples]),
        )
        source: NetworkInput
        if pillars:
            source = sparse_input(tensors, self._samples.shape, pillars.cells)  # type: ignore[arg-type]
            source.value.mul_(gains.repeat_interleave(source.starts[:: centres[0].size].diff()))
        else:
            source = dense_input(tensors, self._samples.scale).mul_(gains.view(-1, 1, 1, 1, 1))
        offsets = torch.from_numpy(joints - lattice.centres(sites)[:, None]).float()
        return Batch(source, torch.from_numpy(centres), torch.from_numpy(np.column_stack([owner, sites])), offsets)


def _draw_peaks(centres: np.ndarray, owner: np.ndarray, sites: np.ndarray) -> None:
    dims = sites.shape[1]
    steps = np.indices((2 * RADIUS_CELLS + 1,) * dims).reshape(dims, -1).T - RADIUS_CELLS
    cells = sites[:, None] + steps
    person, step = np.nonzero(((cells >= 0) & (cells < centres.shape[1:])).all(axis=-1))
    heights = np.exp(-(steps**2).sum(axis=1) / (2 * SIGMA_CELLS**2)).astype(np.float32)
    np.maximum.at(centres, (owner[person], *cells[person, step].T), heights[step])
