"""Checks a chirp's counts of samples and loops against a capture, whose bytes mark neither chirps nor frames.

Within a chirp, each sample can be predicted from those before it. So can each loop within a frame. Where a new chirp
or frame begins, the prediction fails, and we call that a break. The breaks must lie where the counts say.
A capture of noise alone has no breaks, and a still scene has none between its frames. Then no fault is reported.
"""

import numpy as np
from jaxtyping import Bool, Complex64, Float64

SAMPLE_ORDER = 12
LOOP_ORDER = 2
"""How many earlier samples, or loops, predict the next one."""
BREAK_RATIO = 6.0
"""At a break, the prediction's error is at least this many times the errors before it."""
SMOOTH_RATIO = 2.0
"""Up to this ratio, the signal runs on smoothly."""
ROUNDING_POWER = 1 / 6
"""The power of the error that rounding I and Q to integers leaves."""

MIN_SAMPLES = 16
MIN_LOOPS = 8
MAX_FACTOR = 8
"""The true count is looked for up to this many times the given one."""
FACTORS = range(2, MAX_FACTOR + 1)
SAMPLES_JUDGED = 2**16
MIN_CHIRPS = 16
MOVING_BINS = 16

LOOPS_COMPARED = 8
MANY_BINS = 24
"""A few lone echoes can repeat by chance. They fill fewer range bins than this."""
SIDELOBE_POWER = 1e-3
SMALL_SHARE = 0.1
LARGE_SHARE = 0.6

Chirps = Complex64[np.ndarray, "loop slot rx sample"]
Signal = Complex64[np.ndarray, " sample"]
Values = Float64[np.ndarray, " value"]


def count_mismatch(chirps: Chirps, loops: int, *, receivers_in_turn: bool) -> str | None:
    """How the counts contradict the samples, or None. `chirps` may hold several frames of `loops` loops each.

    `receivers_in_turn` says that the receivers' chirps were sent one after another, and not interleaved.
    """
    in_sent_order = chirps if receivers_in_turn else chirps[:, :, :1]
    samples = chirps.shape[-1]
    return (
        _other_samples(_samples_by_still_echoes(in_sent_order), samples)
        or _sample_mismatch_by_breaks(in_sent_order)
        or _loop_mismatch(chirps, loops)
    )


def dissimilarity(first: Signal, second: Signal) -> float:
    """0 for signals that differ only in phase and strength, and 1 for unrelated ones."""
    first = first.astype(complex) - first.mean()
    second = second.astype(complex) - second.mean()
    energy = np.vdot(first, first).real * np.vdot(second, second).real
    if energy == 0:
        return 1.0
    return 1 - float(abs(np.vdot(first, second)) ** 2 / energy)


def _other_samples(true_samples: int | None, samples: int) -> str | None:
    if true_samples is None:
        return None
    return f"its chirps seem to have {true_samples} samples, not {samples}"


def _samples_by_still_echoes(chirps: Chirps) -> int | None:
    """Another count of samples, with which the echoes repeat much better from loop to loop.

    This serves in a room, which has too many echoes for a prediction to work.
    """
    _, slots, receivers, samples = chirps.shape
    if len(chirps) < LOOPS_COMPARED:
        return None
    signal = chirps.ravel()
    channels = slots * receivers
    given_share = _still_share(signal, channels, samples, min_bins=1)
    # What repeats with the true count also repeats with its multiples, so a divisor that does equally well wins.
    # But an echo from straight ahead is alike in all channels, and makes any divisor do well.
    channels_differ = _still_share(signal, 1, samples, min_bins=1) < SMALL_SHARE
    for candidate in _related_counts(samples):
        share = _still_share(signal, channels, candidate, min_bins=MANY_BINS)
        is_much_better = given_share < share / 2.5
        is_equal_divisor = samples % candidate == 0 and channels_differ and share > 0.9 * given_share
        if share > LARGE_SHARE and (is_much_better or is_equal_divisor):
            return candidate
    return None


def _related_counts(samples: int) -> list[int]:
    """The counts that are a simple fraction of this one, such as a half or three quarters, or a small multiple."""
    counts = set()
    for numerator in range(1, 5):
        for denominator in range(1, MAX_FACTOR + 1):
            count, remainder = divmod(samples * numerator, denominator)
            if remainder == 0 and count >= MIN_SAMPLES and count != samples:
                counts.add(count)
    return sorted(counts)


