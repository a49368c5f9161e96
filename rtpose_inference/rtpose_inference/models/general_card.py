"""What the file of the model `general` says about itself. Reading it needs no torch."""

import math
from typing import Literal, Self

from pydantic import model_validator

from rtpose_core.errors import InputError
from rtpose_core.frames.grid import CLOUD, Cloud, Grid
from rtpose_core.rig.radar import AnyInfo, AnyRadar, check_height_known
from rtpose_core.schema import Frozen
from rtpose_inference.networks.general.settings import GeneralSettings
from rtpose_inference.settings import Decoding

NO_ELEVATION = (
    "it measures no elevation, so the height of every joint would be made up. Use a radar or a profile "
    "with an elevation antenna, or train a model on this radar's own labelled points"
)
SLACK = 0.02
"""A value may lie this share outside of a range, since a radar's rate is never quite its nominal one."""


class Served(Frozen):
    """The least and the most of each thing that the model was trained for."""

    height_m: tuple[float, float] = (0.3, 2.5)
    tilt_deg: tuple[float, float] = (-15.0, 35.0)
    """How far the radar looks down."""
    rate_hz: tuple[float, float] = (5.0, 60.0)
    """Frames of a radar that is quicker than 10 Hz are merged."""
    distance_m: tuple[float, float] = (0.7, 10.0)
    stature_m: tuple[float, float] = (1.0, 2.0)
    """These last two are of the people, and so cannot be checked."""


class GeneralCard(Frozen):
    """The ranges that the model serves, and what it learnt from."""

    version: Literal[3] = 3
    network: GeneralSettings
    grid: Grid = CLOUD
    decoding: Decoding = Decoding(threshold=0.85, keep_threshold=0.35, nms_radius_m=0.35, smoothing=False)
    serves: Served = Served()
    description: str
    """What was real and what was simulated."""
    steps: int
    trained_on: tuple[str, ...]
    """The fingerprints of the real recordings."""
    spared_test_frames: tuple[str, ...]
    """The fingerprints of those whose published test frames were left out."""

    @model_validator(mode="after")
    def _grid_keeps_points(self) -> Self:
        if not isinstance(self.grid.recipe, Cloud):
            raise ValueError(f"its grid is {self.grid.recipe.kind}, and this network reads a cloud")
        return self

    def grid_for(self, radar: AnyRadar) -> Grid:  # noqa: ARG002
        """The grid is levelled, so it suits every mount."""
        return self.grid

    def takes(self, grid: Grid) -> bool:
        return grid == self.grid

    def check_radar(self, radar: AnyRadar, source: str) -> None:
        """Refuses a radar that this model cannot serve, with every cause. `source` names it in the message."""
        faults = []
        if not radar.measures_elevation:
            faults.append(NO_ELEVATION)
        try:
            check_height_known(radar, source)
        except InputError as error:
            faults.append(str(error))
        else:
            faults += _outside(
                "its height", radar.mount.xyz_m[2], self.serves.height_m, "m", "check --height, or move it"
            )
        tilt_deg = math.degrees(radar.mount.rpy_rad[1])
        faults += _outside("its tilt", tilt_deg, self.serves.tilt_deg, "degrees down", "check --tilt, or turn it")
        faults += _outside("its rate", 1 / radar.frame_period_s, self.serves.rate_hz, "Hz", "change its frame period")
        if faults:
            raise InputError(f"the model cannot serve the radar of {source}: {'; and '.join(faults)}")

    def caveats(self, info: AnyInfo) -> list[str]:  # noqa: ARG002
        """There are none: what the model cannot serve is refused, and each joint's sigma says how sure it is."""
        return []


def _outside(name: str, value: float, served: tuple[float, float], unit: str, remedy: str) -> list[str]:
    """The fault, if there is one."""
    least, most = served
    if least - SLACK * abs(least) <= value <= most + SLACK * abs(most):
        return []
    return [f"{name} is {value:.3g} {unit}, outside {least:g} to {most:g}: {remedy}, or train a model for it"]
