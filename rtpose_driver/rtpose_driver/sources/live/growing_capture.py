"""A cascade capture while the board is still writing it.

The four data files are preallocated with zeros and fill at their own pace. There is no index until the end,
so only the bytes themselves tell which frames are there.
"""

import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.progress import note
from rtpose_core.rig.rig import Rig
from rtpose_driver.sensors.arrival_clock import ArrivalClock
from rtpose_driver.sources.cascade import CHIPS, capture_info, capture_rig, checked_index, file_numbers, joined
from rtpose_driver.sources.live import LiveSource, bandwidth_problem
from rtpose_driver.ti.cascade.index import read_index
from rtpose_driver.ti.cascade.pairing import ChipPairer, Share
from rtpose_driver.ti.zeros import END_BYTES, has_hole

LINK_BITS_PER_S = 600e6
POLL_S, SEARCH_EVERY_S = 0.004, 0.25
SETTLING_S = 1.0
"""A frame that the board has passed by is given this long to fill, and is then rejected."""
ENDING_S = 2.0
"""An index ends the capture, unless another file follows within this time."""
FRAMES_SEARCHED = 1000
QUIET_PERIODS = 5
"""Frames whose pairing is in doubt wait no longer than this for the next one."""


class _Place(NamedTuple):
    file: int
    frame: int

    @property
    def next_frame(self) -> "_Place":
        return _Place(self.file, self.frame + 1)

    @property
    def next_file(self) -> "_Place":
        return _Place(self.file + 1, 0)


