"""What a recording's stamps say about its frames: their period, their order, and which were lost."""

import numpy as np
from jaxtyping import Int64

Stamps = Int64[np.ndarray, " frame"]
Steps = Int64[np.ndarray, " step"]

LONGEST_SWAP_NS = 2 * 10**9
"""A frame may be stored this much too late. A stamp that goes further back belongs to a clock that was set back."""
NUDGE_NS = 1000


def usual_period_s(steps_ns: Steps) -> float | None:
    """The mean step between stamps, without the gaps of lost frames. None if time never moves on."""
    rising_ns = steps_ns[steps_ns > 0]
    if len(rising_ns) == 0:
        return None
    if (pause_ns := _pause_between_bursts_ns(steps_ns)) is None:
        middle_ns = np.quantile(rising_ns, 0.5, method="lower")
        usual_ns = rising_ns[np.abs(rising_ns - middle_ns) <= middle_ns / 2]
    else:
        usual_ns = steps_ns[(steps_ns >= 0) & (steps_ns <= 2 * pause_ns)]
    return float(f"{usual_ns.mean() / 1e9:.4g}")


def frames_lost(steps_ns: Steps, period_s: float) -> Steps:
    """How many frames are missing in each step."""
    lost = np.maximum(np.rint(steps_ns / 1e9 / period_s).astype(np.int64) - 1, 0)
    pause_ns = _pause_between_bursts_ns(steps_ns)
    if pause_ns is not None and steps_ns[steps_ns >= 0].min() < period_s * 1e9 / 2:
        lost[steps_ns <= 2 * pause_ns] = 0
    return lost


def _pause_between_bursts_ns(steps_ns: Steps) -> int | None:
    """A driver that stamps frames as they arrive may get several at once. None if the frames come evenly."""
    steps_ns = steps_ns[steps_ns >= 0]
    if len(steps_ns) == 0:
        return None
    long_ns = int(np.quantile(steps_ns, 0.9, method="lower"))
    short_ns = steps_ns[steps_ns < long_ns / 8]
    return long_ns if len(short_ns) > len(steps_ns) / 10 else None


def tell_time(stamps_ns: Stamps) -> bool:
    """Not if most are the same as the one before, as when they were never set, or count whole seconds."""
    return bool(np.count_nonzero(np.diff(stamps_ns)) >= (len(stamps_ns) - 1) / 2)


def made_distinct(stamps_ns: Stamps) -> Stamps:
    """Labels and results are tied to a frame by its stamp, so a repeated one is moved on by a microsecond."""
    ramp_ns = np.arange(len(stamps_ns)) * NUDGE_NS
    return np.maximum.accumulate(stamps_ns - ramp_ns) + ramp_ns


def clock_runs(stamps_ns: Stamps, counters: Int64[np.ndarray, " frame"] | None = None) -> Int64[np.ndarray, " frame"]:
    """For frames in file order, how often the clock had started again. A frame that was stored late starts nothing."""
    runs = np.zeros(len(stamps_ns), np.int64)
    if (np.diff(stamps_ns) > 0).all():
        return runs
    stamps = stamps_ns.tolist()
    run, newest, seen = 0, 0, {stamps[0]}
    for index in range(1, len(stamps)):
        behind_ns = stamps[newest] - stamps[index]
        counted_on = counters is not None and counters[index] > counters[newest]
        if behind_ns < 0:
            newest = index
        elif stamps[index] in seen or behind_ns > LONGEST_SWAP_NS or counted_on:
            run += 1
            newest = index
            seen = set()
        seen.add(stamps[index])
        runs[index] = run
    return runs


def nearest(rising_ns: Stamps, wanted_ns: Int64[np.ndarray, " wanted"]) -> Int64[np.ndarray, " wanted"]:
    """For each wanted time, the index of the nearest stamp."""
    return np.searchsorted(rising_ns[:-1] + np.diff(rising_ns) // 2, wanted_ns)
