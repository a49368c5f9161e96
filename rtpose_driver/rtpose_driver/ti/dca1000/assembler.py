"""Puts the card's packets together into frames. It imports nothing heavy, so that the receiver starts at once.

A packet is a sequence number (4 bytes), an offset (6 bytes) and a payload. The offset counts the payload bytes that
the card sent before this packet. Nothing marks where a frame ends, and one packet may hold parts of two frames.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

SEQUENCE_BYTES = 4
HEADER_BYTES = 10
PAYLOAD_BYTES = 1456
LATE_BYTES = 64 * PAYLOAD_BYTES
"""A packet may be overtaken by this much and still complete its frame."""
LEAP_BYTES = 2**20
"""A packet whose offset is this far ahead is believed only if a second one agrees with it."""
PAUSE_NS = 10_000_000
BURSTS_JUDGED = 8
BURST_TOLERANCE_BYTES = 2 * PAYLOAD_BYTES


class Assembled(NamedTuple):
    """A frame's bytes. Those that never came are zeros."""

    number: int
    """It keeps rising when the card restarts, and skips frames of which nothing came."""
    stamp_ns: int
    complete: bool
    data: bytearray


class _Packet(NamedTuple):
    offset: int
    payload: bytes
    arrived_ns: int


class _PartialFrame:
    """A frame whose bytes are still arriving."""

    def __init__(self, size: int, stamp_ns: int) -> None:
        self.data = bytearray(size)
        self.stamp_ns = stamp_ns
        self.filled_bytes = 0
        self._edges: list[int] = []
        """The start and the end of each part that has come, as one sorted list."""

    def fill(self, start: int, part: bytes | memoryview, now_ns: int) -> bool:
        """Put the part in its place. Returns False, and changes nothing, if it overlaps one that has come."""
        end = start + len(part)
        edge_index = bisect_right(self._edges, start)
        starts_inside_a_part = edge_index % 2 == 1
        runs_into_a_part = edge_index < len(self._edges) and self._edges[edge_index] < end
        if starts_inside_a_part or runs_into_a_part:
            return False
        if self.filled_bytes < PAYLOAD_BYTES:  # its first bytes may have come early, with the frame before
            self.stamp_ns = now_ns
        self.data[start:end] = part
        self._edges[edge_index:edge_index] = (start, end)
        self.filled_bytes += len(part)
        return True


