"""Finds the packets in the bytes of a TI board's data port.

A packet is a magic word, a header and a list of TLVs: a type, a length and that many bytes. No field names the
firmware, so a packet's layout is the one under which its TLVs fill it exactly.
"""

import struct
from typing import NamedTuple

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
SIGNATURE_BYTES = 12
"""The magic word and the SDK's version, with which all packets of a stream begin."""
MAX_PACKET_BYTES = 2**19
MAX_TLVS = 64
PADDING_BYTES = 32
PLATFORMS = range(0xA0000, 0xB0000)
"""The chip, as in 0xA6843."""
TLV_HEAD = struct.Struct("<II")


class Header(NamedTuple):
    """Where a kind of header has its fields, in bytes from the magic word."""

    size: int
    length: int
    counter: int
    tlvs: int
    subframe: int | None
    detections: int | None


DEMO = Header(40, length=12, counter=20, tlvs=32, subframe=36, detections=28)
DEMO_14XX = Header(36, length=12, counter=20, tlvs=32, subframe=None, detections=28)
TRACKING = Header(48, length=12, counter=20, tlvs=44, subframe=24, detections=None)
COUNTING = Header(52, length=20, counter=24, tlvs=48, subframe=28, detections=None)


class Packet(NamedTuple):
    counter: int
    """The board's count of frames."""
    sdk: tuple[int, int]
    header_bytes: int
    subframe: int
    detections: int | None
    """None where the header does not count them."""
    lengths_include_heads: bool
    tlvs: dict[int, bytes]


class Broken(NamedTuple):
    """A packet that is cut short or damaged, or is laid out in no known way."""

    counter: int | None


class PacketFinder:
    """It takes bytes in pieces of any size, and finds the same packets however they are split."""

    def __init__(self) -> None:
        self._pending = b""
        self.skipped_bytes = 0
        """Those that belong to no whole packet."""

    def feed(self, data: bytes, *, is_last: bool = False) -> list[Packet | Broken]:
        """No bytes at all mean that the port is quiet."""
        may_go_on = bool(data) and not is_last
        data = self._pending + data
        found: list[Packet | Broken] = []
        at = used_bytes = 0
        while (start := data.find(MAGIC, at)) >= 0:
            outcome = _packet_at(data, start, is_last=is_last, may_go_on=may_go_on)
            if outcome is None:
                at = start
                break
            packet, at = outcome
            found.append(packet)
            if isinstance(packet, Packet):
                used_bytes += at - start
        else:
            # The last bytes may begin a magic word.
            at = len(data) if is_last else max(at, len(data) - len(MAGIC) + 1)
        self.skipped_bytes += at - used_bytes
        self._pending = data[at:]
        return found


def _packet_at(data: bytes, start: int, *, is_last: bool, may_go_on: bool) -> tuple[Packet | Broken, int] | None:
    """The packet and where to look for the next one, or None if more bytes are needed."""
    after_magic = start + len(MAGIC)
    if len(data) - start < DEMO_14XX.size:
        return (Broken(None), after_magic) if is_last else None
    # The oldest header has the platform where the others have the length.
    headers = [COUNTING] if _word(data, start + 12) in PLATFORMS else [DEMO, DEMO_14XX, TRACKING]
    length = _word(data, start + headers[0].length)
    counter = _word(data, start + headers[0].counter)
    if not DEMO_14XX.size <= length <= MAX_PACKET_BYTES:
        return Broken(None), after_magic

    end = start + length
    packet = None
    if end <= len(data):
        packet = next(filter(None, (_parsed(data, start, end, header) for header in headers)), None)
    if packet is None and (end <= len(data) or is_last):
        return Broken(counter), after_magic
    # A cut packet runs on into the next one. Data may hold a magic word by chance, but hardly the version too.
    signature = data[start : start + SIGNATURE_BYTES]
    if (following := data.find(signature, after_magic, end + SIGNATURE_BYTES - 1)) >= 0:
        return Broken(counter), following
    if packet is None or (may_go_on and _may_begin(signature, data, end)):
        return None
    return packet, end


def _may_begin(signature: bytes, data: bytes, end: int) -> bool:
    """Whether the bytes so far stop inside a signature that starts before `end`."""
    return any(signature.startswith(data[first:]) for first in range(len(data) - SIGNATURE_BYTES + 1, end))


def _parsed(data: bytes, start: int, end: int, header: Header) -> Packet | None:
    if end - start < header.size:
        return None
    count = _word(data, start + header.tlvs)
    if header.detections is None:
        count &= 0xFFFF  # a checksum of the header follows
    for include_heads in (False, True):
        spans = _tlv_spans(data, start, end, header.size, count, include_heads=include_heads)
        if spans is not None:
            return Packet(
                counter=_word(data, start + header.counter),
                sdk=(data[start + 11], data[start + 10]),
                header_bytes=header.size,
                subframe=0 if header.subframe is None else _word(data, start + header.subframe),
                detections=None if header.detections is None else _word(data, start + header.detections),
                lengths_include_heads=include_heads,
                tlvs={kind: data[span] for kind, span in spans.items()},
            )
    return None


def _tlv_spans(
    data: bytes, start: int, end: int, header_bytes: int, count: int, *, include_heads: bool
) -> dict[int, slice] | None:
    """Where each type's bytes are. None unless `count` TLVs reach the packet's end, or the padding before it."""
    if count > MAX_TLVS:
        return None
    spans = {}
    at = start + header_bytes
    for _ in range(count):
        if at + TLV_HEAD.size > end:
            return None
        kind, size = TLV_HEAD.unpack_from(data, at)
        if include_heads:
            size -= TLV_HEAD.size
        if kind == 0 or size < 0:
            return None
        at += TLV_HEAD.size
        spans[kind] = slice(at, at + size)
        at += size
    is_padded = (end - start) % PADDING_BYTES == 0 and 0 < end - at < PADDING_BYTES
    return spans if at == end or is_padded else None


def _word(data: bytes, at: int) -> int:
    return int.from_bytes(data[at : at + 4], "little")
