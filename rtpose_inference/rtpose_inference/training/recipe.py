"""Chooses the recipe of a training run, from the user's options, the data, and the model that it continues."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import PAPER_MOUNT, REALTIME, Grid, Levelled, SparseRecipe
from rtpose_core.rig.radar import AnyRadar, PointRadar
from rtpose_inference.models.card import ModelCard, read_card
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.presets import DEFAULT_SIZE, SIZES, preset
from rtpose_inference.settings import Schedule

FINE_TUNING_RATE_SHARE = 0.1
FINE_TUNING_SCHEDULE = {"epochs": 3, "least_steps": 200, "warm_up": 0.1, "weight_decay": 0, "validation_share": 0.2}


class DataSummary(NamedTuple):
    """What is known of a run's inputs before any is converted."""

    radars: Sequence[AnyRadar]
    stored_grid: Grid | None = None
    """The grid of the inputs that are datasets already."""


class RecipeOptions(NamedTuple):
    """The user's --preset, --size, --config and --init."""

    preset: str | None = None
    size: str | None = None
    config_file: Path | None = None
    init: str | None = None

    def size_or(self, default: str) -> str:
        """The size that the user named, as --size or as --preset."""
        if self.size:
            return self.size
        return self.preset if self.preset in SIZES else default


class Recipe(NamedTuple):
    config: TrainingConfig
    description: str
    """A sentence that tells the user which recipe it is."""


def choose_recipe(options: RecipeOptions, data: DataSummary) -> Recipe:
    """What the user has not named is chosen to suit the data, or the model that is fine-tuned."""
    if options.init:
        return _fine_tuning_recipe(options.init, options, data)
    size = options.size_or(size_for(data))
    name = options.preset or size
    config = fitted_to(data, preset(name, size)).overridden(options.config_file)
    if name == size:
        return Recipe(config, f"The recipe is the preset {name}.")
    return Recipe(config, f"The recipe is the preset {name}, at the {size} size.")


def size_for(data: DataSummary) -> str:
    """A dataset's tensors suit only one size. A radar's own points are few, and need the long memory."""
    if data.stored_grid:
        return _size_with_grid(data.stored_grid)
    if any(isinstance(radar, PointRadar) for radar in data.radars):
        return "memory"
    return DEFAULT_SIZE


def _size_with_grid(grid: Grid) -> str:
    if isinstance(grid.recipe, Levelled) and grid.recipe.with_still_points:
        return "memory"
    return DEFAULT_SIZE if isinstance(grid.recipe, SparseRecipe) else "paper"


def levelled_for(data: DataSummary, grid: Grid) -> Grid:
    """The `realtime` grid is laid out for the paper's mount, so the points of any other mount are moved to that one."""
    if grid != REALTIME:
        return grid
    levelled = grid.seen_from(PAPER_MOUNT)
    if data.stored_grid:
        needs_levelling = data.stored_grid == levelled
    else:
        needs_levelling = any(radar.mount.difference(PAPER_MOUNT) for radar in data.radars)
    return levelled if needs_levelling else grid


def fitted_to(data: DataSummary, config: TrainingConfig) -> TrainingConfig:
    """The recipe with its grid levelled where that is needed, and its network suited to the slowest radar."""
    if data.stored_grid and isinstance(data.stored_grid.recipe, Levelled) and not config.reads_tensors:
        grid = data.stored_grid  # the stored points are in that grid's frame
    else:
        grid = levelled_for(data, config.grid)
    longest_period_s = max(radar.frame_period_s for radar in data.radars)
    return config.changed({"grid": grid, "network": config.network.changes_for_period(longest_period_s)})


def _fine_tuning_recipe(init: str, options: RecipeOptions, data: DataSummary) -> Recipe:
    """The model's own network and thresholds, with a gentle form of a preset's schedule."""
    card = read_card(init)
    model = card.config
    model_size = _size_with_grid(model.grid)
    size = options.size_or(model_size)
    name = options.preset or size
    named = preset(name, size)
    if size != model_size or (options.preset and named.network.kind != model.network.kind):
        raise InputError(f"--init {init} has another network than {name}; leave out --preset and --size")

    config = TrainingConfig(
        grid=_fine_tuning_grid(card, data),
        network=model.network,
        decoding=model.decoding,
        schedule=_gentle(named.schedule),
    ).overridden(options.config_file)
    if config.network != model.network or not card.takes(config.grid):
        raise InputError(f"--init {init} has another network or grid than --config asks for; leave those keys out")
    return Recipe(config, f"Fine-tuning {init}, with its own settings and a gentle schedule.")


def _fine_tuning_grid(card: ModelCard, data: DataSummary) -> Grid:
    """The model's own grid, or its levelled form if any of the data needs that."""
    needed = [data.stored_grid] if data.stored_grid else [card.grid_for(radar) for radar in data.radars]
    for grid in needed:
        if grid != card.config.grid and card.takes(grid):
            return grid
    return card.config.grid


def _gentle(schedule: Schedule) -> Schedule:
    learning_rate = FINE_TUNING_RATE_SHARE * schedule.learning_rate
    return schedule.model_copy(update=FINE_TUNING_SCHEDULE | {"learning_rate": learning_rate})
