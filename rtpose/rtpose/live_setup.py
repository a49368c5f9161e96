"""Which model, grid and further nodes a live run uses."""

from rtpose.cli.options import require
from rtpose.live_needs import missing_for
from rtpose_core.errors import InputError
from rtpose_core.grid import CROP, Grid, load_grid
from rtpose_core.parameters import Parameters
from rtpose_core.radar import RadarInfo
from rtpose_driver.sources.live import LiveSource
from rtpose_driver.sources.source import Feed
from rtpose_inference.card import HOW_TO_TRAIN, default_model, read_card


def extra_nodes(settings: Parameters, source: Feed) -> list[str]:
    if settings.view:
        require("view", "viser")
    wanted = {"sync": isinstance(source, LiveSource) and bool(source.rig.driven_sensors()), "overlay": settings.overlay}
    causes = {"sync": "the rig file names sensors' topics", "overlay": "the overlay was asked for"}
    for node in filter(wanted.get, wanted):
        if missing := missing_for(node):
            raise InputError(
                f"{causes[node]}, and the {node} node needs {' and '.join(missing)}: run it in a full ROS 2 install"
            )
    return list(filter(wanted.get, wanted))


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
