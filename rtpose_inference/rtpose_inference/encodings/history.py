"""What a network sees at one moment: the newest frame, and those that are as old as its lags."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int64

from rtpose_core.frames.frames import Entries

LAG_TOLERANCE_S = 0.05
MISSING = -1

TensorContent = Entries | np.ndarray
"""A sparse tensor's entries, or a dense one's values. Those may also be a torch tensor on a GPU."""


class History(NamedTuple):
    tensors: Sequence[TensorContent | None]
    """One for each of the network's tensor lags. None where no frame was that old."""
    points: Float[np.ndarray, "lag row 5"]
    """The strongest points for each of its point lags, then rows of zeros."""
    has_frame: Bool[np.ndarray, " lag"]
    """For each point lag."""
    scale: float = 1.0
    """Turns the tensors' values into echo strength."""
    mirrored: bool = False
    """By augmentation. No real radar is quite symmetric, so a network may be told."""


def past_frames(stamps_ns: Int64[np.ndarray, " frame"], lags_s: Sequence[float]) -> Int64[np.ndarray, " lag"]:
    """For each lag, the frame that was that old at the last one's time, or `MISSING`.

    Nothing before a jump back in time counts, and a tie goes to the newer frame.
    """
    (jumps,) = np.nonzero(np.diff(stamps_ns) < 0)
    first = int(jumps[-1]) + 1 if len(jumps) else 0
    ages_s = (stamps_ns[-1] - stamps_ns[first:][::-1]) / 1e9
    wanted_s = np.asarray(lags_s, float)
    older = np.searchsorted(ages_s, wanted_s).clip(max=len(ages_s) - 1)
    newer = np.searchsorted(ages_s, ages_s[(older - 1).clip(min=0)])
    nearest = np.where(np.abs(ages_s[newer] - wanted_s) <= np.abs(ages_s[older] - wanted_s), newer, older)
    return np.where(np.abs(ages_s[nearest] - wanted_s) < LAG_TOLERANCE_S, len(stamps_ns) - 1 - nearest, MISSING)


def filled_lags(lags_s: Sequence[float], period_s: float) -> Bool[np.ndarray, " lag"]:
    """Which lags a radar with this frame period has a frame for."""
    wanted_s = np.asarray(lags_s, float)
    # A period of exactly twice the tolerance leaves no lag empty.
    return np.abs(wanted_s - np.rint(wanted_s / period_s) * period_s) < LAG_TOLERANCE_S + 1e-9
