"""The points in a packet of TI's firmware, in our axes. TI's x is to the right and its y forward."""

import struct
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from jaxtyping import Float, Float32

from rtpose_core.frames.frames import MAX_FRAME_POINTS, POINT_COLUMNS
from rtpose_driver.readers.point_checks import DEFAULT_SNR_DB
from rtpose_driver.ti.profiles.point_profile import DopplerAxis
from rtpose_driver.ti.serial.packets import COUNTING, TRACKING, Packet

MAX_RANGE_M = 1000.0
MAX_SPEED_MPS = 1000.0
MAX_SNR = float(np.finfo(np.float16).max)
MAX_ANGLE_RAD = 1.6
DOPPLER_BIN_SDKS = (1, 2)
"""These major versions send a point's Doppler bin and not its speed."""

# The types of the TLVs that hold points, or their side info.
CARTESIAN = 1
OLD_TRACKING = 6
SIDE_INFO = 7
OLD_TRACKING_SIDE_INFO = 9
LOW_POWER = 301
SPHERICAL = 1000
COMPRESSED = 1020

SIDE_INFO_POINT = np.dtype([("snr", "<i2"), ("noise", "<i2")])
FIXED_POINT = np.dtype([("range_bin", "<u2"), ("doppler_bin", "<i2"), ("peak", "<u2"), ("xyz", "<i2", 3)])
LOW_POWER_POINT = np.dtype([("xyz", "<i2", 3), ("doppler", "<i2"), ("snr", "u1"), ("noise", "u1")])
COMPRESSED_POINT = np.dtype(
    [("elevation", "i1"), ("azimuth", "i1"), ("doppler", "<i2"), ("range", "<u2"), ("snr", "<u2")]
)
FLAT_COMPRESSED_POINT = np.dtype([("azimuth", "i1"), ("doppler", "i1"), ("range", "<u2"), ("snr", "<u2")])

Table = Float[np.ndarray, "point 5"]
Column = Float[np.ndarray, " point"]


class _WrongLayoutError(Exception):
    """The bytes cannot be points of this layout."""


class PointDecoder:
    """Decodes the points of every firmware that we know."""

    def __init__(self, doppler_axis: Callable[[], DopplerAxis]) -> None:
        """`doppler_axis` is called only for a packet from one of the `DOPPLER_BIN_SDKS`."""
        self._doppler_axis = doppler_axis
        self.lacks_snr = False
        """Whether any point so far was given `DEFAULT_SNR_DB`."""

    def table(self, packet: Packet) -> Float32[np.ndarray, "point 5"] | None:
        """The packet's points, in its order. None if it should hold points, and they are absent or impossible."""
        # Firmware with two detectors sends two TLVs of points.
        try:
            with np.errstate(all="ignore"):  # damaged bytes make infinities, which are refused below
                decoded = [self._tlv_points(packet, tlv_type, data) for tlv_type, data in packet.tlvs.items() if data]
        except _WrongLayoutError:
            return None
        tables = [table for table in decoded if table is not None]
        if not tables and packet.detections:
            return None
        table = np.concatenate([np.empty((0, len(POINT_COLUMNS))), *tables])
        if len(table) > MAX_FRAME_POINTS or not _is_possible(table):
            return None
        return table.astype(np.float32)

    def _tlv_points(self, packet: Packet, tlv_type: int, data: bytes) -> Table | None:
        """None if this type of TLV holds no points."""
        if tlv_type == CARTESIAN and packet.sdk[0] in DOPPLER_BIN_SDKS:
            return self._fixed_point(data, packet.sdk)
        if tlv_type == CARTESIAN:
            values = _floats(data, 4)
            return _from_cartesian(values[:, :3], values[:, 3], self._snr_db(packet, SIDE_INFO, len(values)))
        if tlv_type == SPHERICAL:
            return self._spherical(packet, data, SIDE_INFO)
        if tlv_type == LOW_POWER:
            return _low_power(data)
        if tlv_type == COMPRESSED:
            return _compressed(data)
        # With the demo's header, which counts detections, this type holds timings.
        if tlv_type == OLD_TRACKING and packet.detections is None:
            return self._old_tracking(packet, data)
        return None

    def _fixed_point(self, data: bytes, sdk: tuple[int, int]) -> Table:
        header, points = _header_and_points("<HH", data, FIXED_POINT)
        count, fraction_bits = header
        if count != len(points) or fraction_bits > 31:
            raise _WrongLayoutError
        axis = self._doppler_axis()
        bins = points["doppler_bin"].astype(float)
        if sdk == (1, 0):  # this version sends the bins unsigned
            bins[bins >= axis.bins / 2] -= axis.bins
        strength_db = 10 * np.log10(np.maximum(points["peak"].astype(float), 1))
        return _from_cartesian(points["xyz"] / 2.0**fraction_bits, bins * axis.step_mps, strength_db)

    def _spherical(self, packet: Packet, data: bytes, side_info_type: int) -> Table:
        range_m, azimuth_rad, elevation_rad, velocity_mps = _floats(data, 4).T
        snr_db = self._snr_db(packet, side_info_type, len(range_m))
        return _from_spherical(range_m, azimuth_rad, elevation_rad, velocity_mps, snr_db)

    def _snr_db(self, packet: Packet, side_info_type: int, count: int) -> Column:
        """Side info is each point's SNR and noise, in tenths of a decibel."""
        data = packet.tlvs.get(side_info_type)
        if data is None:
            if count > 0:
                self.lacks_snr = True
            return np.full(count, DEFAULT_SNR_DB)
        if len(data) != count * SIDE_INFO_POINT.itemsize:
            raise _WrongLayoutError
        return np.frombuffer(data, SIDE_INFO_POINT)["snr"] / 10

    def _old_tracking(self, packet: Packet, data: bytes) -> Table:
        if packet.header_bytes == COUNTING.size and not packet.lengths_include_heads:
            return self._spherical(packet, data, OLD_TRACKING_SIDE_INFO)
        if packet.header_bytes == TRACKING.size:
            return _compressed(data)
        # Three of TI's example firmwares share this header and this type, and only the values tell them apart.
        for decode in (_flat_floats, _spherical_floats, _flat_compressed):
            with suppress(_WrongLayoutError):
                return decode(data)
        raise _WrongLayoutError


