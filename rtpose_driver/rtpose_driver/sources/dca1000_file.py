"""A `.bin` file of a DCA1000: the card's payloads, back to back."""

import re
import struct
from itertools import count, takewhile
from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames import AdcFrame, Header
from rtpose_core.progress import tracked
from rtpose_core.rig import Rig
from rtpose_driver.dca1000.assembler import PAYLOAD_BYTES
from rtpose_driver.dca1000.board import Board, read_profile
from rtpose_driver.sources.source import FIRST_STAMP_NS, Source
from rtpose_driver.ti.profile import Profile
from rtpose_driver.ti.zeros import has_hole

SUFFIX = ".bin"
PART = re.compile(r"(.*_Raw_)(\d+)\.bin")
"""TI's recorder starts a new file at each gigabyte, in the middle of a frame."""
PACKET_HEADER = struct.pack("<II6x", 1, PAYLOAD_BYTES)


class Dca1000File(Source):
    """The file holds no times, so frames are stamped a period apart."""

    def __init__(self, path: Path, rig: Rig | None, calibration: str | None) -> None:
        self._board = board = Board(str(path), rig, _profile_beside(path), calibration, "put its .cfg file beside it")
        self.name, self.info, self.transforms = str(path), board.info, board.rig.transforms()
        self._files, self._size = _parts(path), board.info.radar.frame_bytes
        self._starts = np.cumsum([0, *(file.stat().st_size for file in self._files)])
        frames, rest = divmod(int(self._starts[-1]), self._size)
        if not frames:
            raise InputError(f"{path} is {rest:,} bytes, too short for one frame of {self._size:,}; check the chirp")
        if self._bytes(0).tobytes().startswith(PACKET_HEADER):
            raise InputError(f"{path} still has its packet headers; run mmWave Studio's PostProc on it first")
        if rest:
            self.damage = (f"it ends {rest:,} bytes into a frame of {self._size:,}: it is cut, or has another chirp",)
        self.stamps_ns = FIRST_STAMP_NS + np.arange(frames) * board.info.radar.frame_period_ns
        # The recorder writes zeros for a lost packet.
        self.incomplete = frozenset(n for n in tracked(range(frames), "Checking") if has_hole(self._bytes(n)))
        if len(self.incomplete) == frames:
            raise InputError(f"{path}: every frame holds runs of zeros, where packets were lost or nothing was sent")

    def _bytes(self, number: int) -> np.ndarray:
        first, last = number * self._size, (number + 1) * self._size
        parts = [
            np.fromfile(file, np.uint8, min(last, end) - max(first, start), offset=max(first - start, 0))
            for file, start, end in zip(self._files, self._starts, self._starts[1:], strict=False)
            if start < last and first < end
        ]
        if sum(map(len, parts)) < self._size:
            raise InputError(f"{self.name} shrank while it was being read")
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def read(self, number: int) -> AdcFrame:
        samples = self._board.samples(self._bytes(number))
        return AdcFrame(Header(int(self.stamps_ns[number])), number, samples, number not in self.incomplete)


def _parts(path: Path) -> list[Path]:
    if not (match := PART.fullmatch(path.name)):
        return [path]
    if int(match[2]):
        raise InputError(f"{path} continues another file, and may start inside a frame; name {match[1]}0.bin")
    return [path, *takewhile(Path.is_file, (path.with_name(f"{match[1]}{index}.bin") for index in count(1)))]


def _profile_beside(path: Path) -> Profile | None:
    """The one with the capture's name, or else what all those in its folder agree on."""
    files = sorted(file for file in path.parent.iterdir() if re.fullmatch(r"[^.].*\.(cfg|mmwave\.json)", file.name))
    stem = match[1].removesuffix("_Raw_") if (match := PART.fullmatch(path.name)) else path.stem
    files = [file for file in files if file.name in (f"{stem}.cfg", f"{stem}.mmwave.json")] or files
    profiles = [read_profile(file) for file in files]
    if len({profile[1:] for profile in profiles}) > 1:
        raise InputError(f"{path} lies beside different profiles; name its own {stem}.cfg or {stem}.mmwave.json")
    return profiles[0] if profiles else None
