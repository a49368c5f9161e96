"""The command `benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rtpose.cli import options
from rtpose.cli.training_checks import check_resume_or_force, require_extras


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
    require_extras("zarr", "lightning", cluster=cluster)
    check_resume_or_force(resume=resume, force=force)
    from rtpose.workflows.benchmark import BenchmarkOptions, run_benchmark

    names = []
    for listed in preset or []:
        names += [name.strip() for name in listed.split(",")]
    asked = BenchmarkOptions(
        presets=names,
        size=size,
        config_file=config,
        seeds=seeds,
        steps=steps,
        device=device,
        cluster=cluster,
        resume=resume,
        force=force,
        estimate_only=estimate,
    )
    run_benchmark([radar.spec(location) for location in inputs], asked, out)
