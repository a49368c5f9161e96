"""What a profile says about a board that finds its own points. Any firmware's `.cfg` serves, or a Studio export."""

import math
from pathlib import Path

from pydantic import Field

from rtpose_core.rig.radar import Chirp
from rtpose_core.rig.transforms import Mount
from rtpose_core.schema import Frozen, validated
from rtpose_driver.ti.profiles.cfg import loop_chirps, timing_fields
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.profiles.studio import read_frame_period_s
from rtpose_driver.ti.serial.point_tlvs import DopplerAxis

SUBFRAMES_MODE = 3


class PointProfile(Frozen):
    frame_period_s: float = Field(gt=0, le=10)
    mount: Mount | None = None
    """From `sensorPosition`."""
    measures_elevation: bool | None = None
    """None where the profile does not tell."""


def read_point_profile(path: Path) -> PointProfile:
    if path.suffix.lower() == ".json":
        return validated(PointProfile, {"frame_period_s": read_frame_period_s(path)}, path)
    commands = Commands(path)
    fields = {
        "frame_period_s": _period_ms(commands) / 1e3,
        "mount": _mount(commands),
        "measures_elevation": _measures_elevation(commands),
    }
    return validated(PointProfile, fields, path)


def _period_ms(commands: Commands) -> float:
    if commands.is_low_power:
        return commands.last("frameCfg", 6)[4]
    if "dfeDataOutputMode" in commands and commands.last("dfeDataOutputMode", 1) == [SUBFRAMES_MODE]:
        subframes = commands.last("advFrameCfg", 5, 6)[0]
        periods_ms = {line[0]: line[-1] for line in commands.every("subFrameCfg", 10)}
        return sum(period_ms for index, period_ms in periods_ms.items() if index < subframes)
    return commands.last("frameCfg", 7, 8)[-3]


def _mount(commands: Commands) -> dict[str, tuple[float, ...]] | None:
    """People tracking gives the height and two tilts. The low-power SDK puts x and y before them."""
    if "sensorPosition" not in commands:
        return None
    *sideways, height_m, turn_right_deg, tilt_down_deg = commands.last("sensorPosition", 3, 5)
    if height_m <= 0:  # profiles that do not care leave it at 0
        return None
    right_m, forward_m = sideways or (0.0, 0.0)
    return {
        "xyz_m": (forward_m, 0.0 - right_m, height_m),
        "rpy_rad": (0.0, math.radians(tilt_down_deg), math.radians(0.0 - turn_right_deg)),
    }


def _measures_elevation(commands: Commands) -> bool | None:
    """On TI's boards the raised antenna is the last to be turned on: the third, or the second of a low-power chip."""
    if "channelCfg" not in commands:
        return None
    transmitters = int(commands.last("channelCfg", 3, 4, 5)[1]).bit_count()
    if commands.is_low_power:
        return True if transmitters > 1 else None
    if "antGeometry1" in commands:
        return len(set(commands.words("antGeometry1"))) > 1
    return transmitters > 2


def doppler_axis(path: Path) -> DopplerAxis:
    """For firmware that sends only a point's bin."""
    commands = Commands(path)
    turns = list(range(1, len(loop_chirps(commands)) + 1))
    chirp = validated(Chirp, timing_fields(commands) | {"tx_order": turns}, path)
    bins = 2 ** math.ceil(math.log2(chirp.loops))
    return DopplerAxis(bins, 2 * chirp.max_speed_mps / bins)
