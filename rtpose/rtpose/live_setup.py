"""Which model and grid a live run uses."""

from rtpose_core.errors import InputError
from rtpose_core.grid import CROP, Grid, load_grid
from rtpose_core.parameters import Parameters
from rtpose_core.radar import RadarInfo
from rtpose_inference.card import HOW_TO_TRAIN, default_model, read_card


def model_and_grid(settings: Parameters, info: RadarInfo) -> tuple[str | None, Grid]:
    model = default_model(settings.model, simulated=info.simulated)
    grid = load_grid(settings.grid) if settings.grid else None
    if model is None:
        return None, grid or CROP
    card = read_card(model)
    if grid and grid != card.config.grid:
        if settings.model:
            raise InputError(f"model {model} needs its own grid, so grid {settings.grid} cannot be used with it")
        return None, grid
    card.check_radar(info.radar, settings.source)
    return model, card.config.grid


def why_no_model(info: RadarInfo) -> str:
    return "No model suits this grid, so there are no skeletons." if info.simulated else f"{HOW_TO_TRAIN}."
