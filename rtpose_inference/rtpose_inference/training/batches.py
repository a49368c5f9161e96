"""Batches of network input with their truth."""

from typing import NamedTuple

import numpy as np
import torch
from torch.utils.data import Dataset

from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.encodings import NetworkInput, encoding_of
from rtpose_inference.pose_network import Truth
from rtpose_inference.training.augment import augmented
from rtpose_inference.training.samples import Sample, Samples
from rtpose_inference.training.team import Team


class Part(NamedTuple):
    source: NetworkInput
    truth: Truth


class Batch(NamedTuple):
    parts: list[Part]
    """This process's samples, in pieces that fit in memory."""
    people: int
    """In the samples of all processes."""


class Batches(Dataset[Batch]):
    """The batch of each step. It depends only on the seed and the step, however many processes share it."""

    def __init__(
        self, samples: Samples, config: TrainingConfig, steps: range, seed: int, part_size: int, team: Team
    ) -> None:
        self._samples, self._config, self._team = samples, config, team
        self._steps, self._seed, self._part_size = steps, seed, part_size
        self.encoding = encoding_of(config, samples.channels)
        self._order: tuple[int, np.ndarray] = -1, np.empty(0)

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: int) -> Batch:
        first, size = self._steps[index] * self._config.schedule.batch, self._config.schedule.batch
        chosen = [(position, self._index(position)) for position in range(first, first + size)]
        mine = [self._sample(*choice) for choice in chosen[self._team.rank :: self._team.size]]
        parts = [self._part(mine[i : i + self._part_size]) for i in range(0, len(mine), self._part_size)]
        return Batch(parts, sum(len(self._samples.people(index)) for _, index in chosen))

    def _index(self, position: int) -> int:
        epoch, place = divmod(position, len(self._samples))
        if self._order[0] != epoch:
            self._order = epoch, np.random.default_rng([self._seed, 1, epoch]).permutation(len(self._samples))
        return int(self._order[1][place])

    def _sample(self, position: int, index: int) -> tuple[Sample, np.ndarray]:
        """With its people's nudges."""
        sample, schedule = self._samples[index], self._config.schedule
        rng = np.random.default_rng([self._seed, 0, position])
        if schedule.augment:
            sample = augmented(sample, self._config, rng)
        return sample, rng.uniform(-1, 1, (len(sample.joints), schedule.extra_sites, 3))

    def _part(self, drawn: list[tuple[Sample, np.ndarray]]) -> Part:
        samples, nudges = zip(*drawn, strict=True)
        histories, joints, lags, complete = zip(*samples, strict=True)
        truth = Truth(
            joints=torch.from_numpy(np.concatenate(joints)).float(),
            sample=torch.from_numpy(np.repeat(np.arange(len(samples)), [len(people) for people in joints])),
            lag=torch.from_numpy(np.concatenate(lags)),
            complete=torch.tensor(complete),
            nudges=torch.from_numpy(np.concatenate(nudges)).float(),
        )
        return Part(self.encoding.batch(histories), truth)
