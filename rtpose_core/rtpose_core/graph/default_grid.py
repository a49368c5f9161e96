"""The grid of the live graph's tensors when neither a model nor the user chooses one."""

from rtpose_core.frames.grid import CROP, REALTIME, ROOM, Grid
from rtpose_core.rig.radar import AnyRadar, Radar


def default_grid(radar: AnyRadar) -> Grid:
    """ADC is beamformed. A radar's own points are levelled, if its height above the floor is known."""
    if isinstance(radar, Radar):
        return CROP
    return ROOM if radar.height_known else REALTIME
