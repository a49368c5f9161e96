"""A capture folder of TI's four-chip cascade board."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int16

from rtpose_core.errors import InputError
from rtpose_core.frames import AdcFrame, Header
from rtpose_core.progress import note
from rtpose_core.radar import Radar, RadarInfo
from rtpose_core.rig import PAPER_RIG, Rig, load_rig
from rtpose_core.schema import validated
from rtpose_driver.sources.source import Source
from rtpose_driver.ti.calibration import NO_CALIBRATION, calibrated_info
from rtpose_driver.ti.index import read_index
from rtpose_driver.ti.studio import read_studio

CHIPS = ("master", "slave1", "slave2", "slave3")
RX_PER_CHIP = 4
CHIP_FILE = re.compile(rf"({'|'.join(CHIPS)})_(\d{{4}})_(data|idx)\.bin")
EDGE_BYTES = 4096
"""A frame that starts or ends with this many zeros was never fully written: real samples always carry noise."""


class _Block(NamedTuple):
    """One chip's share of one frame."""

    path: Path
    offset: int


def file_numbers(folder: Path) -> list[int]:
    """The NNNN of the capture's files. Empty if this is no capture."""
    names = [file.name for file in folder.iterdir()] if folder.is_dir() else []
    return sorted({int(match[2]) for name in names if (match := CHIP_FILE.fullmatch(name))})


class CascadeCapture(Source):
    def __init__(self, folder: Path, rig: Rig | None, calibration: str | None) -> None:
        rig = capture_rig(folder, rig)
        radar = rig.radar
        self._radar, self._block_bytes = radar, radar.frame_bytes // len(CHIPS)
        self._frames: list[list[_Block | None]] = []
        stamps_us: list[int] = []
        numbers = file_numbers(folder)
        for number in range(numbers[0], numbers[-1] + 1):
            stamps_us += self._add_files(folder, number)
        self.stamps_ns = np.array(stamps_us, np.int64) * 1000
        if not self._frames:
            raise InputError(f"{folder / f'master_{numbers[0]:04d}_idx.bin'} lists no frames")
        self.incomplete = frozenset(n for n, blocks in enumerate(self._frames) if None in blocks)
        if len(self.incomplete) == len(self):
            chip = CHIPS[self._frames[0].index(None)]
            raise InputError(
                f"{folder}: no frame is whole; {chip}_{numbers[0]:04d}_data.bin holds zeros, or frames of other "
                "times. The board sometimes records nothing after a boot: restart it and capture again"
            )

        self.name, self.info, self.transforms = str(folder), capture_info(folder, rig, calibration), rig.transforms()

    def _add_files(self, folder: Path, number: int) -> list[int]:
        """Add the frames of one NNNN, in the master's order, and return their stamps."""
        chips = [self._blocks(folder, f"{chip}_{number:04d}", first=not self._frames) for chip in CHIPS]
        stamps = chips[0][0]
        # A chip that loses a frame leaves no hole, so the chips are paired by time and not by count.
        tolerance_us = self._radar.chirp.frame_period_s * 1e6 / 4
        columns = []
        for own_stamps, blocks in chips:
            if not np.array_equal(own_stamps, stamps[: len(own_stamps)]):
                at = np.searchsorted(own_stamps, stamps - tolerance_us).clip(max=len(own_stamps) - 1)
                near = np.abs(own_stamps[at] - stamps) <= tolerance_us
                columns.append([blocks[i] if found else None for i, found in zip(at, near, strict=True)])
            else:
                columns.append(blocks)
        count = min(map(len, columns))
        self._frames += [list(blocks) for blocks in zip(*columns, strict=False)]
        return stamps[:count].tolist()

    def _blocks(self, folder: Path, stem: str, *, first: bool) -> tuple[np.ndarray, list[_Block | None]]:
        data, index = folder / f"{stem}_data.bin", folder / f"{stem}_idx.bin"
        for path in (data, index):
            if not path.is_file():
                raise InputError(
                    f"{path} is missing; a capture needs the data and idx files of all four chips. "
                    "While the board is still recording there is no idx, and only `bringup --follow` can read it"
                )
        entries, size = checked_index(index, self._radar), data.stat().st_size
        whole = entries[entries["offset"] + self._block_bytes <= size]
        if len(whole) < len(entries):
            if first and not len(whole):
                raise InputError(f"{data} is {size:,} bytes, too short for one frame of {self._block_bytes:,}")
            self.damage += (f"{data.name} is cut short: it holds {len(whole)} of {len(entries)} frames",)
        with data.open("rb", buffering=0) as file:
            blocks = [
                _Block(data, at) if self._is_written(file.fileno(), at) else None for at in whole["offset"].tolist()
            ]
        return whole["stamp_us"].astype(np.int64), blocks

    def _is_written(self, descriptor: int, offset: int) -> bool:
        edge = min(EDGE_BYTES, self._block_bytes)
        return all(any(os.pread(descriptor, edge, at)) for at in (offset, offset + self._block_bytes - edge))

    def read(self, number: int) -> AdcFrame:
        size = self._block_bytes
        blocks = [
            np.fromfile(block.path, np.uint8, size, offset=block.offset) if block else np.zeros(size, np.uint8)
            for block in self._frames[number]
        ]
        if any(len(block) < size for block in blocks):
            raise InputError(f"{self.name}: a data file shrank while it was being read")
        header = Header(int(self.stamps_ns[number]))
        return AdcFrame(header, number, joined(blocks, self._radar), number not in self.incomplete)


