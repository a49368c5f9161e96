"""Pairs the four chips' frames of a growing capture, which has no timestamps yet.

A chip that loses a frame leaves no hole: it is a frame ahead of the others from then on. All chips see the same
echoes, still and moving, so its picture then matches the next one of the others better than their present one.
While nothing in the scene changes this cannot be seen, and does no harm.
"""

from collections import deque
from itertools import chain, combinations
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import scipy.fft
from jaxtyping import Float32, Float64

from rtpose_core.rig.radar import Radar

MOST_LOST = 2
"""The most frames in a row that a chip may lose."""
CONFIRMATIONS = 2
"""Frames that must favour a new pairing. One can by chance."""
SLOTS_SEEN = 6
NOISE_MARGIN = 4.0
"""Echoes under this many times the median power are left out of a picture."""
BACKGROUND_SHARE = 0.2
"""How much of each frame's still echoes goes into the background."""
DOUBT = 0.3
"""Chips are in doubt if their pictures differ by this share of what changes from one frame to the next."""
BETTER = 0.8
"""Another pairing must leave less than this share of the difference."""
LEAST_DIFFERENCE = 10.0
"""Noise alone makes two pictures differ by less."""

Label = TypeVar("Label")
Picture = Float32[np.ndarray, "doppler range"]


class Share(NamedTuple, Generic[Label]):
    """One chip's part of a frame."""

    label: Label
    block: np.ndarray
    picture: Picture


class ChipPairer(Generic[Label]):
    def __init__(self, radar: Radar, chips: int) -> None:
        self._shape = radar.frame_shape
        self._queues: list[deque[Share[Label] | None]] = [deque() for _ in range(chips)]
        self._last: list[Picture] = []
        self._backgrounds: list[np.ndarray] = []
        """Each chip's still echoes. They differ a little between chips, always in the same way."""

    def add(self, label: Label, blocks: list[np.ndarray]) -> list[list[Share[Label]] | None]:
        """Takes what lies at one place in the files, or no blocks if that is damaged. None is a lost frame."""
        for chip, queue in enumerate(self._queues):
            queue.append(Share(label, blocks[chip], self._picture(blocks[chip])) if blocks else None)
        return self._frames(may_wait=True)

    def release(self) -> list[list[Share[Label]] | None]:
        """The frames that were held back to be compared with later ones."""
        return self._frames(may_wait=False)

    def finish(self) -> list[list[Share[Label]] | None]:
        """The same, and None for each frame that only some chips have."""
        frames = self.release()
        return frames + [None] * max(map(len, self._queues))

    def _frames(self, *, may_wait: bool) -> list[list[Share[Label]] | None]:
        frames: list[list[Share[Label]] | None] = []
        while all(self._queues):
            heads = [head for queue in self._queues if (head := queue[0])]
            is_whole = len(heads) == len(self._queues)
            if is_whole and (groups := self._groups_apart([head.picture for head in heads])):
                seen_ahead = min(map(len, self._queues)) - 1
                if behind := next((group for group in groups if self._is_behind(group, seen_ahead)), None):
                    for chip in behind:
                        self._queues[chip].popleft()
                        self._last[chip] = heads[chip].picture
                    frames.append(None)
                    continue
                if may_wait and seen_ahead < MOST_LOST + CONFIRMATIONS - 1:
                    break
            for queue in self._queues:
                queue.popleft()
            frames.append(heads if is_whole else None)
            if is_whole:
                self._remember([head.picture for head in heads])
        return frames

    def _remember(self, pictures: list[Picture]) -> None:
        self._last = pictures
        self._backgrounds = [
            background + BACKGROUND_SHARE * (picture[0] - background)
            for picture, background in zip(pictures, self._backgrounds or [one[0] for one in pictures], strict=True)
        ]

    def _groups_apart(self, pictures: list[Picture]) -> list[tuple[int, ...]]:
        """Each group of chips that differs from the rest about as much as one frame does from the next."""
        if not self._last:
            return []
        chips = range(len(pictures))
        change = min(self._difference(chip, pictures[chip], chip, self._last[chip]) for chip in chips)
        differences = self._differences(pictures)
        found = []
        for group in chain.from_iterable(combinations(chips, count) for count in chips[1:]):
            is_across = np.not_equal.outer(np.isin(chips, group), np.isin(chips, group))
            within = differences[~is_across].max()
            if differences[is_across].min() > max(within / BETTER, DOUBT * change, LEAST_DIFFERENCE):
                found.append(group)
        return found

    def _is_behind(self, group: tuple[int, ...], seen_ahead: int) -> bool:
        """Whether moving these chips on makes all four agree, for several frames in a row."""
        return any(
            all(self._agree_better(group, steps, at) for at in range(CONFIRMATIONS))
            for steps in range(1, min(seen_ahead - CONFIRMATIONS + 1, MOST_LOST) + 1)
        )

    def _agree_better(self, group: tuple[int, ...], steps: int, at: int) -> bool:
        now = [queue[at] for queue in self._queues]
        moved = [queue[at + steps if chip in group else at] for chip, queue in enumerate(self._queues)]
        if not all([*now, *moved]):
            return False
        before, after = (self._differences([share.picture for share in shares if share]) for shares in (now, moved))
        rest = [chip for chip in range(len(now)) if chip not in group]
        return bool(after.max() < BETTER * before[np.ix_(group, rest)].min())

    def _differences(self, pictures: list[Picture]) -> Float64[np.ndarray, "chip chip"]:
        table = np.zeros((len(pictures), len(pictures)))
        for one, other in combinations(range(len(pictures)), 2):
            table[one, other] = table[other, one] = self._difference(one, pictures[one], other, pictures[other])
        return table

    def _difference(self, chip: int, picture: Picture, other_chip: int, other: Picture) -> float:
        difference = picture - other
        difference[0] -= self._backgrounds[chip] - self._backgrounds[other_chip]
        return float(np.square(difference).sum())

    def _picture(self, block: np.ndarray) -> Picture:
        """The logarithm of the power over Doppler and range, from a few channels. Still echoes are the first row."""
        loops, slots, _, samples = self._shape
        chirps = block.view("<i2").reshape(loops, slots, samples, -1, 2)[:, :: -(-slots // SLOTS_SEEN), :, 0]
        signal = np.ascontiguousarray(chirps, np.float32).view(np.complex64)[..., 0]
        signal *= np.hanning(samples).astype(np.float32)
        spectra = scipy.fft.fft2(signal, axes=(0, 2), overwrite_x=True)
        power = np.square(np.abs(spectra)).mean(axis=1)
        floor = max(NOISE_MARGIN * float(np.median(power)), 1.0)
        return np.log(np.maximum(power / floor, 1))
