"""Which model and grid a live run uses. Launch files run this module to learn the grid."""

import json
import sys

from rtpose_core.errors import InputError, exit_on_input_error
from rtpose_core.grid import CROP, Grid, load_grid
from rtpose_core.parameters import Parameters
from rtpose_core.radar import RadarInfo
from rtpose_core.schema import validated
from rtpose_driver.player import source_spec
from rtpose_inference.card import default_model, read_card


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


def main() -> None:
    """Takes parameters as JSON, checks them and the source, and prints the model and the grid as JSON."""
    with exit_on_input_error():
        settings = validated(Parameters, json.loads(sys.argv[1]), "parameters")
        model, grid = model_and_grid(settings, source_spec(settings).open().info)
        print(json.dumps({"model": model, "grid": grid.model_dump_json()}))
