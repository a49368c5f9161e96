"""Checks a chirp's counts against a capture, whose bytes mark neither chirps nor frames.

Within a chirp each sample follows from those before it, and so does each loop within a frame. Where a new chirp or
frame begins, that prediction breaks. A capture of mere noise has no breaks, nor has a still scene between its
frames, and then nothing is said.
"""

import numpy as np
from jaxtyping import Complex64, Float64

SAMPLE_ORDER, LOOP_ORDER = 12, 2
"""How many earlier values predict the next."""
SAMPLES_JUDGED = 2**16
MOVING_BINS = 16
BREAK, SMOOTH = 6.0, 2.0
"""A break is missed by at least the first times as much as the values before it. Up to the second is usual."""
FACTORS = range(2, 9)
LEAST_CHIRPS = 16
LOOPS_COMPARED = 8
MANY_BINS = 24
"""A few lone echoes, which can repeat by chance, fill fewer."""
SIDELOBES = 1e-3
FEW, MOST = 0.1, 0.6


def miscount(chirps: Complex64[np.ndarray, "loop slot rx sample"], loops: int, *, in_turn: bool) -> str | None:
    """What is wrong, or None. `in_turn` says that the receivers' chirps were sent one after the other."""
    sent = chirps if in_turn else chirps[:, :, :1]
    return _miscount_by_still_echoes(sent) or _sample_miscount(sent) or _loop_miscount(chirps, loops)


def unlikeness(first: Complex64[np.ndarray, " sample"], second: Complex64[np.ndarray, " sample"]) -> float:
    """0 for signals that differ only in phase and strength, and 1 for unrelated ones."""
    first = first.astype(complex) - first.mean()
    second = second.astype(complex) - second.mean()
    energy = np.vdot(first, first).real * np.vdot(second, second).real
    return 1 - float(abs(np.vdot(first, second)) ** 2 / energy) if energy else 1.0


