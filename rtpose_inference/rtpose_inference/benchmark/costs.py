"""What a preset costs: its parameters, arithmetic and latency, and the time that it takes to train."""

import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import torch
from lightning.pytorch.utilities import move_data_to_device
from torch.utils.flop_counter import FlopCounterMode

from rtpose_core.compute.devices import device_name
from rtpose_dataset.store.dataset import StoredSequence
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.model_file import load_model
from rtpose_inference.pose_network import TORCH_THREADS
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.training.batches import Batches
from rtpose_inference.training.loop import in_bfloat16
from rtpose_inference.training.optimizers import Optimizers
from rtpose_inference.training.samples import Samples
from rtpose_inference.training.team import Team
from rtpose_inference.training.train import part_size

TIMED_FRAMES, TIMED_S = 100, 3.0
"""Whichever comes first."""


class Costs(NamedTuple):
    parameters: int
    gflop: float
    """Of one frame with one person: convolutions and matrix products, a multiplication and an addition each."""
    latency_ms: float
    """From a tensor to tracked skeletons."""


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _bag_flops(weights: Any, entries: Any, *_rest: Any, **_more: Any) -> int:
    return 2 * entries[0] * weights[1]


@torch.no_grad()
def costs(model: Path, sequences: Sequence[StoredSequence], device: str) -> Costs:
    estimator, times_s = Estimator(model, device), list[float]()
    estimator.warm_up()
    for tensor, _ in islice(chain.from_iterable(sequence.examples() for sequence in sequences), TIMED_FRAMES):
        times_s.append(_seconds(partial(estimator, tensor)))
        if sum(times_s) > TIMED_S:
            break

    # Counted on the plain network. oneDNN would hide an LSTM's products in one call.
    source, network = move_data_to_device(estimator.network_input(tensor), "cpu"), load_model(model)[1].eval()
    bags = dict.fromkeys([torch.ops.aten._embedding_bag, torch.ops.aten._embedding_bag_forward_only], _bag_flops)
    network.detect(source, 1, None)  # what it works out only once is not a frame's cost
    plain = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with plain, FlopCounterMode(display=False, custom_mapping=bags) as counter:
        network.detect(source, 1, None)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return Costs(parameters, counter.get_total_flops() / 1e9, 1e3 * statistics.median(times_s))


def sample_seconds(config: TrainingConfig, sequences: Sequence[StoredSequence], device: str) -> float:
    """The time that one sample takes to train on, from a trial."""
    place = torch.device(device_name(device))
    torch.set_num_threads(TORCH_THREADS)
    samples = Samples(sequences, config, Path(tempfile.gettempdir()))
    network = config.build(samples.channels).channels_last().to(place)
    size = min(part_size(config, network, place), config.schedule.batch)
    batches = Batches(samples, config.changed({"schedule": {"batch": size}}), range(2), 0, size, Team())
    optimizers = Optimizers(network, config.schedule, len(batches))

    def step(number: int) -> None:
        source, truth = move_data_to_device(batches[number].parts[0], place)
        with torch.autocast(place.type, torch.bfloat16, enabled=in_bfloat16(batches.encoding, place)):
            loss = torch.stack(network.losses(source, truth, config.schedule)).sum()
        loss.backward()
        optimizers.step()
        loss.item()  # waits for a GPU

    first_s = _seconds(partial(step, 0))
    return (first_s if first_s > TIMED_S and place.type == "cpu" else _seconds(partial(step, 1))) / size
