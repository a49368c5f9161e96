"""The recipe that suits some data, or that continues a model, where the user has named none."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import PAPER_MOUNT, REALTIME, Grid, Levelled, SparseRecipe
from rtpose_core.rig.radar import AnyRadar, PointRadar
from rtpose_inference.architectures import HRRadarPoseSettings
from rtpose_inference.models.card import ModelCard
from rtpose_inference.models.config import TrainingConfig
from rtpose_inference.models.history import filled_lags
from rtpose_inference.models.presets import DEFAULT_SIZE

FINE_TUNING_RATE_SHARE = 0.1
FINE_TUNING = {"epochs": 3, "least_steps": 200, "warm_up": 0.1, "weight_decay": 0, "validation_share": 0.2}


class Data(NamedTuple):
    """What is known of a run's inputs before any is converted."""

    radars: Sequence[AnyRadar]
    stored_grid: Grid | None = None
    """That of the inputs which are datasets already."""


def size_for(data: Data) -> str:
    """A dataset's tensors suit only one size. A radar's own points are few, and need the long memory."""
    if data.stored_grid:
        return size_on(data.stored_grid)
    return "memory" if any(isinstance(radar, PointRadar) for radar in data.radars) else DEFAULT_SIZE


def size_on(grid: Grid) -> str:
    if isinstance(grid.recipe, Levelled) and grid.recipe.with_still_points:
        return "memory"
    return DEFAULT_SIZE if isinstance(grid.recipe, SparseRecipe) else "paper"


def levelled_for(grid: Grid, data: Data) -> Grid:
    """`realtime` is laid out for the paper's mount, so the points of any other are moved to it."""
    if grid != REALTIME:
        return grid
    levelled = grid.seen_from(PAPER_MOUNT)
    if data.stored_grid:
        return levelled if data.stored_grid == levelled else grid
    return levelled if any(radar.mount.difference(PAPER_MOUNT) for radar in data.radars) else grid


def fitted(config: TrainingConfig, data: Data) -> TrainingConfig:
    """With its grid levelled where that is needed, and a memory that leaves no gaps at the radar's rate."""
    changes: dict[str, Any] = {"grid": levelled_for(config.grid, data)}
    if data.stored_grid and isinstance(data.stored_grid.recipe, Levelled) and not config.reads_tensors:
        changes["grid"] = data.stored_grid  # its points are in that grid's frame
    network, period_s = config.network, max(radar.frame_period_s for radar in data.radars)
    memory = network.memory if isinstance(network, HRRadarPoseSettings) else None
    if memory and not filled_lags(memory.lags_s, period_s).all():
        frames = round(memory.frames * memory.period_s / period_s)
        changes["network"] = {"memory": {"period_s": round(period_s, 3), "frames": max(frames, 1)}}
    return config.changed(changes)


def fine_tuning(card: ModelCard, base: TrainingConfig, data: Data) -> TrainingConfig:
    """The model's own network and thresholds, and a gentle form of a preset's schedule."""
    model = card.config
    grids = [data.stored_grid] if data.stored_grid else [card.grid_for(radar) for radar in data.radars]
    grid = next((grid for grid in grids if grid != model.grid and card.takes(grid)), model.grid)
    gentle = FINE_TUNING | {"learning_rate": FINE_TUNING_RATE_SHARE * base.schedule.learning_rate}
    schedule = base.schedule.model_copy(update=gentle)
    return TrainingConfig(grid=grid, network=model.network, decoding=model.decoding, schedule=schedule)


def check_continues(config: TrainingConfig, card: ModelCard, init: str) -> None:
    if config.network != card.config.network or not card.takes(config.grid):
        raise InputError(f"--init {init} has another network or grid than --config asks for; leave those keys out")
