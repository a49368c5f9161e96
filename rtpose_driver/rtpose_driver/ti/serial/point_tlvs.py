"""The points in a packet of TI's firmware, in our axes. TI's x is to the right and its y forward."""

import struct
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float32

from rtpose_core.frames.frames import MAX_FRAME_POINTS, POINT_COLUMNS
from rtpose_driver.readers.point_checks import DEFAULT_SNR_DB
from rtpose_driver.ti.serial.packets import Packet

MAX_RANGE_M, MAX_SPEED_MPS = 1000.0, 1000.0
MAX_ANGLE_RAD = 1.6

CARTESIAN, SIDE_INFO = 1, 7
OLD_TRACKING, OLD_TRACKING_SIDE_INFO = 6, 9
LOW_POWER, SPHERICAL, COMPRESSED = 301, 1000, 1020

FIXED_POINT = np.dtype([("range_bin", "<u2"), ("doppler_bin", "<i2"), ("peak", "<u2"), ("xyz", "<i2", 3)])
LOW_POWER_POINT = np.dtype([("xyz", "<i2", 3), ("doppler", "<i2"), ("snr", "u1"), ("noise", "u1")])
COMPRESSED_POINT = np.dtype(
    [("elevation", "i1"), ("azimuth", "i1"), ("doppler", "<i2"), ("range", "<u2"), ("snr", "<u2")]
)
FLAT_COMPRESSED_POINT = np.dtype([("azimuth", "i1"), ("doppler", "i1"), ("range", "<u2"), ("snr", "<u2")])

Table = Float[np.ndarray, "point 5"]


class DopplerAxis(NamedTuple):
    bins: int
    step_mps: float


class _MisfitError(Exception):
    """The bytes cannot be points of this layout."""


class PointDecoder:
    def __init__(self, doppler_axis: Callable[[], DopplerAxis]) -> None:
        """`doppler_axis` is asked only for SDK 1 and 2, which send a point's Doppler bin and not its speed."""
        self._doppler_axis = doppler_axis
        self.lacks_snr = False
        """Whether any point so far was given `DEFAULT_SNR_DB`."""

    def table(self, packet: Packet) -> Float32[np.ndarray, "point 5"] | None:
        """In the packet's order. None if it should hold points, and they are absent or impossible."""
        try:
            with np.errstate(all="ignore"):  # damaged bytes make infinities, which are refused
                parts = self._parts(packet)
        except _MisfitError:
            return None
        if not parts and packet.detections:
            return None
        table = np.concatenate([np.empty((0, len(POINT_COLUMNS))), *parts])
        return table.astype(np.float32) if len(table) <= MAX_FRAME_POINTS and _is_possible(table) else None

    def _parts(self, packet: Packet) -> list[Table]:
        """Firmware with two detectors sends two kinds of points."""
        parts = []
        for kind, data in packet.tlvs.items():
            if not data:
                continue
            if kind == CARTESIAN and packet.sdk[0] in (1, 2):
                parts.append(self._fixed_point(data, packet.sdk))
            elif kind == CARTESIAN:
                values = _floats(data, 4)
                parts.append(_from_cartesian(values[:, :3], values[:, 3], self._snr_db(packet, SIDE_INFO, len(values))))
            elif kind == SPHERICAL:
                parts.append(self._spherical(packet, data, SIDE_INFO))
            elif kind == LOW_POWER:
                parts.append(_low_power(data))
            elif kind == COMPRESSED:
                parts.append(_compressed(data))
            elif kind == OLD_TRACKING and packet.detections is None:  # in other packets, 6 holds timings
                parts.append(self._old_tracking(packet, data))
        return parts

    def _fixed_point(self, data: bytes, sdk: tuple[int, int]) -> Table:
        (count, fraction_bits), points = _after_header("<HH", data, FIXED_POINT)
        if count != len(points) or fraction_bits > 31:
            raise _MisfitError
        axis = self._doppler_axis()
        bins = points["doppler_bin"].astype(float)
        if sdk == (1, 0):  # its bins have no sign
            bins[bins >= axis.bins / 2] -= axis.bins
        strength_db = 10 * np.log10(np.maximum(points["peak"].astype(float), 1))
        return _from_cartesian(points["xyz"] / 2.0**fraction_bits, bins * axis.step_mps, strength_db)

    def _spherical(self, packet: Packet, data: bytes, side_info: int) -> Table:
        range_m, azimuth, elevation, velocity = _floats(data, 4).T
        return _from_spherical(range_m, azimuth, elevation, velocity, self._snr_db(packet, side_info, len(range_m)))

    def _snr_db(self, packet: Packet, side_info: int, count: int) -> np.ndarray:
        """Side info is each point's SNR and noise, in tenths of a decibel."""
        data = packet.tlvs.get(side_info)
        if data is None:
            self.lacks_snr = self.lacks_snr or count > 0
            return np.full(count, DEFAULT_SNR_DB)
        if len(data) != 4 * count:
            raise _MisfitError
        return np.frombuffer(data, "<i2")[::2] / 10

    def _old_tracking(self, packet: Packet, data: bytes) -> Table:
        if not packet.lengths_include_heads and packet.header_bytes == 52:
            return self._spherical(packet, data, OLD_TRACKING_SIDE_INFO)
        if packet.header_bytes == 48:
            return _compressed(data)
        # Three labs share this header and this type, and only the values tell them apart.
        for layout in (_flat_floats, _spherical_floats, _flat_compressed):
            try:
                return layout(data)
            except _MisfitError:
                continue
        raise _MisfitError


