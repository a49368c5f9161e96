"""Pairs the four chips' frames of a growing capture, which has no timestamps yet.

A chip that loses a frame leaves no hole in its file, so from then on it is one frame ahead of the others. All chips
see the same echoes. Its range-Doppler map then matches the others' next map better than their present one.
While nothing in the scene changes, such a loss cannot be seen, and does no harm.
"""

from collections import deque
from collections.abc import Iterator
from itertools import combinations
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from jaxtyping import Float32, Float64

from rtpose_core.rig.radar import Radar
from rtpose_driver.ti.cascade.files import Block

MAX_LOST_IN_A_ROW = 2
CONFIRMATIONS = 2
"""This many frames must favour a new pairing, since one alone can do so by chance."""
SLOTS_IN_MAP = 6
NOISE_MARGIN = 4.0
"""Echoes under this many times the median power are left out of a map."""
BACKGROUND_SHARE = 0.2
"""How much of each frame's still echoes goes into the running background."""
SUSPECT_SHARE = 0.3
"""A pairing is suspect if the chips' maps differ by this share of what changes from one frame to the next."""
BETTER_SHARE = 0.8
"""Another pairing is better if it leaves less than this share of the difference."""
NOISE_DIFFERENCE = 10.0
"""Noise alone makes two maps differ by less than this."""

Position = TypeVar("Position")
"""Where a block lay in the files. The pairer only hands it back."""
PowerMap = Float32[np.ndarray, "doppler range"]
ChipGroup = tuple[int, ...]


class ChipFrame(NamedTuple, Generic[Position]):
    """One chip's part of a frame."""

    position: Position
    block: Block
    power_map: PowerMap