def _low_power(data: bytes) -> Table:
    header, points = _header_and_points("<4f2H", data, LOW_POWER_POINT)
    xyz_unit, doppler_unit, snr_unit, *_ = header
    return _from_cartesian(points["xyz"] * xyz_unit, points["doppler"] * doppler_unit, points["snr"] * snr_unit)


def _compressed(data: bytes) -> Table:
    """The 68xx's firmware sends the SNR as a ratio, and later chips in decibels. It is kept as TI's tools show it."""
    header, points = _header_and_points("<5f", data, COMPRESSED_POINT)
    elevation_unit, azimuth_unit, doppler_unit, range_unit, snr_unit = header
    return _from_spherical(
        range_m=points["range"] * range_unit,
        azimuth_rad=points["azimuth"] * azimuth_unit,
        elevation_rad=points["elevation"] * elevation_unit,
        velocity_mps=points["doppler"] * doppler_unit,
        snr=points["snr"] * snr_unit,
    )


def _flat_floats(data: bytes) -> Table:
    range_m, azimuth_rad, velocity_mps, snr = _floats(data, 4).T
    _check_above_noise(snr)
    return _from_spherical(range_m, azimuth_rad, np.zeros_like(azimuth_rad), velocity_mps, snr)


def _spherical_floats(data: bytes) -> Table:
    range_m, azimuth_rad, elevation_rad, velocity_mps, snr = _floats(data, 5).T
    _check_above_noise(snr)
    return _from_spherical(range_m, azimuth_rad, elevation_rad, velocity_mps, snr)


def _flat_compressed(data: bytes) -> Table:
    header, points = _header_and_points("<4f", data, FLAT_COMPRESSED_POINT)
    azimuth_unit_deg, doppler_unit, range_unit, snr_unit = header
    return _from_spherical(
        range_m=points["range"] * range_unit,
        azimuth_rad=np.radians(points["azimuth"] * azimuth_unit_deg),
        elevation_rad=np.zeros(len(points)),
        velocity_mps=points["doppler"] * doppler_unit,
        snr=points["snr"] * snr_unit,
    )


def _check_above_noise(snr_ratios: Column) -> None:
    if not (snr_ratios >= 1).all():
        raise _WrongLayoutError


def _floats(data: bytes, columns: int) -> Float[np.ndarray, "point column"]:
    if len(data) % (4 * columns) != 0:
        raise _WrongLayoutError
    return np.frombuffer(data, "<f4").reshape(-1, columns).astype(float)


def _header_and_points(header_format: str, data: bytes, point: np.dtype) -> tuple[tuple[float, ...], np.ndarray]:
    """For a TLV that starts with a header of its own, which most often holds the unit of each field."""
    header_bytes = struct.calcsize(header_format)
    if len(data) < header_bytes or (len(data) - header_bytes) % point.itemsize != 0:
        raise _WrongLayoutError
    return struct.unpack_from(header_format, data), np.frombuffer(data[header_bytes:], point)


def _from_cartesian(xyz_m: Float[np.ndarray, "point 3"], velocity_mps: Column, snr: Column) -> Table:
    """From TI's axes to ours."""
    right_m, forward_m, up_m = xyz_m.T
    left_m = 0.0 - right_m  # plain negation would turn 0.0 into -0.0
    return np.column_stack([forward_m, left_m, up_m, velocity_mps, snr])


def _from_spherical(
    range_m: Column, azimuth_rad: Column, elevation_rad: Column, velocity_mps: Column, snr: Column
) -> Table:
    """TI's azimuth is positive to the right."""
    is_in_front = (range_m >= 0) & (np.abs(azimuth_rad) < MAX_ANGLE_RAD) & (np.abs(elevation_rad) < MAX_ANGLE_RAD)
    if not is_in_front.all():
        raise _WrongLayoutError
    horizontal_m = range_m * np.cos(elevation_rad)
    right_m = horizontal_m * np.sin(azimuth_rad)
    forward_m = horizontal_m * np.cos(azimuth_rad)
    up_m = range_m * np.sin(elevation_rad)
    return _from_cartesian(np.column_stack([right_m, forward_m, up_m]), velocity_mps, snr)


def _is_possible(table: Table) -> bool:
    """Packets have no checksum over their points, so only impossible values show that one is damaged."""
    limits = [MAX_RANGE_M, MAX_RANGE_M, MAX_RANGE_M, MAX_SPEED_MPS, MAX_SNR]
    return bool((np.abs(table) <= limits).all())
