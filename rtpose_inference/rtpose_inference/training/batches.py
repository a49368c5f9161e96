"""Batches of network input with their truth."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float64
from torch import nn
from torch.utils.data import Dataset

from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.pose_network import NetworkInput, PoseNetwork, Truth
from rtpose_inference.training.augment import augmented
from rtpose_inference.training.process_group import ProcessGroup
from rtpose_inference.training.samples import Sample, Samples

BATCH_NORM_SAMPLES = 4
"""The smallest micro-batch for a network with batch norms. The statistics of one sample are not those of a batch."""
AUGMENTATION_STREAM = 0
ORDER_STREAM = 1
"""These keep apart the random numbers that one seed gives."""


class MicroBatch(NamedTuple):
    """As many samples as go through the network at once."""

    source: NetworkInput
    truth: Truth


class Batch(NamedTuple):
    """This process's share of one step. The gradients of its micro-batches are accumulated."""

    micro_batches: list[MicroBatch]
    people: int
    """The number of labelled people in the samples of all processes."""


class _Draw(NamedTuple):
    """A sample after augmentation, with its part of `Truth.jitter`."""

    sample: Sample
    jitter: Float64[np.ndarray, "person extra_site 3"]


class Batches(Dataset[Batch]):
    """The batch of each step. It depends only on the seed and the step, however many processes share it.

    Training draws one endless stream of samples, shuffled anew for each epoch. A position is a place in that stream.
    """

    def __init__(
        self,
        samples: Samples,
        config: TrainingConfig,
        *,
        steps: range,
        seed: int,
        micro_batch_size: int,
        group: ProcessGroup,
    ) -> None:
        self.encoding = config.build_encoding(samples.channels)
        self._samples = samples
        self._config = config
        self._steps = steps
        self._seed = seed
        self._micro_batch_size = micro_batch_size
        self._group = group
        self._epoch: int | None = None
        self._order = np.empty(0, np.int64)

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: int) -> Batch:
        batch_size = self._config.schedule.batch
        first = self._steps[index] * batch_size
        sample_at = {position: self._sample_index(position) for position in range(first, first + batch_size)}
        own_positions = list(sample_at)[self._group.rank :: self._group.world_size]
        draws = [self._draw(position, sample_at[position]) for position in own_positions]
        size = self._micro_batch_size
        micro_batches = [self._collated(draws[start : start + size]) for start in range(0, len(draws), size)]
        people = sum(len(self._samples.people(sample)) for sample in sample_at.values())
        return Batch(micro_batches, people)

    def _sample_index(self, position: int) -> int:
        epoch, place = divmod(position, len(self._samples))
        if epoch != self._epoch:
            self._order = np.random.default_rng([self._seed, ORDER_STREAM, epoch]).permutation(len(self._samples))
            self._epoch = epoch
        return int(self._order[place])

    def _draw(self, position: int, sample_index: int) -> _Draw:
        schedule = self._config.schedule
        rng = np.random.default_rng([self._seed, AUGMENTATION_STREAM, position])
        sample = self._samples[sample_index]
        if schedule.augment:
            sample = augmented(sample, self._config, rng)
        return _Draw(sample, rng.uniform(-1, 1, (len(sample.joints), schedule.extra_sites, 3)))

    def _collated(self, draws: list[_Draw]) -> MicroBatch:
        samples = [draw.sample for draw in draws]
        people_counts = [len(sample.joints) for sample in samples]
        truth = Truth(
            joints=torch.from_numpy(np.concatenate([sample.joints for sample in samples])).float(),
            sample=torch.from_numpy(np.repeat(np.arange(len(samples)), people_counts)),
            lag=torch.from_numpy(np.concatenate([sample.lags for sample in samples])),
            complete=torch.tensor([sample.complete for sample in samples]),
            jitter=torch.from_numpy(np.concatenate([draw.jitter for draw in draws])).float(),
        )
        return MicroBatch(self.encoding.batch([sample.history for sample in samples]), truth)


def micro_batch_size(config: TrainingConfig, network: PoseNetwork, device: torch.device) -> int:
    """One dense sample takes gigabytes of activations. A GPU has room for a batch of them, and a small machine not."""
    if device.type == "cuda" or not config.build_encoding(channels=1).is_large:
        return config.schedule.batch
    has_batch_norm = any(isinstance(layer, nn.BatchNorm3d) for layer in network.modules())
    return BATCH_NORM_SAMPLES if has_batch_norm else 1
