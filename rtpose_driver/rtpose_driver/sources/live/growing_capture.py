"""`--follow`: a cascade capture while the board is still writing it."""

import time
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple

from rtpose_core.bags.parts import storage_files
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import AdcFrame, Header
from rtpose_core.progress import note
from rtpose_driver.sensors.clocks import ArrivalClock
from rtpose_driver.sources.live_source import LiveSource, bandwidth_problem
from rtpose_driver.sources.radar_options import RadarOptions
from rtpose_driver.ti.cascade.capture_rig import capture_info, capture_rig
from rtpose_driver.ti.cascade.files import CHIPS, Block, block_bytes, file_numbers, frame_samples, index_path
from rtpose_driver.ti.cascade.growing_files import GrowingFiles, Position
from rtpose_driver.ti.cascade.index import read_index_of_radar
from rtpose_driver.ti.cascade.pairing import ChipFrame, ChipPairer

LINK_BITS_PER_S = 600e6
POLL_S = 0.004
FOLDER_POLL_S = 0.04
SEARCH_EVERY_S = 0.25
"""While a frame is awaited, this is how often the files are searched for later frames."""
SETTLING_S = 1.0
"""A frame that the board has passed is given this long to fill, and is then rejected."""
ENDING_S = 2.0
"""An index ends the capture, unless another file follows within this time."""
QUIET_PERIODS = 5
"""Frames whose pairing is in doubt wait no longer than this for the next one."""


class _Awaited(NamedTuple):
    position: Position
    blocks: list[Block]
    """One for each chip, or none if the frame is rejected."""


def may_be_growing(folder: Path) -> bool:
    """Whether a board could be writing to this folder, now or once it has been made."""
    if folder.exists():
        return folder.is_dir() and not storage_files(folder)
    return folder.absolute().parent.is_dir()


