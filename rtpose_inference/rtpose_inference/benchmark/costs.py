"""What a preset costs: its parameters, arithmetic and latency, and the time that it takes to train."""

import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import torch
from lightning.pytorch.utilities import move_data_to_device
from torch.utils.flop_counter import FlopCounterMode

from rtpose_core.compute.devices import device_name
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.model_file import load_model
from rtpose_inference.pose_network import TORCH_THREADS, NetworkInput, PoseNetwork
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.runtime.pipeline import PosePipeline
from rtpose_inference.training.batches import Batches, micro_batch_size
from rtpose_inference.training.loop import trains_in_bfloat16
from rtpose_inference.training.optimizers import Optimizers
from rtpose_inference.training.process_group import ProcessGroup
from rtpose_inference.training.samples import Samples

MAX_TIMED_FRAMES = 100
MAX_TIMED_S = 3.0


class Costs(NamedTuple):
    """What a trained model costs to run. The fields are columns of the tables."""

    parameters: int
    gflop: float
    """The convolutions and matrix products of one frame with one person. Multiplications and additions both count."""
    latency_ms: float
    """The median time from a tensor to tracked skeletons."""


@torch.no_grad()
def measure_costs(path: Path, sequences: Sequence[StoredSequence], device: str) -> Costs:
    """Runs a model file on the first frames of the sequences."""
    model = load_model(path)
    estimator = Estimator(model.copy(), device)
    estimator.warm_up()
    pipeline = PosePipeline(estimator)
    examples = chain.from_iterable(sequence.examples() for sequence in sequences)
    times_s = []
    for tensor, _ in islice(examples, MAX_TIMED_FRAMES):
        times_s.append(_seconds(partial(pipeline, tensor)))
        if sum(times_s) > MAX_TIMED_S:
            break

    last_input = move_data_to_device(estimator.network_input(tensor), "cpu")
    return Costs(
        parameters=sum(parameter.numel() for parameter in model.network.parameters()),
        gflop=_flops(model.network.eval(), last_input) / 1e9,
        latency_ms=1e3 * statistics.median(times_s),
    )


def _flops(network: PoseNetwork, source: NetworkInput) -> int:
    """The network must have its plain layers, not the estimator's faster ones."""
    network.detect(source, 1, None)  # what it computes once and then keeps is not the cost of a frame
    aten = torch.ops.aten
    formulas = {aten._embedding_bag: _embedding_flops, aten._embedding_bag_forward_only: _embedding_flops}
    # oneDNN would hide an LSTM's products in one call.
    without_onednn = torch.backends.mkldnn.flags(enabled=False, allow_tf32=None)
    with without_onednn, FlopCounterMode(display=False, custom_mapping=formulas) as counter:
        network.detect(source, 1, None)
    return counter.get_total_flops()


def _embedding_flops(table_shape: torch.Size, entries_shape: torch.Size, *_others: object, **_named: object) -> int:
    """torch has no formula for `embedding_bag`. Each entry scales one row of the table, and adds it to a sum."""
    return 2 * entries_shape[0] * table_shape[1]


def seconds_per_sample(config: TrainingConfig, sequences: Sequence[StoredSequence], device_asked: str) -> float:
    """The time that training takes for one sample, measured on a trial step."""
    device = torch.device(device_name(device_asked))
    torch.set_num_threads(TORCH_THREADS)
    samples = Samples(sequences, config, Path(tempfile.gettempdir()))
    network = config.build(samples.channels).channels_last().to(device)
    size = min(micro_batch_size(config, network, device), config.schedule.batch)
    trial_config = config.changed({"schedule": {"batch": size}})
    batches = Batches(samples, trial_config, steps=range(2), seed=0, micro_batch_size=size, group=ProcessGroup())
    optimizers = Optimizers(network, config.schedule, len(batches))

    def step(number: int) -> None:
        source, truth = move_data_to_device(batches[number].micro_batches[0], device)
        with torch.autocast(device.type, torch.bfloat16, enabled=trains_in_bfloat16(batches.encoding, device)):
            loss = torch.stack(network.losses(source, truth, config.schedule)).sum()
        loss.backward()
        optimizers.step()
        loss.item()  # waits for a GPU

    # The first step includes warming up. That hardly matters where a step takes seconds on a CPU.
    first_step_s = _seconds(partial(step, 0))
    if first_step_s > MAX_TIMED_S and device.type == "cpu":
        return first_step_s / size
    return _seconds(partial(step, 1)) / size


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
