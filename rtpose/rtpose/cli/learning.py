"""`convert`, `train` and `evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rtpose.cli import options
from rtpose_core.errors import InputError


def convert(
    sources: Annotated[list[str], Argument(metavar="SOURCE...", help="Labelled sources, or the RT-Pose download.")],
    dataset: Annotated[Path, Argument(metavar="DATASET", help="The folder to write. An unfinished one is resumed.")],
    preset: Annotated[str, Option(help="Whose input to store: realtime or paper.")] = "realtime",
    grid: Annotated[str | None, Option(help="A grid's name or file, instead of the preset's.")] = None,
    rig: options.Rig = None,
    calibration: options.Calibration = None,
    force: options.Force = False,
    scenes: Annotated[
        int | None,
        Option(
            min=1, max=100_000, help="Make sim this many varied scenes of 0 to 4 people.", rich_help_panel=options.SCENE
        ),
    ] = None,
    seconds: options.Seconds = None,
    people: options.People = None,
    action: options.Actions = None,
    motion: options.Motions = None,
    seed: options.Seed = None,
) -> None:
    """Turn labelled sources into a training dataset."""
    options.require("train", "zarr")
    from rtpose_core.grid import load_grid
    from rtpose_dataset import convert, inputs
    from rtpose_driver.sources.opening import SIMULATOR
    from rtpose_inference import config

    voxels = load_grid(grid) if grid else config.preset(preset).grid
    if scenes and (people is not None or SIMULATOR not in sources):
        raise InputError("--scenes needs the source sim, and chooses --people itself")
    specs = []
    for source in sources:
        spec = options.spec(
            source, rig, calibration, seconds=seconds, people=people, actions=action, motions=motion, seed=seed
        )
        varied = spec.scene.training_scenes(scenes) if scenes and source == SIMULATOR else [spec.scene]
        specs += [spec.model_copy(update={"scene": scene}) for scene in varied]
    convert.convert(inputs.checked_sources(specs), voxels, dataset, force=force)


def train(
    inputs: options.Inputs,
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the model, checkpoint and loss curves.")],
    preset: options.Preset = "realtime",
    steps: Annotated[int | None, Option(min=1, help="Default: the preset's epochs.")] = None,
    config: Annotated[Path | None, Option(help="A YAML file of changes to the preset.")] = None,
    seed: Annotated[int, Option(min=0, max=2**32, help="For the first weights, the order and the augmentation.")] = 0,
    init: Annotated[str | None, Option(metavar="MODEL", help="Fine-tune this model file, or demo.")] = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in RUN from its checkpoint.")] = False,
    rig: options.Rig = None,
    calibration: options.Calibration = None,
    device: options.Device = "auto",
    force: options.Force = False,
) -> None:
    """Train HRRadarPose, and leave RUN/model.safetensors."""
    options.require("train", "zarr", "lightning")
    from rtpose.training_run import run_training
    from rtpose_inference import config as configs
    from rtpose_inference.training.train import Request

    settings = configs.overridden(configs.preset(preset), config) if config else configs.preset(preset)
    specs = [options.spec(location, rig, calibration) for location in inputs]
    run_training(specs, Request(settings, steps, seed, init, resume, device), out, force=force)


def evaluate(
    inputs: options.Inputs,
    model: Annotated[str, Option(help="A model file, or demo.")],
    as_json: options.Json = False,
    plots: Annotated[Path | None, Option(help="A .png, .svg or .pdf of errors, paths and poses.")] = None,
    paper_protocol: Annotated[
        bool, Option("--paper-protocol", help="Score the top detection against the first label, with no gate.")
    ] = False,
    held_out: Annotated[bool, Option("--held-out", help="Leave out the sequences that the model trained on.")] = False,
    rig: options.Rig = None,
    calibration: options.Calibration = None,
    device: options.Device = "auto",
    force: options.Force = False,
    seconds: options.Seconds = None,
    people: options.People = None,
    action: options.Actions = None,
    motion: options.Motions = None,
    seed: options.Seed = None,
) -> None:
    """Score a model: MRPE, MPJPE, Abs-MPJPE, precision and recall."""
    options.require("train", "zarr")
    from rtpose_core.outputs import check_file_output
    from rtpose_dataset.inputs import labelled_sequences
    from rtpose_inference import evaluation
    from rtpose_inference.estimator import Estimator
    from rtpose_viz.evaluation_text import tables

    if plots:
        if plots.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"--plots {plots} must end in .png, .svg or .pdf")
        check_file_output(plots, force=force)
    estimator = Estimator(model, device)
    scene = {"seconds": seconds, "people": people, "actions": action, "motions": motion, "seed": seed}
    specs = [options.spec(location, rig, calibration, **scene) for location in inputs]
    sequences, frames = labelled_sequences(specs, estimator.card.config.grid)
    result = evaluation.evaluate(estimator, sequences, frames, paper_protocol=paper_protocol, held_out=held_out)
    print(json.dumps(result.as_json(), indent=2) if as_json else tables(result))
    if plots:
        from rtpose_viz.evaluation_plots import write_plots

        write_plots(plots, result)
