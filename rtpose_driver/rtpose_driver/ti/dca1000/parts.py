"""The files of one capture. TI's recorders start a new file at each gigabyte, in the middle of a chirp."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import UInt8

from rtpose_core.errors import InputError
from rtpose_driver.ti.dca1000.board import Board, as_complex
from rtpose_driver.ti.dca1000.framing import dissimilarity

NUMBERED = re.compile(r"(?P<stem>.*?)(?P<mark>_Raw_|_)(?P<index>0|[1-9]\d{0,3})(?P<suffix>\.bin)", re.IGNORECASE)
STUDIO_STEM = "adc_data"
FULL_BYTES = 10**9
"""A file that is this large was ended because the recorder reached its limit."""
MAX_MISSING_FILES = 8
GROUP_BYTES = 16
"""This many bytes hold a whole number of samples, on two lanes or on four."""
MAX_USUAL_DISSIMILARITY = 0.25
"""If neighbouring loops differ by more than this anyway, they cannot show whether bytes are missing."""


class Part(NamedTuple):
    """One file of a capture."""

    path: Path
    start: int
    """Where its first byte lies among the capture's bytes."""
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size


def capture_stems(path: Path) -> list[str]:
    """The names that a capture's own profile may have: the file's, with or without its number."""
    match = NUMBERED.fullmatch(path.name)
    return [path.stem, match["stem"]] if match else [path.stem]


class Parts:
    """A capture's files, read as one run of bytes. What a short or missing file should have held reads as zeros."""

    def __init__(self, path: Path, board: Board) -> None:
        self._board = board
        self._files = _capture_files(path, board.frame_bytes)
        self._sizes = [0] * (max(self._files) + 1)
        """By file number. A missing file has the size 0."""
        for index, file in self._files.items():
            self._sizes[index] = file.stat().st_size
        self.damage: list[str] = []
        self._parts: list[Part] = []
        self._place_files()
        self.size = self._parts[-1].end

    def holds(self, start: int, end: int) -> bool:
        """Whether the files hold every byte from `start` up to `end`."""
        held_bytes = sum(max(min(end, part.end) - max(start, part.start), 0) for part in self._parts)
        return held_bytes == end - start

    def read(self, start: int, end: int) -> UInt8[np.ndarray, " byte"]:
        return _read(self._parts, start, end)

    def _place_files(self) -> None:
        start = 0
        for index, size in enumerate(self._sizes):
            if index in self._files:
                self._parts.append(Part(self._files[index], start, size))
            fault = self._fault(index)
            if fault is None:
                start += size
                continue
            full_size = self._full_size()
            missing_files = len(self._sizes) - len(self._files)
            if full_size <= size or missing_files > MAX_MISSING_FILES:
                self.damage.append(f"{fault}, so where the later files belong is not known, and they are left out")
                return
            self.damage.append(f"{fault}, and the frames that it lacks are incomplete")
            start += full_size

    def _fault(self, index: int) -> str | None:
        """What is wrong with the file that was just placed. The last file may have any size."""
        if index == len(self._sizes) - 1:
            return None
        if index not in self._files:
            return f"its file number {index} is missing"
        if self._is_cut_short(index):
            return f"{self._files[index].name} is cut short"
        return None

    def _is_cut_short(self, index: int) -> bool:
        """A recorder makes all files but the last equally large. Files that were split by hand need not be."""
        sizes = self._sizes
        largest = max(sizes)
        if sizes[index] == largest:
            return False
        is_from_a_recorder = largest >= FULL_BYTES or sizes[:-1].count(largest) > 1
        if is_from_a_recorder or sizes[index] == 0:
            return True
        if index + 1 in self._files:
            next_part = Part(self._files[index + 1], self._parts[-1].end, sizes[index + 1])
            is_continuous = self._is_continuous_with(next_part)
            if is_continuous is not None:
                return not is_continuous
        ends_inside_a_frame = sum(sizes) % self._board.frame_bytes > 0
        return sizes[index] < max(sizes[:-1]) and ends_inside_a_frame

    def _full_size(self) -> int:
        """The size that each file but the last should have, or 0 if nothing confirms one."""
        *earlier_sizes, last_size = self._sizes
        full_size = max(earlier_sizes)
        gives_whole_frames = (full_size * len(earlier_sizes) + last_size) % self._board.frame_bytes == 0
        is_confirmed = gives_whole_frames or self._sizes.count(full_size) > 1
        return full_size if full_size >= last_size and is_confirmed else 0

    def _is_continuous_with(self, next_part: Part) -> bool | None:
        """Whether the first loop in the next part repeats the loop before it. None if that cannot be judged."""
        parts = [*self._parts, next_part]
        frame_bytes = self._board.frame_bytes
        loop_bytes = _in_whole_groups(frame_bytes // self._board.loops)
        boundary = _in_whole_groups(next_part.start)
        # The scene moves between frames, so the boundary is compared with the same place in the frame before.
        reference = boundary - frame_bytes if boundary >= frame_bytes + loop_bytes else boundary - loop_bytes
        if reference < loop_bytes or next_part.size < loop_bytes:
            return None

        def dissimilarity_at(position: int) -> float:
            two_loops = _read(parts, position - loop_bytes, position + loop_bytes)
            before, after = np.split(as_complex(self._board.pairs(two_loops)), 2)
            return dissimilarity(before, after)

        usual = dissimilarity_at(reference)
        if usual > MAX_USUAL_DISSIMILARITY:
            return None
        return dissimilarity_at(boundary) <= 3 * usual + 0.1


def _in_whole_groups(size: int) -> int:
    return size // GROUP_BYTES * GROUP_BYTES


def _capture_files(path: Path, frame_bytes: int) -> dict[int, Path]:
    """The files of the capture that starts with this one, by their numbers."""
    named = NUMBERED.fullmatch(path.name)
    if named is None:
        return {0: path}
    series = named.group("stem", "mark", "suffix")
    files = {}
    for file in path.parent.iterdir():
        match = NUMBERED.fullmatch(file.name)
        if match and match.group("stem", "mark", "suffix") == series and file.is_file():
            files[int(match["index"])] = file
    if named["mark"] == "_" and not _are_one_capture(named["stem"], files, frame_bytes):
        return {0: path}
    if int(named["index"]) > 0:
        raise InputError(
            f"{path} continues another file, and may start inside a frame; "
            f"name {named['stem']}{named['mark']}0{named['suffix']}"
        )
    return files


def _are_one_capture(stem: str, files: dict[int, Path], frame_bytes: int) -> bool:
    """People number separate captures in the same way as mmWave Studio numbers the files of one."""
    if 0 not in files or len(files) == 1:
        return False
    first_size = files[0].stat().st_size
    has_studio_name = stem == STUDIO_STEM
    first_is_full = first_size >= FULL_BYTES
    if first_size % frame_bytes == 0:  # the first file could be a capture by itself
        return has_studio_name and first_is_full
    total_size = sum(file.stat().st_size for file in files.values())
    return has_studio_name or first_is_full or total_size % frame_bytes == 0


def _read(parts: Sequence[Part], start: int, end: int) -> UInt8[np.ndarray, " byte"]:
    data = np.zeros(end - start, np.uint8)
    for part in parts:
        overlap_start = max(start, part.start)
        overlap_end = min(end, part.end)
        if overlap_start >= overlap_end:
            continue
        target = data.data[overlap_start - start : overlap_end - start]
        with part.path.open("rb") as file:
            file.seek(overlap_start - part.start)
            if file.readinto(target) < len(target):
                raise InputError(f"{part.path} shrank while it was being read")
    return data
