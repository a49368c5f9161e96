"""`convert`, `train`, `evaluate` and `benchmark`."""

import json
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from rtpose.cli import options
from rtpose_core.errors import InputError

PRESETS = "memory, realtime, paper, mm-pose, mmmesh, rf-pose3d, no-doppler, batch-norm, joint-heatmaps"


@options.with_scene
@options.with_radar
def convert(
    radar: options.Radar,
    scene: options.Scene,
    sources: Annotated[
        list[str], Argument(metavar="SOURCE...", help="Labelled sources, the RT-Pose download or MARS.")
    ],
    dataset: Annotated[Path, Argument(metavar="DATASET", help="The folder to write. An unfinished one is resumed.")],
    preset: Annotated[str | None, Option(help="Whose input to store, for all of that size. Default: as train.")] = None,
    grid: Annotated[str | None, Option(help="A grid's name or file, instead of the preset's.")] = None,
    cluster: options.Cluster = None,
    force: options.Force = False,
    scenes: Annotated[
        int | None,
        Option(
            min=1,
            max=100_000,
            help="Make sim this many varied scenes: of --people, or else of 0 to 4.",
            rich_help_panel=options.SCENE,
        ),
    ] = None,
) -> None:
    """Turn labelled sources into a training dataset."""
    _require(cluster, "zarr")
    from rtpose_core.frames.grid import load_grid
    from rtpose_dataset.store import convert, inputs
    from rtpose_driver.sources.opening import SIMULATOR
    from rtpose_inference.models import presets
    from rtpose_inference.training import recipe

    named = load_grid(grid) if grid else presets.preset(preset).grid if preset else None
    if scenes and SIMULATOR not in sources:
        raise InputError("--scenes needs the source sim")
    specs = []
    for source in sources:
        spec = radar.spec(None if scenes and source == SIMULATOR else source, **scene)
        varied = spec.scene.training_scenes(scenes) if scenes and source == SIMULATOR else [spec.scene]
        specs += [spec.model_copy(update={"scene": one}) for one in varied]
    checked = inputs.checked_sources(specs)
    data = recipe.Data([source.radar for source in checked])
    voxels = recipe.levelled_for(named or presets.sized(recipe.size_for(data)).grid, data)
    convert.convert(checked, voxels, dataset, force=force, cluster=cluster)


@options.with_radar
def train(
    radar: options.Radar,
    inputs: options.Inputs,
    out: Annotated[Path, Option(metavar="RUN", help="The folder for the model, checkpoint and loss curves.")],
    preset: Annotated[str | None, Option(help=f"{PRESETS}, or your own. Default: what suits the data.")] = None,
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
    _require(None, "zarr", "lightning")
    _check_resuming(resume=resume, force=force)
    from rtpose.workflows.train import TrainingOptions, run_training

    asked = TrainingOptions(preset, size, config, steps, seed, init, resume, device)
    run_training([radar.spec(location) for location in inputs], asked, out, force=force)


@options.with_scene
@options.with_radar
def evaluate(
    radar: options.Radar,
    scene: options.Scene,
    inputs: options.Inputs,
    model: Annotated[str, Option(help="A model file, or demo.")],
    as_json: options.Json = False,
    plots: Annotated[Path | None, Option(help="A .png, .svg or .pdf of errors, paths and poses.")] = None,
    paper_protocol: Annotated[
        bool, Option("--paper-protocol", help="Score the top detection against its label, with no gate.")
    ] = False,
    held_out: Annotated[bool, Option("--held-out", help="Leave out the sequences that the model trained on.")] = False,
    split: Annotated[
        Literal["test", "validation", "all"], Option(help="Which frames, where the publisher has split a sequence.")
    ] = "test",
    threshold: options.Threshold = None,
    device: options.Device = "auto",
    cluster: options.Cluster = None,
    force: options.Force = False,
) -> None:
    """Score a model: MRPE, MPJPE, Abs-MPJPE, MAE, RMSE, precision and recall."""
    _require(cluster, "zarr")
    from rtpose_core.files.outputs import check_file_output
    from rtpose_inference.evaluation import evaluate as evaluation
    from rtpose_inference.models.card import check_threshold, model_path, read_card
    from rtpose_viz.reports.evaluation_text import tables

    check_threshold(threshold)
    specs = [radar.spec(location, **scene) for location in inputs]
    if plots:
        read = [model_path(model), *(path for spec in specs for path in spec.inputs())]
        check_file_output(plots, force=force, inputs=read, suffixes=(".png", ".svg", ".pdf"))
    sequences, frames = evaluation.sequences_for(read_card(model), specs)
    scorer = evaluation.Scorer(
        model,
        device,
        threshold=threshold,
        paper_protocol=paper_protocol,
        held_out=held_out,
        part=evaluation.Part(split),
    )
    result = evaluation.evaluate(scorer, sequences, frames, cluster)
    print(json.dumps(result.as_json(), indent=2) if as_json else tables(result))
    if plots:
        from rtpose_viz.reports.evaluation_plots import write_plots

        write_plots(plots, result)


@options.with_radar
def benchmark(
    radar: options.Radar,
    inputs: Annotated[list[str], Argument(metavar="DATASET...", help="Datasets, labelled sources or the download.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the tables, plots and runs. An unfinished one is continued.")],
    preset: Annotated[
        list[str] | None, Option("--preset", "--presets", help="Repeat it, or use commas. Default: all at that size.")
    ] = None,
    size: options.Size = None,
    steps: Annotated[int | None, Option(min=1, help="For every run. Default: HRRadarPose's epochs.")] = None,
    seeds: Annotated[int, Option(min=1, max=100, help="How many times each preset is trained.")] = 1,
    config: Annotated[
        Path | None, Option(help="A YAML file of changes to HRRadarPose, which the rest build on.")
    ] = None,
    estimate: Annotated[bool, Option("--estimate", help="Only say how long it would take.")] = False,
    resume: Annotated[bool, Option("--resume", help="Continue the one in DIR, even if it is finished.")] = False,
    device: options.Device = "auto",
    cluster: options.Cluster = None,
    force: options.Force = False,
) -> None:
    """Train and score presets with equal budgets, and write the paper's Tables 2 to 7."""
    _require(cluster, "zarr", "lightning")
    _check_resuming(resume=resume, force=force)
    from rtpose.workflows.benchmark import Benchmark, run_benchmark

    names = [name.strip() for text in preset or () for name in text.split(",")]
    specs = [radar.spec(location) for location in inputs]
    asked = Benchmark(names, size, config, seeds, steps, device, cluster)
    run_benchmark(specs, asked, out, resume=resume, force=force, estimate_only=estimate)


def _require(cluster: str | None, *modules: str) -> None:
    from rtpose.install.extras import require

    require("train", *modules)
    if cluster:
        require("cluster", "distributed")


def _check_resuming(*, resume: bool, force: bool) -> None:
    if resume and force:
        raise InputError("--resume continues a run and --force replaces it; pass one of them")
