"""`train` from start to end: inputs to datasets, datasets to a model, losses to a picture."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from rtpose_core.compute.devices import device_name
from rtpose_core.errors import InputError
from rtpose_core.progress import note
from rtpose_dataset.store.convert import convert
from rtpose_dataset.store.dataset import StoredSequence, read_dataset, read_manifest
from rtpose_dataset.store.inputs import checked_sources, datasets_and_others
from rtpose_dataset.store.sequence import check_same_rig
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.models import presets
from rtpose_inference.models.card import model_path, read_card
from rtpose_inference.models.config import ModelConfig, TrainingConfig
from rtpose_inference.training import recipe
from rtpose_inference.training.run_folder import RunFolder
from rtpose_inference.training.team import joined
from rtpose_inference.training.train import Request, train
from rtpose_processing.processor import check_grid_suits
from rtpose_viz.reports.loss_curves import write_loss_curves


class TrainingInputs:
    """The INPUTs of a command, checked: datasets, and sources that are still to be converted."""

    def __init__(self, specs: list[SourceSpec]) -> None:
        self._datasets, others = datasets_and_others(specs)
        self.sources = checked_sources(others)
        self._stored = [sequence.info for path in self._datasets for sequence in read_dataset(path)]
        stored_grid = read_manifest(self._datasets[0]).grid if self._datasets else None
        radars = [info.radar for info in self._stored] + [source.radar for source in self.sources]
        self.data = recipe.Data(radars, stored_grid)

    def store(self, config: ModelConfig, dataset: Path, *, force: bool, cluster: str | None = None) -> None:
        """Check that they suit the model, make the folder above `dataset`, and convert the sources into it."""
        read_datasets(self._datasets, config)
        check_same_rig([*self._stored, *self.sources], config.grid)
        for source in self.sources:
            check_grid_suits(config.grid, source.radar, source.name)
        if self.sources and any(path.resolve() == dataset.resolve() for path in self._datasets):
            raise InputError(f"{dataset} is an input, and this run would convert its other inputs there; change --out")
        dataset.parent.mkdir(parents=True, exist_ok=True)
        if self.sources:
            convert(self.sources, config.grid, dataset, force=force, reuse=True, cluster=cluster)

    def datasets(self, converted: Path) -> list[Path]:
        """Those that hold the inputs, after `store`."""
        paths = [*self._datasets, converted] if self.sources else self._datasets
        return [path.absolute() for path in paths]


def read_datasets(datasets: list[Path], config: ModelConfig) -> list[StoredSequence]:
    points_only = not config.reads_tensors
    return [sequence for path in datasets for sequence in read_dataset(path, config.grid, points_only=points_only)]


class TrainingOptions(NamedTuple):
    """As the user gave them."""

    preset: str | None
    size: str | None
    config_file: Path | None
    steps: int | None
    seed: int
    init: str | None
    resume: bool
    device: str


def run_training(specs: list[SourceSpec], options: TrainingOptions, out: Path, *, force: bool) -> None:
    """Everything that can be refused is refused before the folder is touched."""
    run, device = RunFolder(out), device_name(options.device)
    if options.preset:
        presets.preset(options.preset, options.size)  # a slip in its name is found before the inputs are read
    with joined(device) as team:
        init_file = model_path(options.init) if options.init else None
        team.leader_does(lambda: run.check_usable(resume=options.resume, force=force, inputs=[init_file]))
        inputs = TrainingInputs(specs)
        config, choice = _recipe(options, inputs.data)

        def prepare() -> None:
            inputs.store(config, run.dataset, force=force)
            if force:
                run.checkpoint.unlink(missing_ok=True)
            note(choice)

        team.leader_does(prepare)
        sequences = read_datasets(inputs.datasets(run.dataset), config)
        request = Request(config, options.steps, options.seed, options.init, options.resume, options.device)
        try:
            done = train(sequences, request, run, partial(write_loss_curves, run.curves), team)
        except KeyboardInterrupt:
            note(interrupted(force=force))
            raise
    if team.leads:
        busy_s = done.waiting_s + done.working_s
        waited = f" It waited for data {done.waiting_s / busy_s:.1%} of the time." if busy_s else ""
        note(f"Wrote {run.model} after {done.progress.steps} steps.{waited}")


def _recipe(options: TrainingOptions, data: recipe.Data) -> tuple[TrainingConfig, str]:
    """With a sentence that says which it is."""
    card = read_card(options.init) if options.init else None
    usual_size = recipe.size_on(card.config.grid) if card else recipe.size_for(data)
    size = options.size or (options.preset if options.preset in presets.SIZES else usual_size)
    name = options.preset or size
    preset = presets.preset(name, size)
    if not (card and options.init):
        config = recipe.fitted(preset, data).overridden(options.config_file)
        return config, f"The recipe is the preset {name}" + ("." if name == size else f", at the {size} size.")
    config = recipe.fine_tuning(card, preset, data)
    if size != usual_size or (options.preset and preset.network.kind != card.config.network.kind):
        raise InputError(f"--init {options.init} has another network than {name}; leave out --preset and --size")
    config = config.overridden(options.config_file)
    recipe.check_continues(config, card, options.init)
    return config, f"Fine-tuning {options.init}, with its own settings and a gentle schedule."


def interrupted(*, force: bool) -> str:
    return f"Interrupted. To continue, run the same command with --resume{' in place of --force' if force else ''}."
