"""Writes gigabytes straight to the disk, past the kernel's page cache.

For a plain write the kernel finds a fresh page for every 4 kB, which on a virtual machine can take ten times as long
as a fast disk does. It also pushes everything else out of the cache.
"""

import errno
import fcntl
import io
import mmap
import os
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import UInt8

ALIGNMENT_BYTES = 4096
"""The address, the place in the file and the length of a direct write must all be multiples of this."""
BLOCK_BYTES = 2**22
BLOCKS_IN_FLIGHT = 2
LEAST_BYTES_PER_S = 1e9
ALLOWED_DELAY_S = 0.25
"""If the disk falls this far behind that speed, the page cache takes the rest, since it need not wait for the disk."""

Block = UInt8[np.ndarray, " byte"]


class DirectFile(io.BufferedIOBase):
    """A new file that is written from start to end, while the caller goes on.

    Only `close` makes it complete, so it suits an output that is removed if anything fails. A write that fails raises
    its error from a later `write`, or from `close`.
    """

    def __init__(self, path: Path) -> None:
        self._file = path.open("xb", buffering=0)
        self._disk = ThreadPoolExecutor(1, thread_name_prefix="rtpose-disk")
        self._in_flight: deque[Future[Block]] = deque()
        self._block = _new_block()
        self._filled = 0
        self._position = 0
        self._delay_s = 0.0
        self._is_direct = False
        self._set_direct(is_direct=True)

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        """Takes any contiguous buffer, which the caller may change as soon as this returns.

        It is copied, unless it is large and both its address and its place in the file are aligned.
        """
        source = np.frombuffer(data, np.uint8)
        is_aligned = source.ctypes.data % ALIGNMENT_BYTES == 0 and self._position % ALIGNMENT_BYTES == 0
        done = 0
        if is_aligned and len(source) >= BLOCK_BYTES:
            done = len(source) - len(source) % ALIGNMENT_BYTES
            self._finish_blocks()
            self._write_to_disk(self._block[: self._filled])
            self._filled = 0
            self._write_to_disk(source[:done])
        while done < len(source):
            count = min(len(source) - done, BLOCK_BYTES - self._filled)
            self._block[self._filled : self._filled + count] = source[done : done + count]
            self._filled += count
            done += count
            if self._filled == BLOCK_BYTES:
                self._hand_over_block()
        self._position += done
        return done

    def close(self) -> None:
        if self.closed:
            return
        super().close()
        with self._file, self._disk:
            self._finish_blocks()
            self._set_direct(is_direct=False)  # the file's length is not aligned
            self._write_to_disk(self._block[: self._filled])

    def _finish_blocks(self) -> None:
        for written in self._in_flight:
            written.result()

    def _hand_over_block(self) -> None:
        self._in_flight.append(self._disk.submit(self._write_to_disk, self._block))
        self._filled = 0
        if len(self._in_flight) > BLOCKS_IN_FLIGHT:
            # A write that failed stays in the queue, so that `close` cannot succeed after it.
            self._block = self._in_flight[0].result()
            self._in_flight.popleft()
        else:
            self._block = _new_block()

    def _write_to_disk(self, block: Block) -> Block:
        """Returns the block, which can then be filled again."""
        started_s = time.monotonic()
        done = 0
        while done < len(block):
            try:
                done += self._file.write(block[done:].data)
            except OSError as error:
                # Some file systems refuse a direct write only when it comes.
                if not (self._is_direct and error.errno == errno.EINVAL):
                    raise
                self._set_direct(is_direct=False)
        self._delay_s += time.monotonic() - started_s - len(block) / LEAST_BYTES_PER_S
        if self._is_direct and self._delay_s > ALLOWED_DELAY_S:
            self._set_direct(is_direct=False)
        return block

    def _set_direct(self, *, is_direct: bool) -> None:
        """Where the system has no direct writes, they stay plain."""
        try:
            fcntl.fcntl(self._file, fcntl.F_SETFL, getattr(os, "O_DIRECT", 0) if is_direct else 0)
        except OSError:
            is_direct = False
        self._is_direct = is_direct


def _new_block() -> Block:
    """It starts on a page, as a direct write needs."""
    memory = mmap.mmap(-1, BLOCK_BYTES, flags=mmap.MAP_PRIVATE)
    # A request to a disk holds only a few hundred pages, so huge ones are much quicker, where they exist.
    with suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memory, np.uint8)