class GrowingCapture(LiveSource):
    """Yields each frame as soon as all four chips have written it, and ends with the capture."""

    advice = (
        "start the recording. If it is running, the board is writing zeros, as it does after some boots: restart it"
    )
    can_wait = True

    def __init__(self, folder: Path, options: RadarOptions) -> None:
        rig = capture_rig(folder, options.rig, options.profile)
        super().__init__(str(folder), rig, capture_info(folder, rig, options.calibration))
        self._folder = folder
        self._profile = options.profile
        self._radar = rig.radar
        self._period_ns = rig.radar.frame_period_ns
        self._files = GrowingFiles(folder, block_bytes(rig.radar))
        self._pairer: ChipPairer[Position] = ChipPairer(rig.radar, len(CHIPS))
        self._yielded_positions: list[list[Position]] = []
        """For each frame that was yielded, where each chip's block lay."""

        self._clock = ArrivalClock()
        self._last_stamp_ns = 0
        # The newest frame that has been seen in the files, counted from the first.
        self._newest_count = -1
        self._newest_position = Position(0, 0)

        # The board is done with every frame before this position, as has been known since this time.
        self._passed_position = Position(0, 0)
        self._passed_at_s = 0.0

    def prepare_to_play(self) -> None:
        problem = bandwidth_problem(self._radar, LINK_BITS_PER_S, "the board's gigabit Ethernet carries")
        if problem:
            note(
                f"This rig cannot be streamed from the board: {problem}. Over the network it will fall behind. "
                "For the full rate, record on the board and use `rtpose import CAPTURE BAG --with OTHER_BAG`."
            )

    def frames(self) -> Generator[AdcFrame | None, None, None]:
        first_file = yield from self._await_first_file()
        position = Position(first_file, 0)
        positions_read = 0
        while True:
            awaited = yield from self._await_frame(position)
            if awaited is None:
                break
            if positions_read == 0:
                self._check_chirp_is_unchanged()
            if awaited.blocks:
                self._update_clock(positions_read, awaited.position)
            yield from self._stamped(self._pairer.add(awaited.position, awaited.blocks))
            position = awaited.position.next_frame
            positions_read += 1
        yield from self._stamped(self._pairer.finish())
        self._check_pairing_by_indices()

    def _await_first_file(self) -> Generator[None, None, int]:
        """Yield None until the capture has begun, and then return its first file's number."""
        numbers = file_numbers(self._folder)
        while not numbers:
            time.sleep(FOLDER_POLL_S)
            yield None
            numbers = file_numbers(self._folder)
        if numbers[0] > 0:
            note(f"{self.name} starts at the files {numbers[0]:04d}, so frames are counted from there.")
        return numbers[0]

    def _await_frame(self, position: Position) -> Generator[AdcFrame | None, None, _Awaited | None]:
        """Return the frame at this position, or at the next file's start if this file is over. None ends the capture.

        While it waits, it yields None, and the frames that the pairer need hold back no longer.
        """
        began_s = time.monotonic()
        last_search_s = began_s
        last_unfinished_s = began_s
        while True:
            # This is asked first: if a later frame is there before this one is read, then this one had its turn.
            is_in_next_file = self._files.has_frame_end(position.next_file)
            blocks = self._files.whole_blocks(position)
            if blocks:
                return _Awaited(position, blocks)

            now_s = time.monotonic()
            if position < self._passed_position:
                if now_s > self._passed_at_s + SETTLING_S:
                    return _Awaited(position, blocks=[])
            elif is_in_next_file or now_s > last_search_s + SEARCH_EVERY_S:
                last_search_s = now_s
                indexed_frames = self._files.indexed_frames(position.file)
                is_in_next_file = is_in_next_file or self._files.later_written_frame(position.next_file) is not None
                done_frames = max(self._files.done_frames(position, is_file_over=is_in_next_file), indexed_frames)
                if done_frames > position.frame:
                    self._passed_position = Position(position.file, done_frames)
                    self._passed_at_s = now_s
                elif is_in_next_file:
                    position = position.next_file
                elif indexed_frames == 0 or position.file + 1 in file_numbers(self._folder):
                    last_unfinished_s = now_s
                elif now_s > last_unfinished_s + ENDING_S:
                    return None

            if now_s > began_s + QUIET_PERIODS * self._radar.frame_period_s:
                yield from self._stamped(self._pairer.release())
            time.sleep(POLL_S)
            yield None

    def _stamped(self, paired: list[list[ChipFrame[Position]] | None]) -> Iterator[AdcFrame]:
        for chip_frames in paired:
            if chip_frames is None:
                self.lost += 1
                continue
            number = len(self._yielded_positions) + self.lost
            self._yielded_positions.append([chip_frame.position for chip_frame in chip_frames])
            # Stamps keep rising, even when the clock's offset is corrected downwards.
            earliest_ns = self._last_stamp_ns + self._period_ns // 10
            self._last_stamp_ns = max(number * self._period_ns + self._clock.offset_ns, earliest_ns)
            samples = frame_samples([chip_frame.block for chip_frame in chip_frames], self._radar)
            yield AdcFrame(Header(self._last_stamp_ns), number, samples)

    def _update_clock(self, count: int, position: Position) -> None:
        """The newest frame in the files ended no later than now, and each one before it ended a period earlier."""
        count, position = max((count, position), (self._newest_count, self._newest_position))
        while True:
            following = self._files.following_frame(position)
            if following is None:
                break
            count += 1
            position = following
        if count > self._newest_count:
            active_ns = round(self._radar.chirp.active_time_s * 1e9)
            self._clock.add(count * self._period_ns, time.time_ns() - active_ns)
        self._newest_count = count
        self._newest_position = position

    def _check_chirp_is_unchanged(self) -> None:
        """The capture's own export may have appeared since this source was made."""
        difference = capture_rig(self._folder, self.rig, self._profile).radar.difference(self._radar)
        if difference:
            raise InputError(f"{self.name} now has a *.mmwave.json whose {difference}; start again")

    def _check_pairing_by_indices(self) -> None:
        """The indices show a lost frame even where the echoes did not, as when nothing moved."""
        indexed_stamps_us = self._read_indexed_stamps_us()
        for positions in self._yielded_positions:
            stamps_us = []
            for chip, position in zip(CHIPS, positions, strict=True):
                of_file_us = indexed_stamps_us.get((chip, position.file), [])
                if position.frame < len(of_file_us):
                    stamps_us.append(of_file_us[position.frame])
            if stamps_us and 1000 * (max(stamps_us) - min(stamps_us)) > self._period_ns / 4:
                file, frame = max(positions)
                raise InputError(
                    f"a chip lost frame {frame} of {self.name}'s files {file:04d}, and the echoes did not show it in "
                    "time, so some of what was published mixes two moments. `rtpose import` pairs the finished "
                    "capture correctly"
                )

    def _read_indexed_stamps_us(self) -> dict[tuple[str, int], list[int]]:
        """The stamps in each index, by chip and file number, for the files that frames were yielded from."""
        files = {position.file for positions in self._yielded_positions for position in positions}
        stamps_us = {}
        for file in files:
            if self._files.indexed_frames(file) > 0:
                for chip in CHIPS:
                    entries = read_index_of_radar(index_path(self._folder, chip, file), self._radar)
                    stamps_us[chip, file] = entries["stamp_us"].tolist()
        return stamps_us