def joined(blocks: list[np.ndarray], radar: Radar) -> Int16[np.ndarray, "loop slot rx sample 2"]:
    """One frame, from the bytes of each chip."""
    loops, slots, _, samples = radar.frame_shape
    # An I/Q pair moves as one 32-bit word.
    words = np.empty((loops, slots, len(CHIPS), RX_PER_CHIP, samples), np.int32)
    for chip, block in enumerate(blocks):
        words[:, :, chip] = block.view("<i4").reshape(loops, slots, samples, RX_PER_CHIP).swapaxes(2, 3)
    return words.view(np.int16).reshape(*radar.frame_shape, 2)


def checked_index(path: Path, radar: Radar) -> np.ndarray:
    entries, (loops, slots, _, samples) = read_index(path), radar.frame_shape
    expected = (radar.frame_bytes // len(CHIPS), samples * RX_PER_CHIP * 2 % 2**16, loops * slots % 2**16)
    for found in np.unique(entries[["bytes", "width", "height"]]).tolist():
        if found != expected:
            raise InputError(
                f"{path} describes frames of {found[2]} chirps x {found[1] // 8} samples ({found[0]:,} bytes), "
                f"but the chirp gives {loops * slots} x {samples} ({expected[0]:,}); check --rig or the *.mmwave.json"
            )
    return entries


def capture_info(folder: Path, rig: Rig, calibration: str | None) -> RadarInfo:
    if calibration is None and rig.calibration is None:
        raise InputError(
            f"{folder} is a real cascade capture, and its angles mean nothing without the board's calibration: pass "
            "--calibration FILE.mat, a --rig file from `rtpose calibrate channels`, "
            f"or --calibration {NO_CALIBRATION} for ideal channels"
        )
    return calibrated_info(rig, calibration)


def capture_rig(folder: Path, given: Rig | None) -> Rig:
    """The rig, with the chirp that the capture itself records if it does."""
    # macOS leaves a `._name` beside each file that it copies to another file system.
    files = sorted(file for file in folder.glob("*.mmwave.json") if not file.name.startswith("."))
    chirps = {read_studio(file, len(CHIPS)).chirp for file in files}
    if len(chirps) > 1:
        raise InputError(f"{folder} has different chirps in {', '.join(f.name for f in files)}; keep only its own")
    if given is None and not chirps:
        raise InputError(
            f"the chirp of {folder} is unknown: put its *.mmwave.json beside the data, "
            f"or pass --rig FILE (--rig {PAPER_RIG} for the paper's)"
        )
    rig = given or Rig(version=1, radar=load_rig(PAPER_RIG).radar)
    if (receivers := len(rig.radar.antennas.rx)) != len(CHIPS) * RX_PER_CHIP:
        raise InputError(f"--rig has {receivers} receivers; a cascade capture has {len(CHIPS) * RX_PER_CHIP}")
    if not chirps:
        return rig
    own = validated(Radar, dict(rig.radar) | {"chirp": chirps.pop()}, files[0])
    if given and (difference := own.difference(rig.radar)):
        note(f"Using the chirp of {files[0].name} instead of the rig's: {difference}.")
    return rig.model_copy(update={"radar": own})
