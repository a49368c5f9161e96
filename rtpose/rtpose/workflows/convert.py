"""`convert` from start to end: it chooses the grid, and turns labelled sources into a dataset on it."""

from pathlib import Path

from rtpose_core.frames.grid import Grid, load_grid
from rtpose_dataset.store.convert import convert
from rtpose_dataset.store.inputs import checked_sources
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.models.presets import preset, size_recipe
from rtpose_inference.training.recipe import DataSummary, levelled_for, size_for


def named_grid(grid: str | None, preset_name: str | None) -> Grid | None:
    """The grid that --grid names, or else that of --preset."""
    if grid:
        return load_grid(grid)
    if preset_name:
        return preset(preset_name).grid
    return None


def varied_scenes(simulator: SourceSpec, count: int) -> list[SourceSpec]:
    """That many simulated scenes for training, each with another room and other people."""
    return [simulator.model_copy(update={"scene": scene}) for scene in simulator.scene.training_scenes(count)]


def run_conversion(specs: list[SourceSpec], grid: Grid | None, out: Path, *, force: bool, cluster: str | None) -> None:
    """Without a grid, the dataset gets the one that `train` would choose for these sources."""
    sources = checked_sources(specs)
    data = DataSummary([source.radar for source in sources])
    if grid is None:
        grid = size_recipe(size_for(data)).grid
    convert(sources, levelled_for(data, grid), out, force=force, cluster=cluster)