class Assembler:
    """Takes packets as they arrive, and calls `emit` with each frame, in order.

    A frame's index is its place in the card's count of bytes, which goes back to 0 when the card restarts.
    """

    def __init__(self, frame_bytes: int, emit: Callable[[Assembled], None]) -> None:
        self._frame_bytes = frame_bytes
        self._emit = emit
        self._open_frames: dict[int, _PartialFrame] = {}
        self._has_started = False
        self._next_index = 0
        self._next_number = 0
        self._last_stamp_ns = 0
        self._end_offset = 0
        """The offset just after the furthest byte that has come."""
        self._stale_packets: list[_Packet] = []
        """The latest packets, if they brought nothing new."""
        self._unconfirmed_leap: _Packet | None = None
        self._was_silent = False

    def add(self, offset: int, payload: bytes | memoryview, now_ns: int) -> None:
        """Add one packet. Its payload is copied, so the caller may reuse the buffer."""
        if not self._has_started or (self._was_silent and offset < self._end_offset):
            self._restart(offset)
        if offset > self._end_offset + LEAP_BYTES and not self._confirm_leap(_Packet(offset, bytes(payload), now_ns)):
            return
        self._was_silent = False
        if self._fill_frames(offset, payload, now_ns):
            self._stale_packets.clear()
            self._end_offset = max(self._end_offset, offset + len(payload))
            self._emit_frames(self._end_offset - LATE_BYTES)
        else:
            self._add_stale(_Packet(offset, bytes(payload), now_ns))

    def silence(self) -> None:
        """Call it when packets have stopped. It emits the open frames, but for one of which only a few bytes came."""
        self._was_silent = True
        bytes_in_last_frame = self._end_offset % self._frame_bytes
        if bytes_in_last_frame > PAYLOAD_BYTES:
            self._emit_frames(self._end_offset + self._frame_bytes)
        else:
            self._emit_frames(self._end_offset)

    def _confirm_leap(self, packet: _Packet) -> bool:
        """Whether an earlier packet leapt to about the same offset. If so, that one is added now."""
        earlier = self._unconfirmed_leap
        if earlier is None or abs(earlier.offset - packet.offset) > LATE_BYTES:
            self._unconfirmed_leap = packet
            return False
        self._unconfirmed_leap = None
        self._end_offset = earlier.offset
        self.add(*earlier)
        return True

    def _fill_frames(self, offset: int, payload: bytes | memoryview, now_ns: int) -> bool:
        """Share the payload out among the frames that it belongs to. Returns whether any of it was new."""
        is_new = False
        index, start = divmod(offset, self._frame_bytes)
        used_bytes = 0
        while used_bytes < len(payload):
            part = payload[used_bytes : used_bytes + self._frame_bytes - start]
            if index >= self._next_index:
                if index not in self._open_frames:
                    self._open_frames[index] = _PartialFrame(self._frame_bytes, now_ns)
                if self._open_frames[index].fill(start, part, now_ns):
                    is_new = True
            used_bytes += len(part)
            index += 1
            start = 0
        return is_new

    def _add_stale(self, packet: _Packet) -> None:
        """A few old packets are repeats. More than a frame of them means that the card counts from 0 again."""
        self._stale_packets.append(packet)
        if len(self._stale_packets) * PAYLOAD_BYTES > self._frame_bytes + LATE_BYTES:
            packets = self._stale_packets.copy()
            self._restart(packets[0].offset)
            for stale in packets:
                self.add(*stale)

    def _emit_frames(self, given_up_offset: int) -> None:
        """Emit the frames that need wait no longer. No byte before `given_up_offset` is expected any more."""
        while self._open_frames:
            index = min(self._open_frames)
            frame = self._open_frames[index]
            is_complete = frame.filled_bytes == self._frame_bytes
            start_offset = index * self._frame_bytes
            if is_complete:  # it waits only for earlier frames
                is_due = index == self._next_index or start_offset <= given_up_offset
            else:
                is_due = start_offset + self._frame_bytes <= given_up_offset
            if not is_due:
                return

            del self._open_frames[index]
            number = self._next_number + index - self._next_index
            self._last_stamp_ns = max(frame.stamp_ns, self._last_stamp_ns + 1)
            self._emit(Assembled(number, self._last_stamp_ns, is_complete, frame.data))
            self._next_index = index + 1
            self._next_number = number + 1

    def _restart(self, offset: int) -> None:
        """Follow a new count of bytes, in which the first packet that came had this offset."""
        self.silence()
        self._open_frames.clear()
        self._stale_packets.clear()
        self._has_started = True
        self._next_index = 0 if offset < LATE_BYTES else offset // self._frame_bytes
        self._end_offset = offset


class BurstCheck:
    """Checks our frame size against the radar's pauses, which it makes between frames.

    If the pauses keep falling inside our frames, then every frame is cut in the wrong place.
    """

    def __init__(self, frame_bytes: int) -> None:
        self._frame_bytes = frame_bytes
        self._last_arrival_ns = 0
        self._burst_offsets: deque[int] = deque(maxlen=BURSTS_JUDGED + 1)

    def fault(self, offset: int, now_ns: int) -> str | None:
        """Call it for each packet. It returns what is wrong, once enough bursts show it."""
        follows_a_pause = now_ns - self._last_arrival_ns > PAUSE_NS
        self._last_arrival_ns = now_ns
        if not follows_a_pause:
            return None
        self._burst_offsets.append(offset)
        burst_sizes = [later - earlier for earlier, later in pairwise(self._burst_offsets)]
        if not _are_steady(burst_sizes) or all(map(self._is_near_a_frame_start, self._burst_offsets)):
            return None
        burst_bytes = sum(burst_sizes) // len(burst_sizes)
        if abs(burst_bytes - self._frame_bytes) > BURST_TOLERANCE_BYTES:
            return (
                f"the radar sends frames of about {burst_bytes:,} bytes, and this chirp has {self._frame_bytes:,}; "
                "check the profile"
            )
        return "the card began to record in the middle of a frame; stop the radar, and start it after rtpose"

    def _is_near_a_frame_start(self, offset: int) -> bool:
        after_start = offset % self._frame_bytes
        return min(after_start, self._frame_bytes - after_start) <= BURST_TOLERANCE_BYTES


def _are_steady(burst_sizes: list[int]) -> bool:
    """Whether there are enough bursts to judge, and all are large and of about one size."""
    if len(burst_sizes) < BURSTS_JUDGED:
        return False
    smallest = min(burst_sizes)
    return smallest > 2 * BURST_TOLERANCE_BYTES and max(burst_sizes) - smallest <= BURST_TOLERANCE_BYTES
