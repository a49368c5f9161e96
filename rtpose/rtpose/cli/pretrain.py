"""The command `pretrain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rtpose.cli import options
from rtpose.cli.training_checks import check_resume_or_force, require_extras


def pretrain(
    recipe: Annotated[Path, Argument(metavar="RECIPE", help="A YAML file, such as recipes/general.yaml.")],
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the model and its checkpoint.")],
    data: Annotated[Path, Option(metavar="FOLDER", help="Where the recipe's paths start.")] = Path(),
    resume: Annotated[bool, Option("--resume", help="Continue the run in RUN from its checkpoint.")] = False,
    force: options.Force = False,
) -> None:
    """Train a model for any radar, as general was trained, and leave RUN/model.safetensors."""
    require_extras("zarr")
    check_resume_or_force(resume=resume, force=force)
    from rtpose_inference.pretraining.recipe import read_recipe

    settings = read_recipe(recipe)
    from rtpose.workflows.interruption import note_how_to_continue
    from rtpose_core.progress import note
    from rtpose_inference.pretraining import run
    from rtpose_inference.training.run_folder import RunFolder

    folder = RunFolder(out)
    try:
        run.pretrain(settings, data, folder, resume=resume, force=force)
    except KeyboardInterrupt:
        note_how_to_continue(force=force)
        raise
    note(f"Wrote {folder.model} after {settings.steps} steps.")
