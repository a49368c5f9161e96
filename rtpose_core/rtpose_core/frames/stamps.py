"""What stamps say: which one is nearest to a time, and a recording's period, order and lost frames."""

import numpy as np
from jaxtyping import Int64, Real

Stamps = Int64[np.ndarray, " frame"]
Steps = Int64[np.ndarray, " step"]
"""The differences between consecutive stamps."""

NO_MATCH = -1
LONGEST_SWAP_NS = 2 * 10**9
"""A frame may be stored this much too late. A stamp that goes further back belongs to a clock that was set back."""
NUDGE_NS = 1000


def nearest(times: Real[np.ndarray, " time"], wanted: Real[np.ndarray, " wanted"]) -> Int64[np.ndarray, " wanted"]:
    """For each wanted time, the index of the nearest of `times`, which must be sorted and not empty.

    Both may be in any one unit, as integers or floats. Halfway between two times, the lower index wins.
    """
    position = np.searchsorted(times, wanted)
    before = np.maximum(position - 1, 0)
    after = np.minimum(position, len(times) - 1)
    return np.where(wanted - times[before] <= times[after] - wanted, before, after)


def nearest_within(
    times: Real[np.ndarray, " time"], wanted: Real[np.ndarray, " wanted"], tolerance: float
) -> Int64[np.ndarray, " wanted"]:
    """Like `nearest`, but gives `NO_MATCH` where the nearest is more than `tolerance` away, or `times` is empty."""
    if len(times) == 0:
        return np.full(len(wanted), NO_MATCH, np.int64)
    indices = nearest(times, wanted)
    return np.where(np.abs(times[indices] - wanted) <= tolerance, indices, NO_MATCH)


def usual_period_s(steps_ns: Steps) -> float | None:
    """The mean step between stamps, without the gaps of lost frames. None if time never moves on."""
    rising_ns = steps_ns[steps_ns > 0]
    if len(rising_ns) == 0:
        return None
    pause_ns = _pause_between_bursts_ns(steps_ns)
    if pause_ns is None:
        median_ns = np.quantile(rising_ns, 0.5, method="lower")
        usual_ns = rising_ns[np.abs(rising_ns - median_ns) <= median_ns / 2]
    else:
        usual_ns = steps_ns[(steps_ns >= 0) & (steps_ns <= 2 * pause_ns)]
    # Four significant digits hide the jitter of the stamps.
    return float(f"{usual_ns.mean() / 1e9:.4g}")


def frames_lost(steps_ns: Steps, period_s: float) -> Int64[np.ndarray, " step"]:
    """How many frames are missing in each step. The pause between two bursts of frames is not a loss."""
    periods = np.rint(steps_ns / 1e9 / period_s).astype(np.int64)
    lost = np.maximum(periods - 1, 0)
    pause_ns = _pause_between_bursts_ns(steps_ns)
    if pause_ns is not None and steps_ns[steps_ns >= 0].min() < period_s * 1e9 / 2:
        lost[steps_ns <= 2 * pause_ns] = 0
    return lost


def _pause_between_bursts_ns(steps_ns: Steps) -> int | None:
    """The usual pause between bursts of frames, or None if the frames come evenly.

    A driver that stamps frames as they arrive may get several at once. Then over a tenth of the steps are very short.
    """
    steps_ns = steps_ns[steps_ns >= 0]
    if len(steps_ns) == 0:
        return None
    long_step_ns = int(np.quantile(steps_ns, 0.9, method="lower"))
    short_steps = np.count_nonzero(steps_ns < long_step_ns / 8)
    return long_step_ns if short_steps > len(steps_ns) / 10 else None


def are_usable(stamps_ns: Stamps) -> bool:
    """Whether at least half differ from the one before. Stamps that were never set, or count whole seconds, do not."""
    changes = np.count_nonzero(np.diff(stamps_ns))
    return bool(changes >= (len(stamps_ns) - 1) / 2)


def made_distinct(stamps_ns: Stamps) -> Stamps:
    """The stamps, with each repeated one moved on by a microsecond. Labels and results find their frame by stamp."""
    ramp_ns = np.arange(len(stamps_ns)) * NUDGE_NS
    return np.maximum.accumulate(stamps_ns - ramp_ns) + ramp_ns


def clock_runs(stamps_ns: Stamps, counters: Int64[np.ndarray, " frame"] | None = None) -> Int64[np.ndarray, " frame"]:
    """For each frame in file order, how many times the clock had restarted before it.

    A stamp that goes back is a restart if it repeats an earlier one, goes far back, or comes with a higher frame
    counter. Otherwise the frame was only stored late.
    """
    runs = np.zeros(len(stamps_ns), np.int64)
    if (np.diff(stamps_ns) > 0).all():
        return runs
    stamps = stamps_ns.tolist()
    run = 0
    newest = 0
    seen = {stamps[0]}
    for index in range(1, len(stamps)):
        behind_ns = stamps[newest] - stamps[index]
        counter_rose = counters is not None and counters[index] > counters[newest]
        if behind_ns < 0:
            newest = index
        elif stamps[index] in seen or behind_ns > LONGEST_SWAP_NS or counter_rose:
            run += 1
            newest = index
            seen = set()
        seen.add(stamps[index])
        runs[index] = run
    return runs
