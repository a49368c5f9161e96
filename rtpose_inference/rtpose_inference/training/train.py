"""From stored sequences to a model file."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from rtpose_core.compute.devices import AUTO, device_name
from rtpose_core.compute.large_buffers import reuse_large_buffers
from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint
from rtpose_core.progress import note
from rtpose_dataset.store.dataset import StoredSequence, contents_digest
from rtpose_dataset.store.splits import Split, split, with_validation
from rtpose_inference.models.card import CARD_VERSION, ModelCard, model_path
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.encodings import encoding_of
from rtpose_inference.models.model_file import load_model, save_model
from rtpose_inference.pose_network import TORCH_THREADS, PoseNetwork
from rtpose_inference.training.batches import Batches
from rtpose_inference.training.fine_tuning import Model, best_model, continued_card, validated
from rtpose_inference.training.label_offset import label_offset_m
from rtpose_inference.training.loop import Training, fit
from rtpose_inference.training.run_folder import Progress, RunFolder
from rtpose_inference.training.samples import Samples
from rtpose_inference.training.team import Team

VALIDATION_SAMPLES = 512
TRAINED_PER_VALIDATED = 50
"""Samples, so that validating ten times stays a small part of a short run."""
BATCH_NORM_SAMPLES = 4
"""The statistics of one sample would not be those of a batch."""


class Request(NamedTuple):
    config: TrainingConfig
    steps: int | None = None
    seed: int = 0
    init: str | None = None
    resume: bool = False
    device: str = AUTO


def train(
    sequences: Sequence[StoredSequence],
    request: Request,
    run: RunFolder,
    on_checkpoint: Callable[[Progress], None],
    team: Team,
) -> Training:
    """Each of the team's processes takes the schedule's batch, so a step's batch is that many times as large."""
    asked = request.config.changed({"schedule": {"batch": request.config.schedule.batch * team.size}}, "--config")
    config = asked
    schedule, device = config.schedule, torch.device(device_name(request.device))
    parts = split(sequences, schedule.validation_share)
    if request.init:
        parts = with_validation(parts)
    offset_m = label_offset_m(parts.training)
    samples = Samples(parts.training, config, run.path, offset_m)
    notes = [_split_note(parts), _offset_note(offset_m), *_label_notes(samples, config)]
    if withheld := sum(sequence.info.withheld_frames for sequence in sequences):
        notes.append(f"{withheld:,} frames are left out, since their ADC cannot be trusted; `rtpose info` says why.")
    if not request.init:
        config = config.model_copy(update={"network": config.network.adapted(samples.all_people())})

    progress = Progress(
        config=asked,
        seed=request.seed,
        steps=request.steps or schedule.steps_for(len(samples)),
        sequences=[sequence.info.fingerprint for sequence in sequences],
        contents=_contents(sequences, request.init),
    )
    torch.manual_seed(request.seed)
    network = config.build(samples.channels)
    card = _card(config, parts.training, offset_m)
    first: Model | None = None
    if request.init:
        earlier, earlier_network = load_model(request.init)
        card = continued_card(card, earlier, request.init)
        network.load_state_dict(earlier_network.state_dict())
        first = card.model_copy(update={"label_offset_m": earlier.label_offset_m}), earlier_network
    if request.resume and run.checkpoint.exists():
        progress = _resumed(run, progress, request.steps)
        run.restore_weights(network)
        notes.append(f"Resuming at step {progress.done} of {progress.steps}.")
    start = None
    if team.leads:
        note("\n".join(notes))
        if first and parts.validation:
            start = validated("the first weights", first, parts.validation, request.device)

    torch.set_num_threads(TORCH_THREADS)
    reuse_large_buffers()
    size = part_size(config, network, device)
    batches = Batches(samples, config, range(progress.done, progress.steps), progress.seed, size, team)
    validation = None
    if parts.validation and len(unseen := Samples(parts.validation, config, run.path, offset_m)):
        count = min(len(unseen), VALIDATION_SAMPLES, progress.steps * schedule.batch // TRAINED_PER_VALIDATED)
        plain = config.changed({"schedule": {"augment": False, "extra_sites": 0}})
        validation = Batches(unseen, plain, range(max(count // schedule.batch, 1)), 0, size, team)
    training = Training(network.channels_last(), progress, on_checkpoint, run, team)
    if len(batches):
        fit(training, batches, validation, device)

    def save() -> None:
        model = card.model_copy(update={"steps": progress.steps}), network
        save_model(run.model, *(best_model(start, model, parts.validation, request.device) if start else model))

    team.leader_does(save)
    return training


def part_size(config: TrainingConfig, network: PoseNetwork, device: torch.device) -> int:
    """One dense sample takes gigabytes of activations, which a GPU has room for and a small machine does not."""
    if not encoding_of(config, channels=1).is_large or device.type == "cuda":
        return config.schedule.batch
    return BATCH_NORM_SAMPLES if any(isinstance(layer, nn.BatchNorm3d) for layer in network.modules()) else 1


def _card(config: TrainingConfig, training: Sequence[StoredSequence], offset_m: tuple[float, float]) -> ModelCard:
    infos = [sequence.info for sequence in training]
    seen_whole = {info.fingerprint for info in infos if not info.metadata.test_frames}
    return ModelCard(
        version=CARD_VERSION,
        config=config.model,
        radar=infos[0].radar,
        channels=training[0].channels,
        steps=0,
        simulated_only=all(info.simulated for info in infos),
        trained_on=[info.fingerprint for info in infos],
        spared_test_frames=[info.fingerprint for info in infos if info.fingerprint not in seen_whole],
        label_offset_m=offset_m,
    )


def _contents(sequences: Sequence[StoredSequence], init: str | None) -> str:
    weights = hashlib.sha256(model_path(init).read_bytes()).hexdigest()[:16] if init else ""
    return contents_digest(sequences) + weights


def _split_note(parts: Split) -> str:
    def frames(sequences: list[StoredSequence]) -> str:
        count = sum(len(sequence.labelled_numbers()) for sequence in sequences)
        return f"{count:,} frames of {len(sequences)} sequences"

    validating = f"and validating on {frames(parts.validation)}" if parts.validation else "without validation"
    testing = f" Its test set, {frames(parts.test)}, is left alone." if parts.test else ""
    return f"{parts.description}{testing} Training on {frames(parts.training)}, {validating}."


def _offset_note(offset_m: tuple[float, float]) -> str:
    forward, left = offset_m
    if not (forward or left):
        return "The training frames show no offset between the labels and the radar's points."
    return (
        f"In the training frames the labels lie {100 * abs(forward):.0f} cm {'beyond' if forward >= 0 else 'before'} "
        f"the radar's points and {100 * abs(left):.0f} cm to their {'left' if left >= 0 else 'right'}. "
        "Training takes that out, and the model's skeletons have it again, so that they agree with these labels."
    )


def _label_notes(samples: Samples, config: TrainingConfig) -> list[str]:
    if not len(samples):
        raise InputError("no frame has usable labels")
    grid = config.grid
    pelvises = samples.all_people()[:, Joint.PELVIS]
    outside = int((np.abs(pelvises - grid.middle_m) > grid.extent_m / 2).any(axis=1).sum())
    if outside == len(pelvises):
        raise InputError("no labelled person is inside the grid; labels must be in the radar's frame, x forward")
    return [f"{outside} of {len(pelvises)} labelled people are outside the grid."] if outside else []


def _resumed(run: RunFolder, asked: Progress, steps: int | None) -> Progress:
    saved = run.progress()
    for name, option in (
        ("config", "--preset, --config or number of processes"),
        ("sequences", "inputs"),
        ("seed", "--seed"),
    ):
        if getattr(saved, name) != getattr(asked, name):
            raise InputError(f"{run.path} was started with other {option}; --resume needs the same command")
    if saved.contents not in ("", asked.contents):
        raise InputError(f"the datasets or the --init of {run.path} have changed since it began; --force starts afresh")
    if steps and steps < saved.done:
        raise InputError(f"{run.path} has already done {saved.done} steps, more than --steps {steps}")
    return saved.model_copy(update={"steps": steps or saved.steps})
