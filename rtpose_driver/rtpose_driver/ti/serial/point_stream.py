"""From the bytes of a TI board's data port to its frames of points, the same way live and from a file."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32

from rtpose_core.errors import InputError
from rtpose_driver.readers.point_checks import NO_STRENGTH
from rtpose_driver.ti.profiles.point_profile import DopplerAxis, read_doppler_axis
from rtpose_driver.ti.profiles.studio import is_json
from rtpose_driver.ti.serial.packets import BrokenPacket, Packet, PacketFinder
from rtpose_driver.ti.serial.point_tlvs import PointDecoder

KNOWN_SDKS = range(1, 7)
KNOWN_TLVS = frozenset([*range(1, 13), *range(301, 400), *range(1000, 1100)])
LATER_SUBFRAMES = range(1, 4)
LONGEST_GAP = 2**16
"""In frames. A counter that leaps further, or goes back, was restarted."""
FIRMWARES = "TI's out-of-box demo, people tracking and the low-power SDK's demos"


class DecodedPacket(NamedTuple):
    """One frame's counter and points."""

    counter: int | None
    points: Float32[np.ndarray, "point 5"] | None
    """None if the packet is cut or damaged. Its counter may then be wrong too."""


def frames_between(earlier: int, later: int) -> int | None:
    """The step between two frame counters, which may wrap around. None if the board began to count again."""
    step = (later - earlier) % 2**32
    return step if 0 < step <= LONGEST_GAP else None


class PointStream:
    """Decodes one stream, and keeps the counts by which an unknown firmware is told from an empty room."""

    def __init__(self, name: str, profile: Path | None) -> None:
        self._name = name
        self._profile = profile
        self._finder = PacketFinder()
        self._decoder = PointDecoder(cache(self._doppler_axis))
        self._sdk: tuple[int, int] | None = None
        self._tlv_types: set[int] = set()
        self._has_subframes = False
        self.packet_count = 0
        self._well_formed_packets = 0
        """Packets whose TLVs fill them."""
        self._unreadable_packets = 0
        """Well-formed packets whose points are absent or impossible."""
        self._point_count = 0

    @property
    def skipped_bytes(self) -> int:
        return self._finder.skipped_bytes

    def feed(self, data: bytes, *, is_last: bool = False) -> list[DecodedPacket]:
        """The packets that these bytes finish."""
        decoded = []
        for packet in self._finder.feed(data, is_last=is_last):
            self.packet_count += 1
            if isinstance(packet, BrokenPacket):
                decoded.append(DecodedPacket(packet.counter, None))
            elif packet.subframe in LATER_SUBFRAMES:
                self._has_subframes = True
            else:
                decoded.append(DecodedPacket(packet.counter, self._points(packet)))
        return decoded

    def _points(self, packet: Packet) -> Float32[np.ndarray, "point 5"] | None:
        self._well_formed_packets += 1
        self._sdk = self._sdk or packet.sdk
        table = self._decoder.table(packet)
        if table is None:
            self._unreadable_packets += 1
        else:
            self._point_count += len(table)
        if not self._point_count:
            self._tlv_types.update(packet.tlvs)
        return table

    def check_firmware(self) -> None:
        """Refuse a stream that has given no point so far, unless it looks like one of an empty room."""
        if self._point_count:
            return
        if not self.packet_count:
            raise InputError(
                f"{self._name} holds no packet of a TI board: none starts with the bytes 02 01 04 03 06 05 08 07. "
                "Save the bytes of the board's data port as they come"
            )
        if not self._well_formed_packets:
            raise InputError(
                f"{self._name} is from an unknown firmware, or badly damaged: none of its {self.packet_count:,} "
                f"packets is laid out as those of {FIRMWARES}. Flash one of these"
            )
        types = ", ".join(map(str, sorted(self._tlv_types)[:20])) or "none"
        has_unknown_types = not self._tlv_types <= KNOWN_TLVS
        most_are_unreadable = self._unreadable_packets > self._well_formed_packets / 2
        if has_unknown_types or most_are_unreadable:
            raise InputError(
                f"{self._name} has no points that can be read (its TLV types: {types}). Turn the point cloud on in "
                f"the profile's guiMonitor line, or it is from an unknown firmware; known are {FIRMWARES}"
            )

    def remarks(self) -> list[str]:
        """What had to be assumed or left out, in sentences."""
        remarks = []
        if self._sdk and self._sdk[0] not in KNOWN_SDKS:
            major, minor = self._sdk
            remarks.append(f"its firmware (SDK {major}.{minor}) is unknown; it is read as the known one that it fits")
        if self._decoder.lacks_snr:
            remarks.append(NO_STRENGTH)
        if self._has_subframes:
            remarks.append("its frames have subframes, and only the first of each is read")
        return remarks

    def _doppler_axis(self) -> DopplerAxis:
        if self._profile is None or is_json(self._profile):
            raise InputError(
                f"{self._name} is from SDK 1 or 2, which sends Doppler bins and not speeds; "
                "pass --profile with the board's .cfg"
            )
        return read_doppler_axis(self._profile)