def _low_power(data: bytes) -> Table:
    (xyz_unit, doppler_unit, snr_unit, *_), points = _after_header("<4f2H", data, LOW_POWER_POINT)
    return _from_cartesian(points["xyz"] * xyz_unit, points["doppler"] * doppler_unit, points["snr"] * snr_unit)


def _compressed(data: bytes) -> Table:
    """The 68xx's firmware sends a ratio for SNR, and later chips decibels. Each is kept as TI's tools show it."""
    units, points = _after_header("<5f", data, COMPRESSED_POINT)
    fields = zip(("elevation", "azimuth", "doppler", "range", "snr"), units, strict=True)
    elevation, azimuth, velocity, range_m, snr = (points[name] * unit for name, unit in fields)
    return _from_spherical(range_m, azimuth, elevation, velocity, snr)


def _flat_floats(data: bytes) -> Table:
    range_m, azimuth, velocity, snr = _floats(data, 4).T
    return _from_spherical(range_m, azimuth, np.zeros_like(azimuth), velocity, _above_noise(snr))


def _spherical_floats(data: bytes) -> Table:
    range_m, azimuth, elevation, velocity, snr = _floats(data, 5).T
    return _from_spherical(range_m, azimuth, elevation, velocity, _above_noise(snr))


def _flat_compressed(data: bytes) -> Table:
    units, points = _after_header("<4f", data, FLAT_COMPRESSED_POINT)
    fields = zip(("azimuth", "doppler", "range", "snr"), units, strict=True)
    azimuth_deg, velocity, range_m, snr = (points[name] * unit for name, unit in fields)
    return _from_spherical(range_m, np.radians(azimuth_deg), np.zeros_like(range_m), velocity, snr)


def _above_noise(ratios: np.ndarray) -> np.ndarray:
    if not (ratios >= 1).all():
        raise _MisfitError
    return ratios


def _floats(data: bytes, columns: int) -> Float[np.ndarray, "point column"]:
    if len(data) % (4 * columns):
        raise _MisfitError
    return np.frombuffer(data, "<f4").reshape(-1, columns).astype(float)


def _after_header(header: str, data: bytes, point: np.dtype) -> tuple[tuple[float, ...], np.ndarray]:
    start = struct.calcsize(header)
    if len(data) < start or (len(data) - start) % point.itemsize:
        raise _MisfitError
    return struct.unpack_from(header, data), np.frombuffer(data[start:], point)


def _from_cartesian(xyz_m: np.ndarray, velocity_mps: np.ndarray, snr: np.ndarray) -> Table:
    right, forward, up = xyz_m.T
    return np.column_stack([forward, 0.0 - right, up, velocity_mps, snr])


def _from_spherical(
    range_m: np.ndarray, azimuth_rad: np.ndarray, elevation_rad: np.ndarray, velocity_mps: np.ndarray, snr: np.ndarray
) -> Table:
    if not ((range_m >= 0) & (np.abs(azimuth_rad) < MAX_ANGLE_RAD) & (np.abs(elevation_rad) < MAX_ANGLE_RAD)).all():
        raise _MisfitError
    level_m = range_m * np.cos(elevation_rad)
    xyz_m = [level_m * np.sin(azimuth_rad), level_m * np.cos(azimuth_rad), range_m * np.sin(elevation_rad)]
    return _from_cartesian(np.column_stack(xyz_m), velocity_mps, snr)


def _is_possible(table: Table) -> bool:
    """Packets have no checksum over their points, so this is all that shows a damaged one."""
    limits = [MAX_RANGE_M, MAX_RANGE_M, MAX_RANGE_M, MAX_SPEED_MPS, float(np.finfo(np.float16).max)]
    return bool((np.abs(table) <= limits).all())
