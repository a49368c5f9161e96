"""radar/info: what a radar's frames mean. A radar that gives points uses only a few of its fields."""

import math

import numpy as np

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.typestore import Message, make
from rtpose_core.rig.early_info import GUESSED_PERIOD_S, EarlyInfo
from rtpose_core.rig.radar import AnyInfo, Chirp, PointInfo, RadarInfo
from rtpose_core.schema import later_version, validated

FORMAT_VERSION = 2
ADC_FORMAT_VERSION = 1
"""Version 2 adds only radars that give points, so ADC stays readable by programs that know version 1."""


def info_message(header: Header, info: AnyInfo) -> Message:
    if isinstance(info, PointInfo):
        return _point_info_message(header, info)
    return _adc_info_message(header, info)


def read_info(message: Message) -> AnyInfo:
    check_format_version(message.format_version)
    gives_points = message.format_version > ADC_FORMAT_VERSION and message.samples == 0
    if gives_points:
        return _read_point_info(message)
    return _read_adc_info(message)


def check_format_version(version: int) -> None:
    if version > FORMAT_VERSION:
        raise later_version(topics.INFO.name, version)
    if version == 0:
        raise InputError(f"{topics.INFO.name} has format version 0; its publisher must set it to {FORMAT_VERSION}")


def _adc_info_message(header: Header, info: RadarInfo) -> Message:
    """The message's fields for the chirp and the antennas have the names of those in `Chirp` and `Antennas`."""
    chirp = info.radar.chirp
    antennas = info.radar.antennas
    message = make(
        topics.INFO.typename,
        header=header_message(header),
        format_version=ADC_FORMAT_VERSION,
        simulated=info.simulated,
        **chirp.model_dump(exclude={"tx_order"}),
        tx_order=np.array(chirp.tx_order, np.uint16),
        max_speed_mps=chirp.max_speed_mps,
        **antennas.model_dump(exclude={"tx", "rx"}),
        tx_positions=np.array(antennas.tx, np.int32).ravel(),
        rx_positions=np.array(antennas.rx, np.int32).ravel(),
        mount_xyz_m=np.array(info.radar.mount.xyz_m, float),
        mount_rpy_rad=np.array(info.radar.mount.rpy_rad, float),
    )
    if info.calibration:
        message.channel_phase_rad = np.array(info.calibration.phase_rad, float).ravel()
        message.channel_delay_s = np.array(info.calibration.delay_s, float).ravel()
        message.reflector_range_m = info.calibration.reflector_range_m or 0.0
    return message


def _read_adc_info(message: Message) -> RadarInfo:
    chirp = {name: getattr(message, name) for name in Chirp.model_fields}
    chirp["tx_order"] = message.tx_order.tolist()
    antennas = {
        "design_frequency_hz": message.design_frequency_hz,
        "tx": _rows(message.tx_positions, 2),
        "rx": _rows(message.rx_positions, 2),
        "upside_down": message.upside_down,
        "max_azimuth_rad": message.max_azimuth_rad,
        "max_elevation_rad": message.max_elevation_rad,
    }
    mount = {"xyz_m": message.mount_xyz_m.tolist(), "rpy_rad": message.mount_rpy_rad.tolist()}
    fields = {
        "radar": {"chirp": chirp, "antennas": antennas, "mount": mount},
        "calibration": _calibration_fields(message),
        "simulated": message.simulated,
    }
    return validated(RadarInfo, fields, topics.INFO.name)


def _calibration_fields(message: Message) -> dict[str, object] | None:
    if len(message.channel_phase_rad) == 0:
        return None
    receivers = len(message.rx_positions) // 2
    return {
        "phase_rad": _rows(message.channel_phase_rad, receivers),
        "delay_s": _rows(message.channel_delay_s, receivers),
        "reflector_range_m": message.reflector_range_m or None,
    }


def _rows(values: np.ndarray, width: int) -> list[list[float]]:
    """Unlike `reshape`, this accepts a wrong length, so that validation can name the field at fault."""
    starts = range(0, len(values), max(width, 1))
    return [values[start : start + width].tolist() for start in starts]


def _point_info_message(header: Header, info: PointInfo) -> Message:
    """A height or a frame period that is not known is sent as NaN."""
    radar = info.radar
    x_m, y_m, height_m = radar.mount.xyz_m
    return make(
        topics.INFO.typename,
        header=header_message(header),
        format_version=FORMAT_VERSION,
        simulated=info.simulated,
        frame_period_s=math.nan if isinstance(info, EarlyInfo) else radar.frame_period_s,
        max_elevation_rad=math.pi / 2 if radar.measures_elevation else 0.0,
        mount_xyz_m=np.array([x_m, y_m, height_m if radar.height_known else math.nan]),
        mount_rpy_rad=np.array(radar.mount.rpy_rad, float),
    )


def _read_point_info(message: Message) -> PointInfo:
    x_m, y_m, height_m = message.mount_xyz_m.tolist()
    height_known = not math.isnan(height_m)
    period_known = not math.isnan(message.frame_period_s)
    radar = {
        "frame_period_s": message.frame_period_s if period_known else GUESSED_PERIOD_S,
        "mount": {"xyz_m": (x_m, y_m, height_m if height_known else 0), "rpy_rad": message.mount_rpy_rad.tolist()},
        "height_known": height_known,
        "measures_elevation": message.max_elevation_rad > 0,
    }
    info_class = PointInfo if period_known else EarlyInfo
    return validated(info_class, {"radar": radar, "simulated": message.simulated}, topics.INFO.name)
