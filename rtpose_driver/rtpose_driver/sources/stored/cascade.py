"""A finished capture folder of TI's four-chip cascade board."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.sources.source import Source
from rtpose_driver.ti.cascade.capture_rig import capture_info, capture_rig
from rtpose_driver.ti.cascade.files import CHIPS, Block, block_bytes, data_path, file_numbers, frame_samples, index_path
from rtpose_driver.ti.cascade.index import read_index_of_radar

EDGE_BYTES = 4096
"""A block that starts or ends with this many zeros was never fully written, since real samples always carry noise."""


class _BlockPlace(NamedTuple):
    """Where one chip's bytes of one frame lie."""

    path: Path
    offset: int


class _Listing(NamedTuple):
    """One chip's frames, as its indices list them. A place is None if that block was never written."""

    stamps_us: list[int]
    places: list[_BlockPlace | None]


class CascadeCapture(Source):
    """A frame is incomplete unless all four chips wrote their block of it."""

    def __init__(self, folder: Path, options: RadarOptions) -> None:
        rig = capture_rig(folder, options.rig, options.profile)
        self._folder = folder
        self._radar = rig.radar
        self._block_bytes = block_bytes(rig.radar)
        numbers = file_numbers(folder)
        if numbers[0] > 0:
            raise InputError(
                f"{folder} starts at the files {numbers[0]:04d}, so its frames' numbers, which labels go by, are not "
                "known. Add the earlier files, or rename these to start at 0000 to count from their first frame"
            )
        self._frames: list[list[_BlockPlace | None]] = []
        stamps_us: list[int] = []
        for listings in self._timer_runs(last_file_number=numbers[-1]):
            stamps_us += self._add_frames(listings)
        self.stamps_ns = np.array(stamps_us, np.int64) * 1000
        if not self._frames:
            raise InputError(f"{index_path(folder, CHIPS[0], 0)} lists no frames")

        self.incomplete = frozenset(number for number, places in enumerate(self._frames) if None in places)
        if len(self.incomplete) == len(self):
            chip = CHIPS[self._frames[0].index(None)]
            raise InputError(
                f"{folder}: no frame is whole; {data_path(folder, chip, 0).name} holds zeros, or frames of other "
                "times. The board sometimes records nothing after a boot: restart it and capture again"
            )
        self.name = str(folder)
        self.info = capture_info(folder, rig, options.calibration)
        self.transforms = rig.transforms()

    def read(self, number: int) -> AdcFrame:
        blocks = [self._read_block(place) for place in self._frames[number]]
        header = Header(int(self.stamps_ns[number]))
        return AdcFrame(header, number, frame_samples(blocks, self._radar), complete=number not in self.incomplete)

    def _read_block(self, place: _BlockPlace | None) -> Block:
        if place is None:
            return np.zeros(self._block_bytes, np.uint8)
        block = np.fromfile(place.path, np.uint8, self._block_bytes, offset=place.offset)
        if len(block) < self._block_bytes:
            raise InputError(f"{self.name}: a data file shrank while it was being read")
        return block

    def _timer_runs(self, last_file_number: int) -> list[list[_Listing]]:
        """A listing for each chip over all its files. A new run begins wherever the board's timer started again."""
        runs: list[list[_Listing]] = []
        for file_number in range(last_file_number + 1):
            is_last = file_number == last_file_number
            listings = [self._list_file(chip, file_number, is_last=is_last) for chip in CHIPS]
            if runs and all(map(_continues, runs[-1], listings)):
                for so_far, listing in zip(runs[-1], listings, strict=True):
                    so_far.stamps_us.extend(listing.stamps_us)
                    so_far.places.extend(listing.places)
            else:
                runs.append(listings)
        return runs

    def _add_frames(self, listings: list[_Listing]) -> list[int]:
        """Add every frame that any chip has, so that no frame changes its number, and return their stamps.

        A chip that loses a frame leaves no hole, so the chips are paired by time and not by count.
        """
        tolerance_us = self._radar.frame_period_s * 1e6 / 4
        stamps_us = []
        cursors = [0] * len(CHIPS)
        while True:
            next_stamps_us = {
                chip: listing.stamps_us[cursors[chip]]
                for chip, listing in enumerate(listings)
                if cursors[chip] < len(listing.stamps_us)
            }
            if not next_stamps_us:
                break
            latest_us = min(next_stamps_us.values()) + tolerance_us
            chips_in_frame = [chip for chip, stamp_us in next_stamps_us.items() if stamp_us <= latest_us]
            places: list[_BlockPlace | None] = [None] * len(CHIPS)
            for chip in chips_in_frame:
                places[chip] = listings[chip].places[cursors[chip]]
                cursors[chip] += 1
            self._frames.append(places)
            stamps_us.append(next_stamps_us[chips_in_frame[0]])

        for name, listing in zip(CHIPS, listings, strict=True):
            if len(listing.stamps_us) < len(stamps_us):
                self.damage += (f"the chip {name} recorded only {len(listing.stamps_us)} of {len(stamps_us)} frames",)
        return stamps_us

    def _list_file(self, chip: str, file_number: int, *, is_last: bool) -> _Listing:
        data = data_path(self._folder, chip, file_number)
        index = index_path(self._folder, chip, file_number)
        if is_last and file_number > 0 and not data.exists() and not index.exists():
            return _Listing([], [])  # this chip stopped before it needed another file
        for path in (data, index):
            if not path.is_file():
                raise InputError(
                    f"{path} is missing; a capture needs the data and idx files of all four chips. "
                    "While the board is still recording there is no idx, and only `bringup --follow` can read it"
                )
        entries = read_index_of_radar(index, self._radar)
        size = data.stat().st_size
        held = entries[entries["offset"] + self._block_bytes <= size]
        if len(held) < len(entries):
            if file_number == 0 and len(held) == 0:
                raise InputError(f"{data} is {size:,} bytes, too short for one frame of {self._block_bytes:,}")
            self.damage += (f"{data.name} is cut short: it holds {len(held)} of {len(entries)} frames",)

        places: list[_BlockPlace | None] = [None] * len(entries)
        with data.open("rb", buffering=0) as file:
            for position, offset in enumerate(held["offset"].tolist()):
                if self._is_written(file.fileno(), offset):
                    places[position] = _BlockPlace(data, offset)
        return _Listing(entries["stamp_us"].tolist(), places)

    def _is_written(self, descriptor: int, offset: int) -> bool:
        """Whether both ends of the block hold something other than zeros."""
        edge_bytes = min(EDGE_BYTES, self._block_bytes)
        start = os.pread(descriptor, edge_bytes, offset)
        end = os.pread(descriptor, edge_bytes, offset + self._block_bytes - edge_bytes)
        return any(start) and any(end)


def _continues(earlier: _Listing, later: _Listing) -> bool:
    """Whether the timer ran on from one listing to the next."""
    if not earlier.stamps_us or not later.stamps_us:
        return True
    return earlier.stamps_us[-1] < later.stamps_us[0]
