"""What a profile says about a board that finds its own points. Any firmware's `.cfg` serves, or a Studio export."""

import math
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from rtpose_core.rig.transforms import Mount
from rtpose_core.schema import Frozen, validated
from rtpose_driver.ti.profiles.cfg import chirp_with_tx_order, frame_cfg, loop_chirps
from rtpose_driver.ti.profiles.commands import Commands
from rtpose_driver.ti.profiles.studio import is_json, read_frame_period_s

SUBFRAMES_MODE = 3


class PointProfile(Frozen):
    """The little that must be known of such a board. None means that the profile does not tell."""

    frame_period_s: float = Field(gt=0, le=10)
    mount: Mount | None = None
    """From the command `sensorPosition`."""
    measures_elevation: bool | None = None


class DopplerAxis(NamedTuple):
    """The number of Doppler bins, and the speed between two neighbours."""

    bins: int
    step_mps: float


def read_point_profile(path: Path) -> PointProfile:
    if is_json(path):
        return validated(PointProfile, {"frame_period_s": read_frame_period_s(path)}, path)
    commands = Commands(path)
    fields = {
        "frame_period_s": _period_ms(commands) / 1e3,
        "mount": _mount_fields(commands),
        "measures_elevation": _measures_elevation(commands),
    }
    return validated(PointProfile, fields, path)


def read_doppler_axis(path: Path) -> DopplerAxis:
    """The axis of a `.cfg`, for firmware that sends a point's Doppler bin and not its speed."""
    commands = Commands(path)
    # Only the number of chirps in a loop matters here, and not which transmitters send them.
    any_tx_order = list(range(1, len(loop_chirps(commands)) + 1))
    chirp = chirp_with_tx_order(commands, any_tx_order)
    bins = 2 ** math.ceil(math.log2(chirp.loops))  # the firmware pads its FFT to a power of two
    return DopplerAxis(bins, 2 * chirp.max_speed_mps / bins)


def _period_ms(commands: Commands) -> float:
    if commands.is_low_power:
        *_, period_ms, _ = commands.last("frameCfg", 6)
        return period_ms
    if "dfeDataOutputMode" in commands and commands.last("dfeDataOutputMode", 1) == [SUBFRAMES_MODE]:
        subframe_count = commands.last("advFrameCfg", 5, 6)[0]
        periods_ms = {subframe: period_ms for subframe, *_, period_ms in commands.every("subFrameCfg", 10)}
        return sum(period_ms for subframe, period_ms in periods_ms.items() if subframe < subframe_count)
    return frame_cfg(commands).period_ms


def _mount_fields(commands: Commands) -> dict[str, tuple[float, ...]] | None:
    """People tracking gives the height and two angles. The low-power SDK puts x and y before them."""
    if "sensorPosition" not in commands:
        return None
    *floor_position, height_m, turn_right_deg, tilt_down_deg = commands.last("sensorPosition", 3, 5)
    if height_m <= 0:  # profiles that do not need the height leave it at 0
        return None
    right_m, forward_m = floor_position or (0.0, 0.0)
    # Subtracting from 0.0 never gives -0.0, which would show in a printed rig.
    return {
        "xyz_m": (forward_m, 0.0 - right_m, height_m),
        "rpy_rad": (0.0, math.radians(tilt_down_deg), math.radians(0.0 - turn_right_deg)),
    }


def _measures_elevation(commands: Commands) -> bool | None:
    """On TI's boards the raised antenna is the last to be turned on: the third, or the second of a low-power chip."""
    if "channelCfg" not in commands:
        return None
    _, tx_mask, *_ = commands.last("channelCfg", 3, 4, 5)
    transmitters = int(tx_mask).bit_count()
    if commands.is_low_power:
        return True if transmitters > 1 else None
    if "antGeometry1" in commands:
        antenna_rows = set(commands.words("antGeometry1"))
        return len(antenna_rows) > 1
    return transmitters > 2
