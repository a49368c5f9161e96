"""Frames from the card's packets, by byte count. It imports nothing heavy, so that the receiver starts at once.

A packet is a sequence number (4 bytes), the count of payload bytes before it (6 bytes), and its payload.
Nothing marks where a frame ends, and packets straddle frames.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

HEADER_BYTES, PAYLOAD_BYTES = 10, 1456
LATE_BYTES = 64 * PAYLOAD_BYTES
"""A packet may be overtaken by this much and still complete its frame."""
LEAP_BYTES = 2**20
PAUSE_NS, BURSTS_JUDGED = 10_000_000, 8


class Assembled(NamedTuple):
    number: int
    """It rises through restarts of the card, and skips frames of which nothing came."""
    stamp_ns: int
    complete: bool
    data: bytearray


class _Partial:
    def __init__(self, size: int, stamp_ns: int) -> None:
        self.data, self.stamp_ns, self.filled = bytearray(size), stamp_ns, 0
        self.edges: list[int] = []
        """Where each part that has come starts and ends, in order."""


class Assembler:
    def __init__(self, frame_bytes: int, emit: Callable[[Assembled], None]) -> None:
        self._size, self._emit = frame_bytes, emit
        self._open: dict[int, _Partial] = {}
        self._next: int | None = None
        """The index, in the card's count, of the next frame to emit."""
        self._end = self._number = self._stamp_ns = 0
        self._stale: list[tuple[int, bytes, int]] = []
        self._leap: tuple[int, bytes, int] | None = None
        self._was_silent = False

    def add(self, offset: int, payload: bytes | memoryview, now_ns: int) -> None:
        if self._next is None or (self._was_silent and offset < self._end):
            self._restart(offset)
        if offset > self._end + LEAP_BYTES:  # believed only if the next packet agrees
            leap, self._leap = self._leap, (offset, bytes(payload), now_ns)
            if leap is None or abs(leap[0] - offset) > LATE_BYTES:
                return
            self._end, self._leap = leap[0], None
            self.add(*leap)
        assert self._next is not None
        self._was_silent, index, done, fresh = False, offset // self._size, 0, False
        while done < len(payload):
            start = offset + done - index * self._size
            part = payload[done : done + self._size - start]
            fresh |= index >= self._next and self._fill(index, start, part, now_ns)
            index, done = index + 1, done + len(part)
        if fresh:
            self._stale.clear()
            self._end = max(self._end, offset + len(payload))
            self._finish(self._end - LATE_BYTES)
            return
        # A few old packets are repeats. More than a frame of them means that the card counts anew.
        self._stale.append((offset, bytes(payload), now_ns))
        if len(self._stale) * PAYLOAD_BYTES > self._size + LATE_BYTES:
            packets, self._stale = self._stale, []
            self._restart(packets[0][0])
            for packet in packets:
                self.add(*packet)

    def silence(self) -> None:
        """Nothing is under way any more. Only the few bytes that began the next frame are kept."""
        self._was_silent, head = True, self._end % self._size
        self._finish(self._end + (self._size if head > PAYLOAD_BYTES else 0))

    def _fill(self, index: int, start: int, part: bytes | memoryview, now_ns: int) -> bool:
        if (frame := self._open.get(index)) is None:
            frame = self._open[index] = _Partial(self._size, now_ns)
        at, end = bisect_right(frame.edges, start), start + len(part)
        if at % 2 or (at < len(frame.edges) and frame.edges[at] < end):  # it overlaps one
            return False
        if frame.filled < PAYLOAD_BYTES:  # its first bytes may have come with the frame before
            frame.stamp_ns = now_ns
        frame.data[start:end] = part
        frame.edges[at:at] = start, end
        frame.filled += len(part)
        return True

    def _finish(self, passed: int) -> None:
        """Emit, in order, the frames that are whole and those that end before byte `passed`."""
        while self._open and self._next is not None:
            index = min(self._open)
            complete = self._open[index].filled == self._size
            if (index + (not complete)) * self._size > passed and not (complete and index == self._next):
                return
            frame, self._number = self._open.pop(index), self._number + index - self._next
            self._stamp_ns = max(frame.stamp_ns, self._stamp_ns + 1)
            self._emit(Assembled(self._number, self._stamp_ns, complete, frame.data))
            self._next, self._number = index + 1, self._number + 1

    def _restart(self, offset: int) -> None:
        self.silence()
        self._open.clear()
        self._stale.clear()
        self._next, self._end = 0 if offset < LATE_BYTES else offset // self._size, offset


class BurstCheck:
    """The radar pauses between frames. If it keeps pausing inside ours, every frame is cut in the wrong place."""

    def __init__(self, frame_bytes: int) -> None:
        self._size, self._last_ns = frame_bytes, 0
        self._starts: deque[int] = deque(maxlen=BURSTS_JUDGED + 1)

    def fault(self, offset: int, now_ns: int) -> str | None:
        paused, self._last_ns = now_ns - self._last_ns > PAUSE_NS, now_ns
        if not paused:
            return None
        self._starts.append(offset)
        sizes, slack = [b - a for a, b in pairwise(self._starts)], 2 * PAYLOAD_BYTES
        steady = len(sizes) == BURSTS_JUDGED and min(sizes) > 2 * slack and max(sizes) - min(sizes) <= slack
        if not steady or all((start + slack) % self._size <= 2 * slack for start in self._starts):
            return None
        if abs((size := sum(sizes) // len(sizes)) - self._size) > slack:
            return (
                f"the radar sends frames of about {size:,} bytes, and this chirp has {self._size:,}; check the profile"
            )
        return "the card began to record in the middle of a frame; stop the radar, and start it after rtpose"