class GrowingCapture(LiveSource):
    advice = (
        "start the recording. If it is running, the board is writing zeros, as it does after some boots: restart it"
    )
    can_wait = True

    def __init__(self, folder: Path, rig: Rig | None, calibration: str | None, profile: Path | None = None) -> None:
        self._folder = folder
        self._profile = profile
        self._rig = rig = capture_rig(folder, rig, profile)
        self._radar = rig.radar
        super().__init__(str(folder), rig, capture_info(folder, rig, calibration))
        self._block_bytes = rig.radar.frame_bytes // len(CHIPS)
        self._period_ns = rig.radar.chirp.frame_period_ns
        self._clock, self._newest = ArrivalClock(), (-1, _Place(0, 0))
        self._pairer: ChipPairer[_Place] = ChipPairer(self._radar, len(CHIPS))
        self._stamp_ns = 0
        self._published: list[list[_Place]] = []
        """For each frame, where each chip's share of it lay."""
        self._passed = _Place(0, 0), 0.0
        """The board is known to be done with every frame before this place, since this time."""

    def prepare_to_play(self) -> None:
        if problem := bandwidth_problem(self._radar, LINK_BITS_PER_S, "the board's gigabit Ethernet carries"):
            note(
                f"This rig cannot be streamed from the board: {problem}. Over the network it will fall behind. "
                "For the full rate, record on the board and use `rtpose import CAPTURE BAG --with OTHER_BAG`."
            )

    def frames(self) -> Generator[AdcFrame | None, None, None]:
        while not (numbers := file_numbers(self._folder)):
            time.sleep(10 * POLL_S)
            yield None
        if numbers[0] > 0:
            note(f"{self.name} starts at the files {numbers[0]:04d}, so frames are counted from there.")
        place = _Place(numbers[0], 0)
        places_read = 0
        while found := (yield from self._awaited(place)):
            place, blocks = found
            if places_read == 0:
                self._check_chirp()
            if blocks:
                self._keep_time(places_read, place)
            yield from self._stamped(self._pairer.add(place, blocks))
            place = place.next_frame
            places_read += 1
        yield from self._stamped(self._pairer.finish())
        self._check_indices()

    def _stamped(self, frames: list[list[Share[_Place]] | None]) -> Iterator[AdcFrame]:
        for shares in frames:
            if shares is None:
                self.lost += 1
                continue
            number = len(self._published) + self.lost
            self._published.append([share.label for share in shares])
            stamp_ns = number * self._period_ns + self._clock.offset_ns
            self._stamp_ns = max(stamp_ns, self._stamp_ns + self._period_ns // 10)
            yield AdcFrame(Header(self._stamp_ns), number, joined([share.block for share in shares], self._radar))

    def _awaited(self, place: _Place) -> Generator[AdcFrame | None, None, tuple[_Place, list[np.ndarray]] | None]:
        """The next frame's place and each chip's block; no blocks if it is rejected; None at the capture's end."""
        began_s = searched_s = ended_s = time.monotonic()
        while True:
            # Asked first: once a later frame is there, this one has had its turn.
            rolled_over = self._ends(place.next_file)
            if blocks := self._whole(place):
                return place, blocks
            now_s = time.monotonic()
            if place < self._passed[0] and now_s > self._passed[1] + SETTLING_S:
                return place, []
            if place >= self._passed[0] and (rolled_over or now_s > searched_s + SEARCH_EVERY_S):
                searched_s, listed = now_s, self._listed(place.file)
                rolled_over = rolled_over or self._begun(place.next_file, False) > 0
                if (count := max(self._begun(place, rolled_over), listed or 0)) > place.frame:
                    self._passed = _Place(place.file, count), now_s
                elif rolled_over:
                    place = place.next_file
                elif listed is None or place.file + 1 in file_numbers(self._folder):
                    ended_s = now_s
                elif now_s > ended_s + ENDING_S:
                    return None
            if now_s > began_s + QUIET_PERIODS * self._radar.frame_period_s:
                yield from self._stamped(self._pairer.release())
            time.sleep(POLL_S)
            yield None

    def _read(self, chip: str, place: _Place, size: int) -> np.ndarray:
        """The last `size` bytes of a block. The file is opened anew, which makes NFS look for changes."""
        path = self._folder / f"{chip}_{place.file:04d}_data.bin"
        try:
            return np.fromfile(path, np.uint8, size, offset=(place.frame + 1) * self._block_bytes - size)
        except FileNotFoundError:
            return np.empty(0, np.uint8)

    def _ends(self, place: _Place) -> bool:
        """Whether every chip has written the end of this frame."""
        ends = (self._read(chip, place, END_BYTES) for chip in CHIPS)
        return all(len(end) == END_BYTES and end.any() for end in ends)

    def _whole(self, place: _Place) -> list[np.ndarray] | None:
        if not self._ends(place):
            return None
        blocks = [self._read(chip, place, self._block_bytes) for chip in CHIPS]
        return None if any(len(block) < self._block_bytes or has_hole(block) for block in blocks) else blocks

    def _begun(self, place: _Place, rolled_over: bool) -> int:
        """How many frames of this file the board has finished with, if that is more than those before `place`."""
        later = range(place.frame + 1, place.frame + FRAMES_SEARCHED)
        written = next((frame for frame in later if self._ends(_Place(place.file, frame))), 0)
        some_chip = rolled_over and any(self._read(chip, place, self._block_bytes).any() for chip in CHIPS)
        return written or (place.frame + 1 if some_chip else 0)

    def _listed(self, file: int) -> int | None:
        """The frames that all four indices list, once they are written."""
        try:
            return min(len(read_index(self._folder / f"{chip}_{file:04d}_idx.bin")) for chip in CHIPS) or None
        except (FileNotFoundError, InputError):
            return None

    def _keep_time(self, number: int, place: _Place) -> None:
        """The newest frame ended no later than now, and each one before it a period earlier."""
        newest, at = max(self._newest, (number, place))
        while later := next(filter(self._ends, (at.next_frame, at.next_file)), None):
            newest, at = newest + 1, later
        if newest > self._newest[0]:
            active_ns = round(self._radar.chirp.active_time_s * 1e9)
            self._clock.saw(newest * self._period_ns, time.time_ns() - active_ns)
        self._newest = newest, at

    def _check_chirp(self) -> None:
        if difference := capture_rig(self._folder, self._rig, self._profile).radar.difference(self._radar):
            raise InputError(f"{self.name} now has a *.mmwave.json whose {difference}; start again")

    def _check_indices(self) -> None:
        """The indices show a lost frame that the echoes did not, as when nothing moved."""
        stamps_us = {
            (chip, file): checked_index(self._folder / f"{chip}_{file:04d}_idx.bin", self._radar)["stamp_us"].tolist()
            for file in filter(self._listed, {place.file for places in self._published for place in places})
            for chip in CHIPS
        }
        for places in self._published:
            times_us = [
                listed[place.frame]
                for chip, place in zip(CHIPS, places, strict=True)
                if place.frame < len(listed := stamps_us.get((chip, place.file), []))
            ]
            if times_us and 1000 * (max(times_us) - min(times_us)) > self._period_ns / 4:
                file, frame = max(places)
                raise InputError(
                    f"a chip lost frame {frame} of {self.name}'s files {file:04d}, and the echoes did not show it in "
                    "time, so some of what was published mixes two moments. `rtpose import` pairs the finished "
                    "capture correctly"
                )
