"""The command `convert`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rtpose.cli import options
from rtpose.cli.training_checks import require_extras
from rtpose_core.errors import InputError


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
    require_extras("zarr", cluster=cluster)
    from rtpose.workflows.convert import named_grid, run_conversion, varied_scenes
    from rtpose_driver.sources.kinds import SIMULATOR

    wanted_grid = named_grid(grid, preset)
    if scenes and SIMULATOR not in sources:
        raise InputError("--scenes needs the source sim")
    specs = []
    for source in sources:
        if scenes and source == SIMULATOR:
            specs += varied_scenes(radar.spec(None, **scene), scenes)
        else:
            specs.append(radar.spec(source, **scene))
    run_conversion(specs, wanted_grid, dataset, force=force, cluster=cluster)
