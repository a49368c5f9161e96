"""From stored sequences to a model file."""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch

from rtpose_core.compute.devices import AUTO, device_name
from rtpose_core.compute.large_buffers import reuse_large_buffers
from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_dataset.store.dataset import contents_digest
from rtpose_dataset.store.splits import Split, split, with_validation
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_inference.models.card import CARD_VERSION, ModelCard, model_path
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.model_file import Model, load_model, save_model
from rtpose_inference.pose_network import TORCH_THREADS
from rtpose_inference.training.batches import Batches, micro_batch_size
from rtpose_inference.training.data_notes import data_notes
from rtpose_inference.training.fine_tuning import best_model, continued_card, scored_candidate
from rtpose_inference.training.label_offset import label_offset_m
from rtpose_inference.training.loop import TrainingModule, fit
from rtpose_inference.training.process_group import ProcessGroup
from rtpose_inference.training.run_folder import Progress, RunFolder
from rtpose_inference.training.samples import Samples

MAX_VALIDATION_SAMPLES = 512
TRAINED_PER_VALIDATED = 50
"""A run trains on at least this many samples for each in its validation set, so that validating stays cheap."""


class TrainingRequest(NamedTuple):
    """What one run is asked to do."""

    config: TrainingConfig
    steps: int | None = None
    """The default is the schedule's epochs."""
    seed: int = 0
    init: str | None = None
    """The model to fine-tune."""
    resume: bool = False
    """Whether to continue from the run's checkpoint, if it has one."""
    device: str = AUTO


class TrainingResult(NamedTuple):
    steps: int
    waiting_share: float | None
    """The share of the time that was spent waiting for data. It is None if no step was left to do."""


class _Data(NamedTuple):
    """The data of a run, ready to draw batches from."""

    split: Split
    label_offset_m: tuple[float, float]
    samples: Samples
    """The training samples."""


def train(
    sequences: Sequence[StoredSequence],
    request: TrainingRequest,
    run: RunFolder,
    on_checkpoint: Callable[[Progress], None],
    group: ProcessGroup,
) -> TrainingResult:
    """Trains a model, and writes it into the run's folder. Every process of the group must call this."""
    # Each process takes the schedule's batch, so a step's batch is that many times as large.
    total_batch = request.config.schedule.batch * group.world_size
    config = request.config.changed({"schedule": {"batch": total_batch}}, "--config")
    device = torch.device(device_name(request.device))
    data = _prepared_data(sequences, config, run, needs_validation=bool(request.init))
    notes = data_notes(sequences, data.split, data.samples, config.grid, data.label_offset_m)
    progress = _new_progress(sequences, request, config, len(data.samples))
    if not request.init:
        config = config.model_copy(update={"network": config.network.adapted(data.samples.all_people())})

    torch.manual_seed(request.seed)
    model, initial = _first_model(config, data, request.init)
    optimizer_state: dict[str, torch.Tensor] = {}
    if request.resume and run.checkpoint.exists():
        checkpoint = run.read_checkpoint()
        progress = _resumed(run, checkpoint.progress, progress, request.steps)
        run.load_weights(checkpoint, model.network)
        optimizer_state = checkpoint.optimizer_state
        notes.append(f"Resuming at step {progress.done} of {progress.steps}.")
    baseline = None
    if group.is_main:
        note("\n".join(notes))
        if initial and data.split.validation:
            baseline = scored_candidate("the first weights", initial, data.split.validation, request.device)

    network = model.network.channels_last()
    module = TrainingModule(network, progress, optimizer_state, run=run, group=group, on_checkpoint=on_checkpoint)
    if progress.done < progress.steps:
        _take_steps(module, config, data, device)

    def save() -> None:
        trained = Model(model.card.model_copy(update={"steps": progress.steps}), network)
        kept = best_model(baseline, trained, data.split.validation, request.device) if baseline else trained
        save_model(run.model, kept.card, kept.network)

    group.run_on_main(save)
    busy_s = module.waiting_s + module.working_s
    return TrainingResult(progress.steps, module.waiting_s / busy_s if busy_s else None)


