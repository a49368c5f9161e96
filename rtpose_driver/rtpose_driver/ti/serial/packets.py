"""Finds the packets in the bytes of a TI board's data port.

A packet is a magic word, a header and a list of TLVs. A TLV is a type, a length and that many bytes. No field names
the firmware, so a packet's layout is taken to be the one under which its TLVs fill it exactly.
"""

import struct
from typing import NamedTuple

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
SDK_MINOR_OFFSET = 10
SDK_MAJOR_OFFSET = 11
SIGNATURE_BYTES = 12
"""The signature is the magic word and the SDK's version. All packets of one stream begin with the same."""
MAX_PACKET_BYTES = 2**19
MAX_TLVS = 64
PADDING_BYTES = 32
PLATFORMS = range(0xA0000, 0xB0000)
"""The values of the field that names the chip, such as 0xA6843."""
TLV_HEAD = struct.Struct("<II")


class HeaderLayout(NamedTuple):
    """A kind of header: its size, and the offset of each field from the magic word. None for a field it lacks."""

    size: int
    length: int
    counter: int
    tlv_count: int
    subframe: int | None
    detections: int | None


DEMO = HeaderLayout(40, length=12, counter=20, tlv_count=32, subframe=36, detections=28)
DEMO_14XX = HeaderLayout(36, length=12, counter=20, tlv_count=32, subframe=None, detections=28)
TRACKING = HeaderLayout(48, length=12, counter=20, tlv_count=44, subframe=24, detections=None)
COUNTING = HeaderLayout(52, length=20, counter=24, tlv_count=48, subframe=28, detections=None)
MIN_PACKET_BYTES = DEMO_14XX.size


class Packet(NamedTuple):
    """A packet whose TLVs fill it exactly."""

    counter: int
    """The board's count of frames."""
    sdk: tuple[int, int]
    """The major and the minor version."""
    header_bytes: int
    subframe: int
    detections: int | None
    """None if the header does not count them."""
    lengths_include_heads: bool
    """Whether each TLV's length also counts the eight bytes of its type and length."""
    tlvs: dict[int, bytes]


class BrokenPacket(NamedTuple):
    """A packet that is cut short or damaged, or is laid out in no known way."""

    counter: int | None


class _Found(NamedTuple):
    packet: Packet | BrokenPacket
    next_position: int
    """Where to look for the next packet."""


class PacketFinder:
    """Takes bytes in pieces of any size, and finds the same packets however they are split."""

    def __init__(self) -> None:
        self._pending = b""
        self.skipped_bytes = 0
        """How many bytes belonged to no whole packet."""

    def feed(self, data: bytes, *, is_last: bool = False) -> list[Packet | BrokenPacket]:
        """The packets that these bytes finish. Feeding no bytes says that the port is quiet."""
        more_may_follow = bool(data) and not is_last
        data = self._pending + data
        packets: list[Packet | BrokenPacket] = []
        position = 0
        packet_bytes = 0
        while True:
            start = data.find(MAGIC, position)
            if start < 0:
                # The last few bytes may be the beginning of a magic word, so they are kept.
                position = len(data) if is_last else max(position, len(data) - len(MAGIC) + 1)
                break
            found = _packet_at(data, start, is_last=is_last, more_may_follow=more_may_follow)
            if found is None:
                position = start
                break
            packets.append(found.packet)
            position = found.next_position
            if isinstance(found.packet, Packet):
                packet_bytes += position - start
        self.skipped_bytes += position - packet_bytes
        self._pending = data[position:]
        return packets


def _packet_at(data: bytes, start: int, *, is_last: bool, more_may_follow: bool) -> _Found | None:
    """The packet whose magic word is at `start`, or None if more bytes are needed."""
    after_magic = start + len(MAGIC)
    if len(data) - start < MIN_PACKET_BYTES:
        return _Found(BrokenPacket(None), after_magic) if is_last else None
    # The oldest header has the platform where the others have the length. Those agree on the length and the counter.
    is_oldest = _word(data, start + DEMO.length) in PLATFORMS
    layouts = [COUNTING] if is_oldest else [DEMO, DEMO_14XX, TRACKING]
    length = _word(data, start + layouts[0].length)
    counter = _word(data, start + layouts[0].counter)
    if not MIN_PACKET_BYTES <= length <= MAX_PACKET_BYTES:
        return _Found(BrokenPacket(None), after_magic)

    end = start + length
    has_all_bytes = end <= len(data)
    packet = _parse(data, start, end, layouts) if has_all_bytes else None
    if packet is None and (has_all_bytes or is_last):
        return _Found(BrokenPacket(counter), after_magic)
    # A packet that was cut runs on into the next one. Data may hold a magic word by chance, but hardly a signature.
    signature = data[start : start + SIGNATURE_BYTES]
    next_start = data.find(signature, after_magic, end + SIGNATURE_BYTES - 1)
    if next_start >= 0:
        return _Found(BrokenPacket(counter), next_start)
    if packet is None or (more_may_follow and _ends_inside_signature(data, signature, end)):
        return None
    return _Found(packet, end)


def _ends_inside_signature(data: bytes, signature: bytes, packet_end: int) -> bool:
    """Whether the data's last bytes could be the beginning of a signature that starts before `packet_end`."""
    earliest = len(data) - SIGNATURE_BYTES + 1
    return any(signature.startswith(data[start:]) for start in range(earliest, packet_end))


def _parse(data: bytes, start: int, end: int, layouts: list[HeaderLayout]) -> Packet | None:
    """The packet under the first layout that fits, or None."""
    for layout in layouts:
        if end - start < layout.size:
            continue
        tlv_count = _word(data, start + layout.tlv_count)
        if layout in (TRACKING, COUNTING):
            tlv_count &= 0xFFFF  # the word's other half is a checksum of the header
        for include_heads in (False, True):
            spans = _tlv_spans(data, start, end, layout.size, tlv_count, include_heads=include_heads)
            if spans is not None:
                return Packet(
                    counter=_word(data, start + layout.counter),
                    sdk=(data[start + SDK_MAJOR_OFFSET], data[start + SDK_MINOR_OFFSET]),
                    header_bytes=layout.size,
                    subframe=0 if layout.subframe is None else _word(data, start + layout.subframe),
                    detections=None if layout.detections is None else _word(data, start + layout.detections),
                    lengths_include_heads=include_heads,
                    tlvs={tlv_type: data[span] for tlv_type, span in spans.items()},
                )
    return None


def _tlv_spans(
    data: bytes, start: int, end: int, header_bytes: int, count: int, *, include_heads: bool
) -> dict[int, slice] | None:
    """Where each type's bytes are. None unless `count` TLVs reach the packet's end, or the padding before it."""
    if count > MAX_TLVS:
        return None
    spans = {}
    position = start + header_bytes
    for _ in range(count):
        if position + TLV_HEAD.size > end:
            return None
        tlv_type, size = TLV_HEAD.unpack_from(data, position)
        if include_heads:
            size -= TLV_HEAD.size
        if tlv_type == 0 or size < 0:
            return None
        position += TLV_HEAD.size
        spans[tlv_type] = slice(position, position + size)
        position += size
    is_padded = (end - start) % PADDING_BYTES == 0 and 0 < end - position < PADDING_BYTES
    return spans if position == end or is_padded else None


def _word(data: bytes, position: int) -> int:
    return int.from_bytes(data[position : position + 4], "little")
