"""From stored sequences to a model file."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from rtpose_core.devices import AUTO, device_name
from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_core.skeleton import Joint
from rtpose_dataset.splits import held_out
from rtpose_dataset.store import StoredSequence
from rtpose_inference.card import ModelCard, read_card
from rtpose_inference.config import TrainingConfig
from rtpose_inference.lattice import Lattice
from rtpose_inference.model_file import load_model, save_model
from rtpose_inference.network import TORCH_THREADS, HRRadarPose
from rtpose_inference.training.batches import Batches
from rtpose_inference.training.loop import Training, fit
from rtpose_inference.training.run_folder import Progress, RunFolder
from rtpose_inference.training.samples import Samples

VALIDATION_SAMPLES = 512


class Request(NamedTuple):
    config: TrainingConfig
    steps: int | None = None
    seed: int = 0
    init: str | None = None
    resume: bool = False
    device: str = AUTO


def train(
    sequences: Sequence[StoredSequence], request: Request, run: RunFolder, on_checkpoint: Callable[[Progress], None]
) -> Training:
    config, schedule, device = request.config, request.config.schedule, torch.device(device_name(request.device))
    first = sequences[0].info
    taught, spared = _split(sequences, schedule.validation_share)
    samples = Samples(taught, config.network.pillars, run.path)
    _check_labels_in_grid(samples, config)

    steps = request.steps or max(math.ceil(schedule.epochs * len(samples) / schedule.batch), schedule.least_steps)
    progress = Progress(
        config=config, seed=request.seed, steps=steps, sequences=[s.info.fingerprint for s in sequences]
    )
    torch.set_num_threads(TORCH_THREADS)
    torch.manual_seed(request.seed)
    network = HRRadarPose(config, samples.shape[0])
    card = ModelCard(
        version=1,
        config=config.model,
        radar=first.radar,
        channels=samples.shape[0],
        steps=steps,
        simulated_only=all(sequence.info.simulated for sequence in taught),
        trained_on=[sequence.info.fingerprint for sequence in taught],
    )
    if request.init:
        card = _continued(card, network, request.init)
    if request.resume and run.checkpoint.exists():
        progress = _resumed(run, progress, request.steps)
        network.load_state_dict(run.tensors("network"))
        note(f"Resuming at step {progress.done} of {progress.steps}.")
    network.to(memory_format=torch.channels_last if config.network.pillars else torch.channels_last_3d)  # type: ignore[call-overload]

    # One dense sample takes gigabytes of activations, which a GPU has room for and a small machine does not.
    part_size = schedule.batch if config.network.pillars or device.type == "cuda" else 1
    batches = Batches(samples, config, range(progress.done, progress.steps), progress.seed, part_size, training=True)
    validation = None
    if spared and len(unseen := Samples(spared, config.network.pillars, run.path)):
        # Validating ten times must not outlast a short run.
        count = min(len(unseen), VALIDATION_SAMPLES, progress.steps * schedule.batch // 10)
        validation = Batches(unseen, config, range(max(count // schedule.batch, 1)), 0, part_size, training=False)
    training = Training(network, progress, on_checkpoint, run)
    if len(batches):
        fit(training, batches, validation, device)
    save_model(run.model, card.model_copy(update={"steps": progress.steps}), network)
    return training


def _split(sequences: Sequence[StoredSequence], share: float) -> tuple[list[StoredSequence], list[StoredSequence]]:
    kept_out = held_out([sequence.info for sequence in sequences], share)
    taught = [sequence for index, sequence in enumerate(sequences) if index not in kept_out]
    if not taught:
        raise InputError("every sequence is in the publisher's test set, so none is left to train on")
    if kept_out:
        note(f"Training on {len(taught)} sequences and validating on {len(kept_out)}.")
    elif len(sequences) == 1:
        note("There is a single sequence, so training runs without validation.")
    else:
        note("No sequence can be held out, so training runs without validation.")
    return taught, [sequences[index] for index in sorted(kept_out)]


def _check_labels_in_grid(samples: Samples, config: TrainingConfig) -> None:
    if not len(samples):
        raise InputError("no frame has usable labels")
    lattice, pelvises = Lattice.of(config), samples.all_joints()[:, Joint.PELVIS]
    outside = int((~lattice.holds(lattice.sites(lattice.in_cells(pelvises)))).sum())
    if outside == len(pelvises):
        raise InputError("no labelled person is inside the grid; labels must be in the radar's frame, x forward")
    if outside:
        note(f"{outside} of {len(pelvises)} labelled people are outside the grid, and teach nothing.")


def check_init(init: str, config: TrainingConfig) -> None:
    earlier = read_card(init).config
    if (earlier.network, earlier.grid) != (config.network, config.grid):
        raise InputError(f"--init {init} has another network or grid; use the --preset and --config that made it")


def _continued(card: ModelCard, network: HRRadarPose, init: str) -> ModelCard:
    """Start from another model's weights. The result has seen that model's data too."""
    earlier, weights = load_model(init)
    if earlier.channels != card.channels:
        raise InputError(f"--init {init} takes {earlier.channels} Doppler channels, and this data has {card.channels}")
    network.load_state_dict(weights.state_dict())
    trained_on = tuple(dict.fromkeys(earlier.trained_on + card.trained_on))
    return card.model_copy(
        update={"trained_on": trained_on, "simulated_only": card.simulated_only and earlier.simulated_only}
    )


def _resumed(run: RunFolder, asked: Progress, steps: int | None) -> Progress:
    saved = run.progress()
    for name, option in (("config", "--preset or --config"), ("sequences", "inputs"), ("seed", "--seed")):
        if getattr(saved, name) != getattr(asked, name):
            raise InputError(f"{run.path} was started with other {option}; --resume needs the same command")
    if steps and steps < saved.done:
        raise InputError(f"{run.path} has already done {saved.done} steps, more than --steps {steps}")
    return saved.model_copy(update={"steps": steps or saved.steps})
