"""The points in another radar driver's message: a PointCloud2, or radar_msgs' RadarScan."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import MAX_FRAME_POINTS, POINT_COLUMNS, RadarPoints
from rtpose_core.messages.typestore import RADAR_SCAN
from rtpose_core.rig.transforms import MAX_PLACE_M
from rtpose_driver.readers.point_checks import DEFAULT_SNR_DB, no_velocity
from rtpose_driver.sensors.clouds import POINT_CLOUD, cloud_records

RADAR_TYPES = (POINT_CLOUD, RADAR_SCAN)
VELOCITY_FIELDS = (
    "velocity",
    "doppler",
    "doppler_velocity",
    "v_doppler_mps",
    "radial_velocity",
    "radial_speed",
    "radar_relative_radial_velocity",
    "range_rate",
    "v_r",
    "vel",
    "v",
)
"""What drivers call the radial velocity, in any case of letters. The first that a cloud has is used."""
STRENGTH_FIELDS = ("snr_db", "snr", "signal_to_noise_ratio", "intensity", "power", "amplitude")
"""The same for the strength. TI's driver puts the SNR, in dB, into `intensity`."""


def radar_points(message: Any, origin: object) -> RadarPoints:
    """In the driver's own order. Points that are NaN, infinite or huge stand for no echo, and are left out."""
    table = _scan_table(message, origin) if message.__msgtype__ == RADAR_SCAN else _cloud_table(message, origin)
    return RadarPoints.of(table[(np.abs(table) <= MAX_PLACE_M).all(axis=1)])


def has_velocity(message: Any) -> bool:
    """Whether a message is a radar's. A LiDAR's cloud has no velocity."""
    if message.__msgtype__ == RADAR_SCAN:
        return True
    return _first_of(VELOCITY_FIELDS, [field.name for field in message.fields]) is not None


def has_strength(message: Any) -> bool:
    if message.__msgtype__ == RADAR_SCAN:
        return True
    return _first_of(STRENGTH_FIELDS, [field.name for field in message.fields]) is not None


def wrong_type(origin: object, typename: str) -> InputError:
    text = f"{origin} is a {typename}, and a radar's points must be a {' or a '.join(RADAR_TYPES)}"
    if typename.endswith("/RadarScan"):
        text += ". TI's driver sends this type once for each point: use its radar_scan_pcl topic"
    return InputError(text)


def _first_of(wanted: Sequence[str], names: Sequence[str]) -> str | None:
    by_lower_case = {name.lower(): name for name in names}
    return next((by_lower_case[name] for name in wanted if name in by_lower_case), None)


def _check_count(count: int, origin: object) -> None:
    if count > MAX_FRAME_POINTS:
        raise InputError(f"a message on {origin} has {count:,} points; the limit for a radar is {MAX_FRAME_POINTS:,}")


def _cloud_table(message: Any, origin: object) -> Float64[np.ndarray, "point 5"]:
    count = message.height * message.width
    _check_count(count, origin)
    table = np.full((count, len(POINT_COLUMNS)), DEFAULT_SNR_DB)
    if not count:  # some drivers leave out the fields of an empty cloud
        return table
    records = cloud_records(message, origin)
    names = records.dtype.names or ()
    columns = [_first_of([axis], names) for axis in "xyz"]
    if None in columns[:2]:
        raise InputError(f"{origin} has the fields {', '.join(names) or 'none'}; a radar's cloud needs x and y")
    if not has_velocity(message):
        raise InputError(f"{no_velocity(origin, names)}. A TI board can also be read without its driver: serial://PORT")
    columns += [_first_of(VELOCITY_FIELDS, names), _first_of(STRENGTH_FIELDS, names)]
    table[:, 2] = 0  # for a radar that measures no elevation, and so has no z
    with np.errstate(invalid="ignore"):
        for index, name in enumerate(columns):
            if name:
                table[:, index] = records[name].ravel()
    return table


def _scan_table(message: Any, origin: object) -> Float64[np.ndarray, "point 5"]:
    _check_count(len(message.returns), origin)
    rows = [(one.range, one.azimuth, one.elevation, one.doppler_velocity, one.amplitude) for one in message.returns]
    range_m, azimuth_rad, elevation_rad, velocity_mps, amplitude_db = np.reshape(rows, (-1, 5)).T
    with np.errstate(invalid="ignore"):
        level_m = range_m * np.cos(elevation_rad)
        xyz_m = level_m * np.cos(azimuth_rad), level_m * np.sin(azimuth_rad), range_m * np.sin(elevation_rad)
    return np.column_stack([*xyz_m, velocity_mps, amplitude_db])