def _still_share(signal: Signal, channels: int, samples: int, min_bins: int) -> float:
    """With these counts, the share of the strong range bins that stay the same from loop to loop."""
    size = LOOPS_COMPARED * channels * samples
    if len(signal) < size:
        return 0.0
    spectra = np.fft.fft(signal[:size].reshape(LOOPS_COMPARED, channels, samples) * np.hanning(samples))
    power = np.square(np.abs(spectra)).mean(axis=(0, 1))
    still_power = np.square(np.abs(spectra.mean(axis=0))).mean(axis=0)
    is_strong = power > max(SIDELOBE_POWER * power.max(), 4 * power.min())
    if is_strong.sum() < min_bins:
        return 0.0
    return float(np.mean(still_power[is_strong] > 0.7 * power[is_strong]))


def _sample_mismatch_by_breaks(chirps: Chirps) -> str | None:
    samples = chirps.shape[-1]
    signal = chirps.ravel()[: max(SAMPLES_JUDGED, 4 * MIN_CHIRPS * samples)]
    if len(signal) < 2 * MIN_CHIRPS * samples:
        return None
    ratios = _error_ratios(_prediction_errors(signal[None], SAMPLE_ORDER), window=8)

    true_samples = _samples_by_extra_breaks(ratios, samples)
    if true_samples is not None:
        return _other_samples(true_samples, samples)
    if _starts_inside_a_chirp(ratios, samples):
        return "it starts in the middle of a chirp"
    return _other_samples(_samples_by_missing_breaks(chirps, ratios), samples)


