"""The points in another radar driver's message: a PointCloud2, or radar_msgs' RadarScan.

A LiDAR's cloud has no velocity field, which is how a bag's radar is told from its LiDAR. TI's `ti_mmwave_rospkg` has
our axes and our sign of velocity. Its topic `radar_scan` has one message for each point, and is not read.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import MAX_FRAME_POINTS, POINT_COLUMNS, RadarPoints
from rtpose_core.messages.typestore import RADAR_SCAN, Message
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
"""What drivers call the radial velocity, in upper or lower case. The first that a cloud has is used."""
STRENGTH_FIELDS = ("snr_db", "snr", "signal_to_noise_ratio", "intensity", "power", "amplitude")
"""What drivers call a point's strength. TI's driver puts the SNR, in dB, into `intensity`."""


def radar_points(message: Message, origin: object) -> RadarPoints:
    """The message's points, in its own order. Those that are NaN, infinite or huge mean no echo, and are left out."""
    read_table = _scan_table if message.__msgtype__ == RADAR_SCAN else _cloud_table
    table = read_table(message, origin)
    is_echo = (np.abs(table) <= MAX_PLACE_M).all(axis=1)
    return RadarPoints.of(table[is_echo])


def has_velocity(message: Message) -> bool:
    """Whether the points have a radial velocity. This tells a radar's cloud from a LiDAR's."""
    return message.__msgtype__ == RADAR_SCAN or _has_field(message, VELOCITY_FIELDS)


def has_strength(message: Message) -> bool:
    return message.__msgtype__ == RADAR_SCAN or _has_field(message, STRENGTH_FIELDS)


def wrong_type(origin: object, typename: str) -> InputError:
    """The error for a topic that should hold a radar's points, and has another type."""
    text = f"{origin} is a {typename}, and a radar's points must be a {' or a '.join(RADAR_TYPES)}"
    if typename.endswith("/RadarScan"):
        text += ". TI's driver sends this type once for each point: use its radar_scan_pcl topic"
    return InputError(text)


def _has_field(cloud: Message, wanted: Sequence[str]) -> bool:
    return _find_field(wanted, [field.name for field in cloud.fields]) is not None


def _find_field(wanted: Sequence[str], names: Sequence[str]) -> str | None:
    """The first of the `wanted` names that is among `names`, spelt as it is there."""
    by_lower_case = {name.lower(): name for name in names}
    for name in wanted:
        if name in by_lower_case:
            return by_lower_case[name]
    return None


def _check_count(count: int, origin: object) -> None:
    if count > MAX_FRAME_POINTS:
        raise InputError(f"a message on {origin} has {count:,} points; the limit for a radar is {MAX_FRAME_POINTS:,}")


def _cloud_table(message: Message, origin: object) -> Float64[np.ndarray, "point 5"]:
    count = message.height * message.width
    _check_count(count, origin)
    # Where a field is missing, these values stay: a z of 0, and the default strength.
    table = np.zeros((count, len(POINT_COLUMNS)))
    table[:, POINT_COLUMNS.index("snr_db")] = DEFAULT_SNR_DB
    if count == 0:  # some drivers leave out the fields of an empty cloud
        return table

    records = cloud_records(message, origin)
    names = records.dtype.names or ()
    fields = {
        "x": _find_field(["x"], names),
        "y": _find_field(["y"], names),
        "z": _find_field(["z"], names),
        "velocity": _find_field(VELOCITY_FIELDS, names),
        "snr_db": _find_field(STRENGTH_FIELDS, names),
    }
    if fields["x"] is None or fields["y"] is None:
        raise InputError(f"{origin} has the fields {', '.join(names) or 'none'}; a radar's cloud needs x and y")
    if fields["velocity"] is None:
        raise InputError(f"{no_velocity(origin, names)}. A TI board can also be read without its driver: serial://PORT")
    with np.errstate(invalid="ignore"):
        for column, field in fields.items():
            if field is not None:
                table[:, POINT_COLUMNS.index(column)] = records[field].ravel()
    return table


def _scan_table(message: Message, origin: object) -> Float64[np.ndarray, "point 5"]:
    _check_count(len(message.returns), origin)
    rows = [
        (echo.range, echo.azimuth, echo.elevation, echo.doppler_velocity, echo.amplitude) for echo in message.returns
    ]
    range_m, azimuth_rad, elevation_rad, velocity_mps, amplitude_db = np.reshape(rows, (-1, 5)).T
    with np.errstate(invalid="ignore"):
        horizontal_m = range_m * np.cos(elevation_rad)
        x_m = horizontal_m * np.cos(azimuth_rad)
        y_m = horizontal_m * np.sin(azimuth_rad)
        z_m = range_m * np.sin(elevation_rad)
    return np.column_stack([x_m, y_m, z_m, velocity_mps, amplitude_db])
