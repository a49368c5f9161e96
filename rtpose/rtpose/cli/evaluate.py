"""The command `evaluate`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from rtpose.cli import options
from rtpose.cli.training_checks import require_extras


@options.with_scene
@options.with_radar
def evaluate(
    radar: options.Radar,
    scene: options.Scene,
    inputs: options.Inputs,
    models: Annotated[
        list[str] | None,
        Option("--model", help="A model file, general or demo; repeat it to compare models. Default: general."),
    ] = None,
    as_json: options.Json = False,
    plots: Annotated[Path | None, Option(help="A figure (.png, .svg or .pdf) of errors, paths and poses.")] = None,
    paper_protocol: Annotated[
        bool, Option("--paper-protocol", help="Score the top detection against its label, with no gate.")
    ] = False,
    held_out: Annotated[bool, Option("--held-out", help="Leave out the sequences that any model trained on.")] = False,
    split: Annotated[
        Literal["test", "validation", "all"], Option(help="Which frames, where the publisher has split a sequence.")
    ] = "test",
    threshold: options.Threshold = None,
    device: options.Device = "auto",
    cluster: options.Cluster = None,
    force: options.Force = False,
) -> None:
    """Score or compare models: MRPE, MPJPE, Abs-MPJPE, MAE, RMSE, precision and recall."""
    require_extras("zarr", cluster=cluster)
    from rtpose.workflows.evaluate import EvaluationOptions, run_evaluation
    from rtpose_inference.models.card import DEFAULT_MODEL

    asked = EvaluationOptions(
        models=models or [DEFAULT_MODEL],
        as_json=as_json,
        plots=plots,
        paper_protocol=paper_protocol,
        held_out=held_out,
        split=split,
        threshold=threshold,
        device=device,
        cluster=cluster,
        force=force,
    )
    run_evaluation([radar.spec(location, **scene) for location in inputs], asked)
