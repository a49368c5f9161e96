"""The files of one capture. TI's recorders start a new file at each gigabyte, in the middle of a chirp."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtpose_core.errors import InputError
from rtpose_driver.ti.dca1000.board import Board, as_complex
from rtpose_driver.ti.dca1000.framing import unlikeness

NUMBERED = re.compile(r"(?P<stem>.*?)(?P<mark>_Raw_|_)(?P<index>0|[1-9]\d{0,3})(?P<suffix>\.bin)", re.IGNORECASE)
STUDIO_STEM = "adc_data"
FULL_BYTES = 10**9
"""A recorder's file that is this large was ended by its size."""
MOST_MISSING = 8
GROUP_BYTES = 16
"""A whole number of samples, on two lanes or on four."""


class Part(NamedTuple):
    path: Path
    start: int
    """Where it lies in the capture's bytes."""
    size: int


def capture_stems(path: Path) -> list[str]:
    """The names that its own profile may have."""
    match = NUMBERED.fullmatch(path.name)
    return [path.stem, match["stem"]] if match else [path.stem]


class Parts:
    """They are read as one run of bytes. What a short or missing file should have held reads as zeros."""

    def __init__(self, path: Path, board: Board) -> None:
        self._board = board
        self.damage: list[str] = []
        self.parts = self._placed(_siblings(path, board.frame_bytes))
        self.size = self.parts[-1].start + self.parts[-1].size

    def holds(self, first: int, last: int) -> bool:
        return sum(size for _, _, size in _overlaps(self.parts, first, last)) == last - first

    def read(self, first: int, last: int) -> np.ndarray:
        return _read(self.parts, first, last)

    def _placed(self, files: dict[int, Path]) -> list[Part]:
        sizes = [files[index].stat().st_size if index in files else 0 for index in range(max(files) + 1)]
        parts: list[Part] = []
        start = 0
        for index, size in enumerate(sizes):
            if index in files:
                parts.append(Part(files[index], start, size))
            if index < len(sizes) - 1 and (index not in files or self._is_short(index, sizes, parts, files)):
                fault = f"{files[index].name} is cut short" if index in files else f"its file number {index} is missing"
                if (size := self._full_size(sizes)) <= sizes[index] or len(sizes) - len(files) > MOST_MISSING:
                    self.damage.append(f"{fault}, so where the later files belong is not known, and they are left out")
                    break
                self.damage.append(f"{fault}, and the frames that it lacks are incomplete")
            start += size
        return parts

    def _is_short(self, index: int, sizes: list[int], parts: list[Part], files: dict[int, Path]) -> bool:
        """A recorder makes all files but the last equally large. Files that were split by hand need not be."""
        if sizes[index] == max(sizes):
            return False
        if max(sizes) >= FULL_BYTES or sizes[index] == 0 or sizes[:-1].count(max(sizes)) > 1:
            return True
        joint = parts[-1].start + sizes[index]
        if index + 1 in files:
            runs_on = self._runs_on([*parts, Part(files[index + 1], joint, sizes[index + 1])])
            if runs_on is not None:
                return not runs_on
        return sizes[index] < max(sizes[:-1]) and sum(sizes) % self._board.frame_bytes > 0

    def _full_size(self, sizes: list[int]) -> int:
        """What each file but the last should hold. 0 unless something confirms it."""
        full = max(sizes[:-1])
        is_whole = (full * (len(sizes) - 1) + sizes[-1]) % self._board.frame_bytes == 0
        return full if full >= sizes[-1] and (is_whole or sizes.count(full) > 1) else 0

    def _runs_on(self, parts: list[Part]) -> bool | None:
        """Whether the loop after the last joint repeats the one before it. None if loops do not repeat."""
        frame = self._board.frame_bytes
        loop = frame // self._board.sent_shape[0] // GROUP_BYTES * GROUP_BYTES
        joint = parts[-1].start // GROUP_BYTES * GROUP_BYTES
        # Between frames things move on, so the joint is held against the same place in the frame before.
        earlier = joint - frame if joint >= frame + loop else joint - loop
        if earlier < loop or parts[-1].size < loop:
            return None

        def change(at: int) -> float:
            before, after = np.split(as_complex(self._board.pairs(_read(parts, at - loop, at + loop))), 2)
            return unlikeness(before, after)

        usual = change(earlier)
        if usual > 0.25:
            return None
        return change(joint) <= 3 * usual + 0.1


def _siblings(path: Path, frame_bytes: int) -> dict[int, Path]:
    """The capture's files by their numbers."""
    if not (own := NUMBERED.fullmatch(path.name)):
        return {0: path}
    files = {
        int(match["index"]): file
        for file in path.parent.iterdir()
        if (match := NUMBERED.fullmatch(file.name))
        and match.group("stem", "mark", "suffix") == own.group("stem", "mark", "suffix")
        and file.is_file()
    }
    if own["mark"] == "_" and not _were_split(own["stem"], files, frame_bytes):
        return {0: path}
    if int(own["index"]):
        raise InputError(
            f"{path} continues another file, and may start inside a frame; "
            f"name {own['stem']}{own['mark']}0{own['suffix']}"
        )
    return files


def _were_split(stem: str, files: dict[int, Path], frame_bytes: int) -> bool:
    """People number separate captures in the same way as mmWave Studio numbers the files of one."""
    if 0 not in files or len(files) == 1:
        return False
    sizes = [file.stat().st_size for _, file in sorted(files.items())]
    if sizes[0] % frame_bytes == 0 and not (stem == STUDIO_STEM and sizes[0] >= FULL_BYTES):
        return False
    return stem == STUDIO_STEM or sizes[0] >= FULL_BYTES or sum(sizes) % frame_bytes == 0


def _overlaps(parts: Sequence[Part], first: int, last: int) -> list[tuple[Part, int, int]]:
    """Each part that holds some of these bytes, with the first that it holds and how many."""
    spans = [(part, max(first, part.start), min(last, part.start + part.size)) for part in parts]
    return [(part, start, end - start) for part, start, end in spans if start < end]


def _read(parts: Sequence[Part], first: int, last: int) -> np.ndarray:
    data = np.zeros(last - first, np.uint8)
    for part, start, size in _overlaps(parts, first, last):
        with part.path.open("rb") as file:
            file.seek(start - part.start)
            if file.readinto(data.data[start - first : start - first + size]) < size:
                raise InputError(f"{part.path} shrank while it was being read")
    return data