class ChipPairer(Generic[Position]):
    """Takes the chips' blocks in file order, and gives frames in which all chips saw the same moment.

    Its methods return a list with one item for each frame: the chips' parts of it, or None if the frame was lost.
    """

    def __init__(self, radar: Radar, chips: int) -> None:
        self._frame_shape = radar.frame_shape
        self._queues: list[deque[ChipFrame[Position] | None]] = [deque() for _ in range(chips)]
        self._previous_maps: list[PowerMap] = []
        self._backgrounds: list[Float32[np.ndarray, " range"]] = []
        """Each chip's still echoes. They differ a little between chips, always in the same way."""

    def add(self, position: Position, blocks: list[Block]) -> list[list[ChipFrame[Position]] | None]:
        """Add each chip's block at one position in the files, or no blocks if that position is damaged."""
        for chip, queue in enumerate(self._queues):
            if blocks:
                queue.append(ChipFrame(position, blocks[chip], self._power_map(blocks[chip])))
            else:
                queue.append(None)
        return self._take_frames(may_wait=True)

    def release(self) -> list[list[ChipFrame[Position]] | None]:
        """The frames that were held back to be compared with later ones."""
        return self._take_frames(may_wait=False)

    def finish(self) -> list[list[ChipFrame[Position]] | None]:
        """Like `release`, with a None for each frame that only some chips have."""
        frames = self.release()
        left_over = max(len(queue) for queue in self._queues)
        return frames + [None] * left_over

    def _take_frames(self, *, may_wait: bool) -> list[list[ChipFrame[Position]] | None]:
        frames: list[list[ChipFrame[Position]] | None] = []
        while all(self._queues):
            oldest = [queue[0] for queue in self._queues if queue[0] is not None]
            if len(oldest) < len(self._queues):
                self._drop_oldest()
                frames.append(None)
                continue

            maps = [part.power_map for part in oldest]
            suspects = self._suspect_groups(maps)
            later_frames = min(len(queue) for queue in self._queues) - 1
            behind = next((group for group in suspects if self._is_behind(group, later_frames)), None)
            if behind:
                # The other chips lost this frame.
                for chip in behind:
                    self._queues[chip].popleft()
                    self._previous_maps[chip] = maps[chip]
                frames.append(None)
            elif suspects and may_wait and later_frames < MAX_LOST_IN_A_ROW + CONFIRMATIONS - 1:
                break
            else:
                self._drop_oldest()
                self._remember(maps)
                frames.append(oldest)
        return frames

    def _drop_oldest(self) -> None:
        for queue in self._queues:
            queue.popleft()

    def _remember(self, maps: list[PowerMap]) -> None:
        self._previous_maps = maps
        still_echoes = [power_map[0] for power_map in maps]
        backgrounds = self._backgrounds or still_echoes
        self._backgrounds = [
            background + BACKGROUND_SHARE * (still - background)
            for still, background in zip(still_echoes, backgrounds, strict=True)
        ]

    def _suspect_groups(self, maps: list[PowerMap]) -> list[ChipGroup]:
        """Each group of chips that differs from the rest about as much as one frame differs from the next."""
        if not self._previous_maps:
            return []
        chips = range(len(maps))
        frame_change = min(self._difference(chip, maps[chip], chip, self._previous_maps[chip]) for chip in chips)
        differences = self._differences(maps)
        suspects = []
        for group in _chip_groups(len(maps)):
            is_in_group = np.isin(chips, group)
            is_across = np.not_equal.outer(is_in_group, is_in_group)
            largest_within = differences[~is_across].max()
            threshold = max(largest_within / BETTER_SHARE, SUSPECT_SHARE * frame_change, NOISE_DIFFERENCE)
            if differences[is_across].min() > threshold:
                suspects.append(group)
        return suspects

    def _is_behind(self, group: ChipGroup, later_frames: int) -> bool:
        """Whether skipping frames of these chips makes all chips agree better, for several frames in a row."""
        most_skipped = min(later_frames - CONFIRMATIONS + 1, MAX_LOST_IN_A_ROW)
        for skipped in range(1, most_skipped + 1):
            if all(self._agree_better(group, skipped, index) for index in range(CONFIRMATIONS)):
                return True
        return False

    def _agree_better(self, group: ChipGroup, skipped: int, index: int) -> bool:
        """Whether the frame at `index` in the queues is more alike across chips if the group skips frames."""
        present_maps = []
        shifted_maps = []
        for chip, queue in enumerate(self._queues):
            present = queue[index]
            shifted = queue[index + skipped] if chip in group else present
            if present is None or shifted is None:
                return False
            present_maps.append(present.power_map)
            shifted_maps.append(shifted.power_map)
        others = [chip for chip in range(len(self._queues)) if chip not in group]
        least_before = self._differences(present_maps)[np.ix_(group, others)].min()
        largest_after = self._differences(shifted_maps).max()
        return bool(largest_after < BETTER_SHARE * least_before)

    def _differences(self, maps: list[PowerMap]) -> Float64[np.ndarray, "chip chip"]:
        table = np.zeros((len(maps), len(maps)))
        for chip, other_chip in combinations(range(len(maps)), 2):
            table[chip, other_chip] = self._difference(chip, maps[chip], other_chip, maps[other_chip])
        return table + table.T

    def _difference(self, chip: int, power_map: PowerMap, other_chip: int, other_map: PowerMap) -> float:
        """The squared difference of two maps, without what always differs between the two chips."""
        difference = power_map - other_map
        difference[0] -= self._backgrounds[chip] - self._backgrounds[other_chip]
        return float(np.square(difference).sum())

    def _power_map(self, block: Block) -> PowerMap:
        """The logarithm of the power over Doppler and range, from a few channels. Still echoes are the first row."""
        import scipy.fft  # only `--follow` needs it, and it would slow the start of every command

        loops, slots, _, samples = self._frame_shape
        slot_step = (slots + SLOTS_IN_MAP - 1) // SLOTS_IN_MAP
        all_channels = block.view("<i2").reshape(loops, slots, samples, -1, 2)
        first_receiver = all_channels[:, ::slot_step, :, 0]
        signal = np.ascontiguousarray(first_receiver, np.float32).view(np.complex64)[..., 0]
        signal *= np.hanning(samples).astype(np.float32)
        spectra = scipy.fft.fft2(signal, axes=(0, 2), overwrite_x=True)
        power = np.square(np.abs(spectra)).mean(axis=1)
        floor = max(NOISE_MARGIN * float(np.median(power)), 1.0)
        return np.log(np.maximum(power / floor, 1))


def _chip_groups(chips: int) -> Iterator[ChipGroup]:
    """Every choice of some chips but not all, the smallest first."""
    for size in range(1, chips):
        yield from combinations(range(chips), size)