def _miscount_by_still_echoes(chirps: Complex64[np.ndarray, "loop slot rx sample"]) -> str | None:
    """A room has too many echoes to predict, and they repeat from each loop to the next."""
    _, slots, receivers, samples = chirps.shape
    if len(chirps) < LOOPS_COMPARED:
        return None
    series = chirps.ravel()
    channels = slots * receivers
    own = _still_share(series, channels, samples, least_bins=1)
    # Whatever repeats with the true count also does with its multiples, and so does all that lies straight ahead.
    may_be_multiple = _still_share(series, 1, samples, least_bins=1) < FEW
    counts = {samples * up // down for up in range(1, 5) for down in range(1, 9) if samples * up % down == 0}
    for true in sorted(count for count in counts if count >= 16 and count != samples):
        found = _still_share(series, channels, true, least_bins=MANY_BINS)
        if found > MOST and (own < found / 2.5 or (samples % true == 0 and may_be_multiple and found > 0.9 * own)):
            return f"its chirps seem to have {true} samples, not {samples}"
    return None


def _still_share(series: Complex64[np.ndarray, " sample"], channels: int, samples: int, least_bins: int) -> float:
    """The share of the range bins with a strong echo that stay the same from loop to loop, with these counts."""
    size = LOOPS_COMPARED * channels * samples
    if len(series) < size:
        return 0.0
    spectra = np.fft.fft(series[:size].reshape(LOOPS_COMPARED, channels, samples) * np.hanning(samples))
    power = np.square(np.abs(spectra)).mean(axis=(0, 1))
    still = np.square(np.abs(spectra.mean(axis=0))).mean(axis=0)
    is_strong = power > max(SIDELOBES * power.max(), 4 * power.min())
    return float(np.mean(still[is_strong] > 0.7 * power[is_strong])) if is_strong.sum() >= least_bins else 0.0


def _sample_miscount(chirps: Complex64[np.ndarray, "loop slot rx sample"]) -> str | None:
    _, slots, receivers, samples = chirps.shape
    series = chirps.ravel()[: max(SAMPLES_JUDGED, 4 * LEAST_CHIRPS * samples)]
    if len(series) < 2 * LEAST_CHIRPS * samples:
        return None
    surprise = _surprise(_misses(series[None], SAMPLE_ORDER), 8)
    places = np.arange(len(surprise))
    in_step = places % samples == 0

    for true in range(16, min(8 * samples, len(series) // LEAST_CHIRPS) + 1):
        starts = places[true::true]
        inside = starts[starts % samples > SAMPLE_ORDER]
        if len(inside) >= LEAST_CHIRPS and _mostly(surprise[inside] > BREAK):
            return f"its chirps seem to have {true} samples, not {samples}"
    by_place = np.median(surprise[: len(surprise) // samples * samples].reshape(-1, samples), axis=0)
    if by_place[0] < SMOOTH and by_place[SAMPLE_ORDER + 1 :].max() > 2 * BREAK:
        return "it starts in the middle of a chirp"

    loop = slots * receivers * samples
    whole = chirps.ravel()
    for factor in FACTORS:
        is_start = places % (factor * samples) == 0
        if np.count_nonzero(is_start) < LEAST_CHIRPS // 2 or len(whole) < (factor + 1) * loop:
            break
        between = np.median(surprise[in_step & ~is_start])
        if between > SMOOTH or np.median(surprise[is_start]) < BREAK / 2 * max(between, 0.5):
            continue
        # One echo can run on smoothly from one receiver to the next by chance. Loops then still repeat.
        next_loop = unlikeness(whole[:loop], whole[loop : 2 * loop])
        if next_loop > unlikeness(whole[:loop], whole[factor * loop : (factor + 1) * loop]) + 0.1:
            return f"its chirps seem to have {factor * samples} samples, not {samples}"
    return None


def _loop_miscount(chirps: Complex64[np.ndarray, "loop slot rx sample"], loops: int) -> str | None:
    if loops < 8 or len(chirps) < 2 * loops:
        return None
    spectra = np.fft.fft(chirps[:, 0] * np.hanning(chirps.shape[-1]).astype(np.float32))
    steps = np.diff(spectra, axis=0, prepend=spectra[:1])  # still echoes drop out
    moving = np.argsort(np.square(np.abs(steps)).sum(axis=(0, 1)))[-MOVING_BINS:]
    misses = np.sum([_misses(steps[:, :, index].T, LOOP_ORDER) for index in moving], axis=0)
    surprise = _surprise(misses, 4)
    places = np.arange(len(surprise))

    is_break = surprise > BREAK / 2
    for true in range(8, min(8 * loops, len(chirps) // 2) + 1):
        starts = places[true::true]
        inside = starts[starts % loops > LOOP_ORDER + 1]
        # Another radar's interference makes breaks too, all over.
        are_rare = np.count_nonzero(is_break) <= 2 * len(starts) + len(places) // loops
        least_share = 0.6 if loops % true == 0 else 0.75
        least_starts = 2 if loops % true == 0 else 3
        if are_rare and len(inside) >= least_starts and is_break[inside].mean() >= least_share:
            return f"its frames seem to have {true} loops, not {loops}"

    # What moves on smoothly from one frame into the next had no pause between them.
    motion = np.square(np.abs(steps[:, :, moving])).mean(axis=1).sum(axis=1)
    starts = places[loops::loops]
    for factor in FACTORS:
        true_starts = starts[starts % (factor * loops) == 0]
        others = starts[starts % (factor * loops) != 0]
        if len(others) < 2 or not _mostly(is_break[true_starts]):
            continue
        is_smooth = surprise[others] < SMOOTH
        is_moving = motion[others] > SMOOTH * misses[others]
        is_regular = len(true_starts) >= 3 and len(others) >= 4 and _mostly(surprise[others] < 0.7 * SMOOTH)
        if (is_smooth & is_moving).all() or is_regular:
            return f"its frames seem to have {factor * loops} loops, not {loops}"
    return None


def _mostly(holds: np.ndarray) -> bool:
    return len(holds) > 0 and bool(holds.mean() >= 0.75)


def _misses(series: Complex64[np.ndarray, "series value"], order: int) -> Float64[np.ndarray, " value"]:
    """The power by which the best linear prediction misses each value, over all series. The first few get 0."""
    windows = np.lib.stride_tricks.sliding_window_view(series.astype(complex), order + 1, axis=1)
    earlier, actual = windows[..., :order].reshape(-1, order), windows[..., order].ravel()
    weights = np.ones(len(actual))
    for _ in range(3):  # the breaks themselves must not bend the fit
        weighted = earlier.conj().T * weights
        coefficients = np.linalg.lstsq(weighted @ earlier, weighted @ actual, rcond=1e-10)[0]
        misses = np.square(np.abs(actual - earlier @ coefficients))
        weights = 1 / (misses + 3 * np.median(misses) + 1e-9)
    return np.concatenate([np.zeros(order), misses.reshape(len(series), -1).mean(axis=0)])


def _surprise(misses: Float64[np.ndarray, " value"], count: int) -> Float64[np.ndarray, " value"]:
    """Each miss over the mean of the few before it. Rounding to integers misses by a sixth at least."""
    usual = np.convolve(misses, np.r_[0, np.full(count, 1 / count)])[: len(misses)]
    return misses / np.maximum(usual, 1 / 6)