def _samples_by_extra_breaks(ratios: Values, samples: int) -> int | None:
    """A count whose chirps would start where there are breaks, in the middle of the given chirps."""
    for candidate in range(MIN_SAMPLES, min(MAX_FACTOR * samples, len(ratios) // MIN_CHIRPS) + 1):
        starts = np.arange(candidate, len(ratios), candidate)
        inner_starts = starts[starts % samples > SAMPLE_ORDER]
        if len(inner_starts) >= MIN_CHIRPS and _are_most(ratios[inner_starts] > BREAK_RATIO):
            return candidate
    return None


def _starts_inside_a_chirp(ratios: Values, samples: int) -> bool:
    """Whether the chirps run on smoothly at their first sample, and all break at some later one."""
    whole_chirps = ratios[: len(ratios) // samples * samples].reshape(-1, samples)
    usual_ratios = np.median(whole_chirps, axis=0)
    return bool(usual_ratios[0] < SMOOTH_RATIO and usual_ratios[SAMPLE_ORDER + 1 :].max() > 2 * BREAK_RATIO)


def _samples_by_missing_breaks(chirps: Chirps, ratios: Values) -> int | None:
    """A multiple of the given count, if only every few of the given chirps start with a break."""
    _, slots, receivers, samples = chirps.shape
    signal = chirps.ravel()
    loop_samples = slots * receivers * samples
    first_loop = signal[:loop_samples]
    positions = np.arange(len(ratios))
    is_given_start = positions % samples == 0
    for factor in FACTORS:
        is_true_start = positions % (factor * samples) == 0
        if np.count_nonzero(is_true_start) < MIN_CHIRPS // 2 or len(signal) < (factor + 1) * loop_samples:
            break
        ratio_between = np.median(ratios[is_given_start & ~is_true_start])
        ratio_at_starts = np.median(ratios[is_true_start])
        if ratio_between > SMOOTH_RATIO or ratio_at_starts < BREAK_RATIO / 2 * max(ratio_between, 0.5):
            continue
        # One echo can run on smoothly from one receiver to the next by chance. The given loops then still repeat.
        given_next_loop = signal[loop_samples : 2 * loop_samples]
        true_next_loop = signal[factor * loop_samples : (factor + 1) * loop_samples]
        if dissimilarity(first_loop, given_next_loop) > dissimilarity(first_loop, true_next_loop) + 0.1:
            return factor * samples
    return None


def _loop_mismatch(chirps: Chirps, loops: int) -> str | None:
    """Judged on the range bins with the most motion, since only motion makes a break between frames."""
    if loops < MIN_LOOPS or len(chirps) < 2 * loops:
        return None
    spectra = np.fft.fft(chirps[:, 0] * np.hanning(chirps.shape[-1]).astype(np.float32))
    changes = np.diff(spectra, axis=0, prepend=spectra[:1])  # still echoes drop out
    change_power = np.square(np.abs(changes))
    moving_bins = np.argsort(change_power.sum(axis=(0, 1)))[-MOVING_BINS:]
    errors = np.sum([_prediction_errors(changes[:, :, index].T, LOOP_ORDER) for index in moving_bins], axis=0)
    ratios = _error_ratios(errors, window=4)
    is_break = ratios > BREAK_RATIO / 2
    motion = change_power[:, :, moving_bins].mean(axis=1).sum(axis=1)
    is_moving = motion > SMOOTH_RATIO * errors

    true_loops = _loops_by_extra_breaks(is_break, loops) or _loops_by_missing_breaks(ratios, is_break, is_moving, loops)
    if true_loops is None:
        return None
    return f"its frames seem to have {true_loops} loops, not {loops}"


def _loops_by_extra_breaks(is_break: Bool[np.ndarray, " loop"], loops: int) -> int | None:
    """A count whose frames would start where there are breaks, in the middle of the given frames."""
    total_loops = len(is_break)
    for candidate in range(MIN_LOOPS, min(MAX_FACTOR * loops, total_loops // 2) + 1):
        starts = np.arange(candidate, total_loops, candidate)
        inner_starts = starts[starts % loops > LOOP_ORDER + 1]
        # Another radar's interference makes breaks too, but it makes many, all over.
        breaks_are_rare = np.count_nonzero(is_break) <= 2 * len(starts) + total_loops // loops
        # A divisor of the given count is the likelier mistake, so it needs less evidence.
        is_divisor = loops % candidate == 0
        min_share = 0.6 if is_divisor else 0.75
        min_starts = 2 if is_divisor else 3
        if breaks_are_rare and len(inner_starts) >= min_starts and is_break[inner_starts].mean() >= min_share:
            return candidate
    return None


def _loops_by_missing_breaks(
    ratios: Values, is_break: Bool[np.ndarray, " loop"], is_moving: Bool[np.ndarray, " loop"], loops: int
) -> int | None:
    """A multiple of the given count, if motion runs on smoothly between given frames, which then had no pause."""
    starts = np.arange(loops, len(ratios), loops)
    for factor in FACTORS:
        is_true_start = starts % (factor * loops) == 0
        true_starts = starts[is_true_start]
        false_starts = starts[~is_true_start]
        if len(false_starts) < 2 or not _are_most(is_break[true_starts]):
            continue
        all_move_smoothly = ((ratios[false_starts] < SMOOTH_RATIO) & is_moving[false_starts]).all()
        has_many_frames = len(true_starts) >= 3 and len(false_starts) >= 4
        most_are_very_smooth = _are_most(ratios[false_starts] < 0.7 * SMOOTH_RATIO)
        if all_move_smoothly or (has_many_frames and most_are_very_smooth):
            return factor * loops
    return None


def _are_most(is_true: Bool[np.ndarray, " value"]) -> bool:
    return len(is_true) > 0 and bool(is_true.mean() >= 0.75)


def _prediction_errors(series: Complex64[np.ndarray, "series value"], order: int) -> Values:
    """The power of the best linear prediction's error at each value, averaged over the series.

    The first `order` values have nothing to be predicted from, and get 0.
    """
    windows = np.lib.stride_tricks.sliding_window_view(series.astype(complex), order + 1, axis=1)
    earlier = windows[..., :order].reshape(-1, order)
    actual = windows[..., order].ravel()
    weights = np.ones(len(actual))
    for _ in range(3):  # reweighted least squares, so that the breaks themselves do not bend the fit
        weighted = earlier.conj().T * weights
        coefficients = np.linalg.lstsq(weighted @ earlier, weighted @ actual, rcond=1e-10)[0]
        errors = np.square(np.abs(actual - earlier @ coefficients))
        weights = 1 / (errors + 3 * np.median(errors) + 1e-9)
    return np.concatenate([np.zeros(order), errors.reshape(len(series), -1).mean(axis=0)])


def _error_ratios(errors: Values, window: int) -> Values:
    """Each error, divided by the mean of the `window` errors before it."""
    kernel = np.concatenate([[0], np.full(window, 1 / window)])
    mean_before = np.convolve(errors, kernel)[: len(errors)]
    return errors / np.maximum(mean_before, ROUNDING_POWER)
