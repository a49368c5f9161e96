"""A capture folder of TI's four-chip cascade board."""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Int16

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.progress import note
from rtpose_core.rig.radar import Radar, RadarInfo
from rtpose_core.rig.rig import PAPER_RIG, Rig, load_rig
from rtpose_core.schema import validated
from rtpose_driver.sources.source import Source
from rtpose_driver.ti.cascade.calibration import NO_CALIBRATION, calibrated_info
from rtpose_driver.ti.cascade.index import read_index
from rtpose_driver.ti.profiles.profile import band_misfit
from rtpose_driver.ti.profiles.studio import PartialExportError, exports_in, read_studio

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


class _Listing(NamedTuple):
    """One chip's frames, as its indices list them."""

    stamps_us: list[int]
    blocks: list[_Block | None]


class CascadeCapture(Source):
    def __init__(self, folder: Path, rig: Rig | None, calibration: str | None, profile: Path | None = None) -> None:
        rig = capture_rig(folder, rig, profile)
        self._radar = rig.radar
        self._block_bytes = rig.radar.frame_bytes // len(CHIPS)
        numbers = file_numbers(folder)
        if numbers[0] > 0:
            raise InputError(
                f"{folder} starts at the files {numbers[0]:04d}, so its frames' numbers, which labels go by, are not "
                "known. Add the earlier files, or rename these to start at 0000 to count from their first frame"
            )
        self._frames: list[list[_Block | None]] = []
        stamps_us: list[int] = []
        for listings in self._runs(folder, numbers[-1]):
            stamps_us += self._add_frames(listings)
        self.stamps_ns = np.array(stamps_us, np.int64) * 1000
        if not self._frames:
            raise InputError(f"{folder / 'master_0000_idx.bin'} lists no frames")
        self.incomplete = frozenset(n for n, blocks in enumerate(self._frames) if None in blocks)
        if len(self.incomplete) == len(self):
            chip = CHIPS[self._frames[0].index(None)]
            raise InputError(
                f"{folder}: no frame is whole; {chip}_0000_data.bin holds zeros, or frames of other "
                "times. The board sometimes records nothing after a boot: restart it and capture again"
            )
        self.name = str(folder)
        self.info = capture_info(folder, rig, calibration)
        self.transforms = rig.transforms()

    def _runs(self, folder: Path, last_number: int) -> list[list[_Listing]]:
        """Each chip's frames over all its files, in a new run wherever the board's timer starts anew."""
        runs: list[list[_Listing]] = []
        for number in range(last_number + 1):
            files = [self._listing(folder, chip, number, is_last=number == last_number) for chip in CHIPS]
            if runs and all(_continues(run, file) for run, file in zip(runs[-1], files, strict=True)):
                for run, file in zip(runs[-1], files, strict=True):
                    run.stamps_us.extend(file.stamps_us)
                    run.blocks.extend(file.blocks)
            else:
                runs.append(files)
        return runs

    def _add_frames(self, listings: list[_Listing]) -> list[int]:
        """Add every frame that any chip has, so that none changes its number, and return their stamps.

        A chip that loses a frame leaves no hole, so the chips are paired by time and not by count.
        """
        tolerance_us = self._radar.frame_period_s * 1e6 / 4
        stamps_us = []
        taken = [0] * len(CHIPS)
        while due := {
            chip: listing.stamps_us[taken[chip]]
            for chip, listing in enumerate(listings)
            if taken[chip] < len(listing.stamps_us)
        }:
            present = [chip for chip, stamp_us in due.items() if stamp_us <= min(due.values()) + tolerance_us]
            blocks: list[_Block | None] = [None] * len(CHIPS)
            for chip in present:
                blocks[chip] = listings[chip].blocks[taken[chip]]
                taken[chip] += 1
            self._frames.append(blocks)
            stamps_us.append(due[present[0]])
        for name, listing in zip(CHIPS, listings, strict=True):
            if len(listing.stamps_us) < len(stamps_us):
                self.damage += (f"the chip {name} recorded only {len(listing.stamps_us)} of {len(stamps_us)} frames",)
        return stamps_us

    def _listing(self, folder: Path, chip: str, number: int, *, is_last: bool) -> _Listing:
        data, index = folder / f"{chip}_{number:04d}_data.bin", folder / f"{chip}_{number:04d}_idx.bin"
        if number > 0 and is_last and not (data.exists() or index.exists()):  # it stopped before it needed them
            return _Listing([], [])
        for path in (data, index):
            if not path.is_file():
                raise InputError(
                    f"{path} is missing; a capture needs the data and idx files of all four chips. "
                    "While the board is still recording there is no idx, and only `bringup --follow` can read it"
                )
        entries, size = checked_index(index, self._radar), data.stat().st_size
        whole = entries[entries["offset"] + self._block_bytes <= size]
        if len(whole) < len(entries):
            if number == 0 and not len(whole):
                raise InputError(f"{data} is {size:,} bytes, too short for one frame of {self._block_bytes:,}")
            self.damage += (f"{data.name} is cut short: it holds {len(whole)} of {len(entries)} frames",)
        with data.open("rb", buffering=0) as file:
            blocks = [
                _Block(data, at) if self._is_written(file.fileno(), at) else None for at in whole["offset"].tolist()
            ]
        return _Listing(entries["stamp_us"].tolist(), blocks + [None] * (len(entries) - len(whole)))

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


def _continues(earlier: _Listing, later: _Listing) -> bool:
    return not (earlier.stamps_us and later.stamps_us) or earlier.stamps_us[-1] < later.stamps_us[0]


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


def capture_rig(folder: Path, given: Rig | None, profile: Path | None = None) -> Rig:
    """The rig, with the chirp of the profile that is named, or else of the capture's own if it has one."""
    if profile and profile.suffix.lower() != ".json":
        raise InputError(f"--profile {profile} is not a JSON export of mmWave Studio, which a cascade capture needs")
    chirps = {}
    for file in [profile] if profile else exports_in(folder):
        try:
            chirps[read_studio(file, len(CHIPS)).chirp] = file
        except PartialExportError:
            if given is None or profile:
                raise
            note(f"{file} does not hold a whole chirp, so it is passed over, and --rig gives the chirp.")
    files = list(chirps.values())
    if len(chirps) > 1:
        raise InputError(
            f"{folder} has different chirps in {', '.join(f.name for f in files)}; name its own with --profile"
        )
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
    own = validated(Radar, dict(rig.radar) | {"chirp": next(iter(chirps))}, files[0])
    if fault := band_misfit(own.chirp, own.antennas):
        raise InputError(f"{files[0]} {fault}; pass --rig with the board's own antennas")
    if given and (difference := own.difference(rig.radar)):
        note(f"Using the chirp of {files[0].name} instead of the rig's: {difference}.")
    return rig.model_copy(update={"radar": own})
