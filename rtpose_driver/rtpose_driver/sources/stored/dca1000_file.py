"""A `.bin` file of a DCA1000: the payloads of the card's packets, back to back."""

import struct
from pathlib import Path

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.progress import with_progress
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import FIRST_STAMP_NS, Source
from rtpose_driver.ti.cascade.files import CHIP_FILE
from rtpose_driver.ti.dca1000.assembler import PAYLOAD_BYTES
from rtpose_driver.ti.dca1000.board import Board, as_complex
from rtpose_driver.ti.dca1000.framing import count_mismatch
from rtpose_driver.ti.dca1000.parts import Parts
from rtpose_driver.ti.dca1000.profile_choice import choose_profile
from rtpose_driver.ti.zeros import has_hole

FIRST_PACKET_HEADER = struct.pack("<II6x", 1, PAYLOAD_BYTES)
"""A file that still has its packet headers starts with this: packet 1, its length, and an offset of 0."""
FRAMES_JUDGED = 16
BYTES_JUDGED = 2**24


def is_capture(path: Path) -> bool:
    """Whether this is a `.bin` file, other than one chip's part of a cascade capture."""
    return path.is_file() and path.suffix.lower() == ".bin" and not CHIP_FILE.fullmatch(path.name)


class Dca1000File(Source):
    """The file holds no times, so frames are stamped a period apart."""

    def __init__(self, path: Path, options: RadarOptions) -> None:
        self.name = str(path)
        profile, remark = choose_profile(path, options.rig, options.profile)
        if remark:
            self.notes += (f"{path}: {remark}",)
        advice = "pass --profile, or put its .cfg beside it"
        self._board = Board(self.name, options.rig, profile, options.calibration, advice)
        self.info = self._board.info
        self.transforms = self._board.rig.transforms()

        self._parts = Parts(path, self._board)
        size = self._board.frame_bytes
        frames, spare_bytes = divmod(self._parts.size, size)
        if frames == 0:
            raise InputError(f"{path} is {spare_bytes:,} bytes, too short for one frame of {size:,}; check the chirp")
        if self._parts.read(0, len(FIRST_PACKET_HEADER)).tobytes() == FIRST_PACKET_HEADER:
            raise InputError(f"{path} still has its packet headers; run mmWave Studio's PostProc on it first")
        self.damage = tuple(self._parts.damage)
        if spare_bytes and not self.damage:
            self.damage = (f"it ends {spare_bytes:,} bytes into a frame of {size:,}: it is cut, or has another chirp",)
        self.stamps_ns = FIRST_STAMP_NS + np.arange(frames) * self.info.radar.frame_period_ns

        numbers = with_progress(range(frames), "Checking")
        self.incomplete = frozenset(number for number in numbers if not self._is_whole(number))
        if len(self.incomplete) == frames:
            raise InputError(f"{path}: every frame holds runs of zeros, where packets were lost or nothing was sent")
        mismatch = self._count_mismatch()
        if mismatch:
            origin = profile.origin if profile else "--rig"
            raise InputError(f"{path} does not fit the chirp of {origin}: {mismatch}. Pass --profile with its own")

    def read(self, number: int) -> AdcFrame:
        start, end = self._byte_range(number)
        samples = self._board.samples(self._parts.read(start, end))
        header = Header(int(self.stamps_ns[number]))
        return AdcFrame(header, number, samples, complete=number not in self.incomplete)

    def _byte_range(self, number: int) -> tuple[int, int]:
        return number * self._board.frame_bytes, (number + 1) * self._board.frame_bytes

    def _is_whole(self, number: int) -> bool:
        """The recorder writes zeros in place of a lost packet."""
        start, end = self._byte_range(number)
        return self._parts.holds(start, end) and not has_hole(self._parts.read(start, end))

    def _count_mismatch(self) -> str | None:
        """Judged on the first frames, since only at a capture's start is a frame known to begin."""
        size = self._board.frame_bytes
        first_incomplete = min(self.incomplete, default=len(self))
        frames = min(FRAMES_JUDGED, max(BYTES_JUDGED // size, 1), first_incomplete)
        if frames == 0:
            return None
        chirps = as_complex(self._board.chirps(self._parts.read(0, frames * size)))
        return count_mismatch(chirps, self._board.loops, receivers_in_turn=self._board.card.lanes == 2)