def _prepared_data(
    sequences: Sequence[StoredSequence], config: TrainingConfig, run: RunFolder, *, needs_validation: bool
) -> _Data:
    parts = split(sequences, config.schedule.validation_share)
    if needs_validation:
        parts = with_validation(parts)
    offset_m = label_offset_m(parts.training)
    return _Data(parts, offset_m, Samples(parts.training, config, run.path, offset_m))


def _new_progress(
    sequences: Sequence[StoredSequence], request: TrainingRequest, config: TrainingConfig, samples: int
) -> Progress:
    contents = contents_digest(sequences)
    if request.init:
        contents += hashlib.sha256(model_path(request.init).read_bytes()).hexdigest()[:16]
    return Progress(
        config=config,
        seed=request.seed,
        steps=request.steps or config.schedule.steps_for(samples),
        sequences=[sequence.info.fingerprint for sequence in sequences],
        contents=contents,
    )


def _first_model(config: TrainingConfig, data: _Data, init: str | None) -> tuple[Model, Model | None]:
    """The model to train. When fine-tuning, also the model to fall back on if training does not improve it."""
    card = _new_card(config, data)
    network = config.build(data.samples.channels)
    if not init:
        return Model(card, network), None
    earlier = load_model(init)
    card = continued_card(card, earlier.card, init)
    network.load_state_dict(earlier.network.state_dict())
    fallback_card = card.model_copy(update={"label_offset_m": earlier.card.label_offset_m})
    return Model(card, network), Model(fallback_card, earlier.network)


def _new_card(config: TrainingConfig, data: _Data) -> ModelCard:
    infos = [sequence.info for sequence in data.split.training]
    seen_whole = {info.fingerprint for info in infos if not info.metadata.test_frames}
    return ModelCard(
        version=CARD_VERSION,
        config=config.model,
        radar=infos[0].radar,
        channels=data.samples.channels,
        steps=0,
        simulated_only=all(info.simulated for info in infos),
        trained_on=[info.fingerprint for info in infos],
        spared_test_frames=[info.fingerprint for info in infos if info.fingerprint not in seen_whole],
        label_offset_m=data.label_offset_m,
    )


def _resumed(run: RunFolder, saved: Progress, asked: Progress, steps: int | None) -> Progress:
    """The saved progress, if it comes from the same command on the same data. Only --steps may change."""
    is_same = {
        "--preset, --config or number of processes": saved.config == asked.config,
        "inputs": saved.sequences == asked.sequences,
        "--seed": saved.seed == asked.seed,
    }
    for options, same in is_same.items():
        if not same:
            raise InputError(f"{run.path} was started with other {options}; --resume needs the same command")
    if saved.contents and saved.contents != asked.contents:
        raise InputError(f"the datasets or the --init of {run.path} have changed since it began; --force starts afresh")
    if steps and steps < saved.done:
        raise InputError(f"{run.path} has already done {saved.done} steps, more than --steps {steps}")
    return saved.model_copy(update={"steps": steps or saved.steps})


def _take_steps(module: TrainingModule, config: TrainingConfig, data: _Data, device: torch.device) -> None:
    """Trains for the steps that the module's progress has left."""
    torch.set_num_threads(TORCH_THREADS)
    reuse_large_buffers()
    progress = module.progress
    size = micro_batch_size(config, module.network, device)
    steps = range(progress.done, progress.steps)
    batches = Batches(data.samples, config, steps=steps, seed=progress.seed, micro_batch_size=size, group=module.group)
    fit(module, batches, _validation_batches(module, config, data, size), device)


def _validation_batches(module: TrainingModule, config: TrainingConfig, data: _Data, size: int) -> Batches | None:
    """The batches for the validation loss. They are not augmented, and are the same each time."""
    if not data.split.validation:
        return None
    config = config.changed({"schedule": {"augment": False, "extra_sites": 0}})
    samples = Samples(data.split.validation, config, module.run.path, data.label_offset_m)
    if len(samples) == 0:
        return None
    batch = config.schedule.batch
    count = min(len(samples), MAX_VALIDATION_SAMPLES, module.progress.steps * batch // TRAINED_PER_VALIDATED)
    steps = range(max(count // batch, 1))
    return Batches(samples, config, steps=steps, seed=0, micro_batch_size=size, group=module.group)
