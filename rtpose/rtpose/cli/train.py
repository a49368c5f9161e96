"""The command `train`."""

import gc
from pathlib import Path
from typing import Annotated

from typer import Option

from rtpose.cli import options
from rtpose.cli.training_checks import check_resume_or_force, require_extras

PRESET_HELP = (
    "memory, realtime or paper, a baseline or an ablation such as mm-pose or no-doppler, or your own. "
    "Default: what suits the data."
)


@options.with_radar
def train(
    radar: options.Radar,
    inputs: options.Inputs,
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the model, checkpoint and loss curves.")],
    preset: Annotated[str | None, Option(help=PRESET_HELP)] = None,
    size: options.Size = None,
    steps: Annotated[int | None, Option(min=1, help="Default: the preset's epochs.")] = None,
    config: Annotated[Path | None, Option(help="A YAML file of changes to the preset.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32, help="For the first weights, the order and the augmentation.")] = 0,
    init: Annotated[str | None, Option(metavar="MODEL", help="Fine-tune this model file, or demo.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in RUN from its checkpoint.")] = False,
    device: options.Device = "auto",
    force: options.Force = False,
) -> None:
    """Train a model, and leave RUN/model.safetensors. Under torchrun, its processes train together."""
    require_extras("zarr", "lightning")
    check_resume_or_force(resume=resume, force=force)
    from rtpose.workflows.train import TrainingOptions, run_training
    from rtpose_inference.training.recipe import RecipeOptions

    gc.freeze()  # or the collector would search all of torch's objects whenever the data has made many new ones
    recipe = RecipeOptions(preset=preset, size=size, config_file=config, init=init)
    asked = TrainingOptions(recipe, steps=steps, seed=seed, device=device, resume=resume, force=force)
    run_training([radar.spec(location) for location in inputs], asked, out)
