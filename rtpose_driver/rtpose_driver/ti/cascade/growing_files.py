"""Which frames are in a cascade capture's files, while the board is still writing them.

The four data files are preallocated with zeros, and each fills at its own pace. A file gets its index only when it
is finished, so until then only the bytes themselves tell which frames are there.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtpose_core.errors import InputError
from rtpose_driver.ti.cascade.files import CHIPS, Block, data_path, index_path
from rtpose_driver.ti.cascade.index import read_index
from rtpose_driver.ti.zeros import END_BYTES, has_hole

FRAMES_SEARCHED = 1000


class Position(NamedTuple):
    """A file's number, and a frame's number within that file. Positions compare in the order of writing."""

    file: int
    frame: int

    @property
    def next_frame(self) -> "Position":
        return Position(self.file, self.frame + 1)

    @property
    def next_file(self) -> "Position":
        return Position(self.file + 1, 0)


class GrowingFiles:
    """Every question is answered from the files as they are at that moment."""

    def __init__(self, folder: Path, block_bytes: int) -> None:
        self._folder = folder
        self._block_bytes = block_bytes

    def has_frame_end(self, position: Position) -> bool:
        """Whether every chip has written the last bytes of this frame."""
        ends = (self._read_block_end(chip, position, END_BYTES) for chip in CHIPS)
        return all(len(end) == END_BYTES and end.any() for end in ends)

    def whole_blocks(self, position: Position) -> list[Block] | None:
        """Each chip's block of this frame, or None if any byte of them is still missing."""
        if not self.has_frame_end(position):
            return None
        blocks = [self._read_block_end(chip, position, self._block_bytes) for chip in CHIPS]
        if any(len(block) < self._block_bytes or has_hole(block) for block in blocks):
            return None
        return blocks

    def following_frame(self, position: Position) -> Position | None:
        """The position that follows this one, in this file or the next, if a frame has been written there."""
        for following in (position.next_frame, position.next_file):
            if self.has_frame_end(following):
                return following
        return None

    def later_written_frame(self, position: Position) -> int | None:
        """The number of the first later frame in this file that has been written, if there is one."""
        for frame in range(position.frame + 1, position.frame + FRAMES_SEARCHED):
            if self.has_frame_end(Position(position.file, frame)):
                return frame
        return None

    def done_frames(self, position: Position, *, is_file_over: bool) -> int:
        """How many frames of this file the board is done with. It is 0 unless the frame at `position` is one."""
        later_frame = self.later_written_frame(position)
        if later_frame is not None:
            return later_frame
        if is_file_over and any(self._read_block_end(chip, position, self._block_bytes).any() for chip in CHIPS):
            return position.frame + 1  # the file's last frame was begun, and never finished
        return 0

    def indexed_frames(self, file: int) -> int:
        """How many frames all four indices of this file list. It is 0 until they have been written."""
        try:
            return min(len(read_index(index_path(self._folder, chip, file))) for chip in CHIPS)
        except (FileNotFoundError, InputError):
            return 0

    def _read_block_end(self, chip: str, position: Position, size: int) -> Block:
        """The last `size` bytes of a block. The file is opened each time, which makes NFS look for changes."""
        block_end = (position.frame + 1) * self._block_bytes
        try:
            return np.fromfile(data_path(self._folder, chip, position.file), np.uint8, size, offset=block_end - size)
        except FileNotFoundError:
            return np.empty(0, np.uint8)
