"""`train` from start to end: inputs become datasets, datasets a model, and its losses a picture."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from rtpose.workflows.interruption import note_how_to_continue
from rtpose.workflows.training_inputs import TrainingInputs, sequences_for
from rtpose_core.compute.devices import device_name
from rtpose_core.progress import note
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.models.card import model_path
from rtpose_inference.models.presets import preset
from rtpose_inference.training.process_group import joined_process_group
from rtpose_inference.training.recipe import RecipeOptions, choose_recipe
from rtpose_inference.training.run_folder import RunFolder
from rtpose_inference.training.train import TrainingRequest, train
from rtpose_viz.reports.loss_curves import write_loss_curves


class TrainingOptions(NamedTuple):
    """The options of `train`, as the user gave them."""

    recipe: RecipeOptions
    steps: int | None
    seed: int
    device: str
    resume: bool
    force: bool


def run_training(specs: list[SourceSpec], options: TrainingOptions, out: Path) -> None:
    """Everything that can be refused is refused before the folder is touched."""
    run = RunFolder(out)
    device = device_name(options.device)
    init = options.recipe.init
    if options.recipe.preset:
        preset(options.recipe.preset, options.recipe.size)  # refuses a misspelt name before the inputs are read
    with joined_process_group(device) as group:
        init_file = model_path(init) if init else None
        group.run_on_main(lambda: run.check_usable(resume=options.resume, force=options.force, inputs=[init_file]))
        inputs = TrainingInputs(specs, run.dataset)
        recipe = choose_recipe(options.recipe, inputs.summary)

        def prepare_folder() -> None:
            inputs.convert_sources(recipe.config, force=options.force)
            if options.force:
                run.checkpoint.unlink(missing_ok=True)
            note(recipe.description)

        group.run_on_main(prepare_folder)
        sequences = sequences_for(recipe.config, inputs.datasets())
        request = TrainingRequest(
            recipe.config, steps=options.steps, seed=options.seed, init=init, resume=options.resume, device=device
        )
        try:
            result = train(sequences, request, run, partial(write_loss_curves, run.curves), group)
        except KeyboardInterrupt:
            note_how_to_continue(force=options.force)
            raise
    if group.is_main:
        message = f"Wrote {run.model} after {result.steps} steps."
        if result.waiting_share is not None:
            message += f" It waited for data {result.waiting_share:.1%} of the time."
        note(message)
