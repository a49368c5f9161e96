"""What a network sees at one moment: the newest frame, and the frames that are as old as its lags."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int64

from rtpose_core.frames.frames import Entries
from rtpose_core.frames.stamps import nearest

LAG_TOLERANCE_S = 0.05
MISSING = -1

TensorContent = Entries | np.ndarray
"""A sparse tensor's entries, or a dense one's values. The values may also be a torch tensor on a GPU."""


class History(NamedTuple):
    """The frames of one sample, before they are encoded."""

    tensors: Sequence[TensorContent | None]
    """One for each of the network's tensor lags, or None where no frame had that age."""
    points: Float[np.ndarray, "lag row 5"]
    """For each of the network's point lags, the strongest points and then rows of zeros."""
    has_frame: Bool[np.ndarray, " lag"]
    """For each point lag, whether a frame had that age."""
    scale: float = 1.0
    """Turns the tensors' values into echo strength."""
    mirrored: bool = False
    """Whether augmentation has mirrored it. No real radar is quite symmetric, so a network may want to know."""


def past_frames(stamps_ns: Int64[np.ndarray, " frame"], lags_s: Sequence[float]) -> Int64[np.ndarray, " lag"]:
    """For each lag, the index of the frame that had that age at the time of the last frame, or `MISSING`.

    Frames before a jump back in time are ignored, and a tie goes to the newer frame.
    """
    jumps = np.flatnonzero(np.diff(stamps_ns) < 0)
    since_jump_ns = stamps_ns[jumps[-1] + 1 :] if len(jumps) else stamps_ns
    ages_s = (stamps_ns[-1] - since_jump_ns[::-1]) / 1e9
    wanted_s = np.asarray(lags_s, float)
    found_s = ages_s[nearest(ages_s, wanted_s)]
    frames_back = np.searchsorted(ages_s, found_s)  # the newest, where several frames have the same stamp
    return np.where(np.abs(found_s - wanted_s) < LAG_TOLERANCE_S, len(stamps_ns) - 1 - frames_back, MISSING)


def filled_lags(lags_s: Sequence[float], period_s: float) -> Bool[np.ndarray, " lag"]:
    """Which lags a radar with this frame period has a frame for."""
    wanted_s = np.asarray(lags_s, float)
    nearest_age_s = np.rint(wanted_s / period_s) * period_s
    # The margin lets a period of exactly twice the tolerance fill every lag.
    return np.abs(wanted_s - nearest_age_s) < LAG_TOLERANCE_S + 1e-9
