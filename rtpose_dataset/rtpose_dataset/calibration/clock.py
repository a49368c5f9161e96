"""The offset and drift between the radar's clock and another sensor's, from someone who moves in front of both.

A cross-correlation proposes offsets, least squares refines each, and the one that fits best is taken.
Places and velocities on the floor plan are complex numbers, x + iy.
"""

from typing import NamedTuple

import numpy as np
import scipy.signal
from jaxtyping import Complex128, Float64, Int64
from scipy.ndimage import gaussian_filter1d

from rtpose_core.errors import InputError
from rtpose_core.frames.stamps import nearest
from rtpose_dataset.calibration.movers import Sightings

ADVICE = "One person must walk to and fro in view of both for 20 s or more, and not in circles"
MAX_DURATION_S = 6 * 3600

# The cross-correlation.
BIN_S = 0.1
WAVES = 24
BLUR_M = 0.4
CANDIDATES = 12
CANDIDATE_SPACING_S = 1.0

# The refinement.
ITERATIONS = 8
GATE_M = 0.7
"""Two sensors' sightings that are farther apart than this are not of the same person."""
MIN_NOISE_M = 0.005
MAX_SPEED_MPS = 4.0
MIN_PAIRS = 20
MIN_PATH_SPREAD_M = 0.15
BLOCK_S = 1.0
"""Errors within a block of this length are alike, so the block counts as one measurement."""
PRIORS = np.array([10.0, 300e-6, 0.5, 0.5, 0.05, 0.1, 0.05])
"""The standard deviations of the unknowns. The first two are the offset and the drift.

The others allow for sensors whose places are not yet exact: shifts in x and y, a scale, a rotation and a range bias.
"""

# Judging the result.
MAX_RESIDUAL_M = 0.2
AMBIGUOUS_RATIO = 1.15
"""Offsets whose residuals are within this factor are ambiguous, unless just one spans the shorter recording."""
WHOLE_SHARE = 0.95
"""A fit spans a recording if it covers this share of it."""
BODY_LEAD_M = 0.01
"""Each sensor sees another part of a walker. This is how far one of those may be ahead, as found in simulation."""

Movers = Complex128[np.ndarray, "frame mover"]


class TimeFit(NamedTuple):
    """How another sensor's clock relates to the radar's, with the pairs of sightings that tell it."""

    radar_ns: int
    other_ns: int
    """The same moment on both clocks."""
    drift: float
    scatter_s: float
    """One standard deviation from noise, at the worse end of the time in which someone moved."""
    drift_error: float
    time_s: Float64[np.ndarray, " pair"]
    """The time of each pair, counted from that moment."""
    radar: Complex128[np.ndarray, " pair"]
    other: Complex128[np.ndarray, " pair"]
    """Where each sensor saw the mover at that time."""
    residual: Complex128[np.ndarray, " pair"]
    velocity: Complex128[np.ndarray, " pair"]

    @property
    def error_s(self) -> float:
        """The scatter, and a bias that no longer recording lessens: a lead along the path looks like one in time."""
        speed_mps = np.sqrt(np.mean(np.abs(self.velocity) ** 2))
        return float(np.hypot(self.scatter_s, BODY_LEAD_M / speed_mps))

    @property
    def residual_m(self) -> float:
        return float(np.median(np.abs(self.residual)))

    @property
    def inliers(self) -> Int64[np.ndarray, " inlier"]:
        """The indices of the pairs that agree with the fit."""
        return np.flatnonzero(np.abs(self.residual) < 3 * self.residual_m)

    @property
    def offset_s(self) -> float:
        """What to add to the other sensor's stamps."""
        return (self.radar_ns - self.other_ns) / 1e9

    @property
    def duration_s(self) -> float:
        return float(np.ptp(self.time_s))


def fit_clock(radar: Sightings, other: Sightings, name: str) -> TimeFit:
    """Fit the clock of the sensor called `name`. Motion that fits no offset, or several, is refused."""
    _check_usable(radar, "the radar")
    _check_usable(other, name)
    velocities = _velocities(other)
    attempts = (_refined(radar, other, velocities, offset_s) for offset_s in _candidate_offsets_s(radar, other))
    fits = [fit for fit in attempts if fit is not None]

    # A fit to only a few pairs may have a small residual by chance.
    most_pairs = max((len(fit.time_s) for fit in fits), default=0)
    fits = [fit for fit in fits if len(fit.time_s) > most_pairs / 3]
    fits.sort(key=lambda fit: fit.residual_m)
    if not fits or fits[0].residual_m > MAX_RESIDUAL_M:
        raise InputError(
            f"the radar and {name} show no common motion. They must be recorded together, the rig file must be right "
            f"to 30 cm and 5 degrees, and left must be left (see upside_down). {ADVICE}"
        )

    good_fits = [fit for fit in fits if fit.residual_m <= AMBIGUOUS_RATIO * fits[0].residual_m]
    best, *others = sorted(good_fits, key=lambda fit: -fit.duration_s)
    rivals = [fit for fit in others if abs(fit.offset_s - best.offset_s) > CANDIDATE_SPACING_S / 2]
    whole_s = WHOLE_SHARE * min(np.ptp(radar.stamps_ns), np.ptp(other.stamps_ns)) / 1e9
    if rivals and not rivals[0].duration_s < whole_s < best.duration_s:
        raise InputError(
            f"the motion repeats, and fits {name} as well {abs(rivals[0].offset_s - best.offset_s):.1f} s later or "
            "earlier. Walk a path that does not repeat"
        )
    return best


def _check_usable(sightings: Sightings, name: str) -> None:
    if np.ptp(sightings.stamps_ns) > MAX_DURATION_S * 1e9 or (np.diff(sightings.stamps_ns) < 0).any():
        raise InputError(
            f"the stamps of {name} go backwards, or span more than the limit of {MAX_DURATION_S // 3600} hours"
        )
    if sightings.has_mover.sum() < MIN_PAIRS:
        raise InputError(f"{name} sees next to nobody move, so its clock cannot be fitted. {ADVICE}")


def _candidate_offsets_s(radar: Sightings, other: Sightings) -> Float64[np.ndarray, " candidate"]:
    """The offsets at which both sensors see motion in the same places: the peaks of a cross-correlation.

    Correlating whole floor plans would be slow. A few random plane waves stand for a blurred plan instead.
    """
    smoothing_bins = max(radar.period_s, other.period_s, BIN_S) / BIN_S / 2

    def correlation(of_radar: np.ndarray, of_other: np.ndarray) -> np.ndarray:
        total = scipy.signal.correlate(_binned(other, of_other), _binned(radar, of_radar), method="fft")
        return gaussian_filter1d(total.real, smoothing_bins)

    wave_vectors = np.random.default_rng(0).normal(0, 1 / BLUR_M, (WAVES, 2)) @ [1, 1j]
    score = sum(correlation(_wave_signal(radar, wave), _wave_signal(other, wave)) for wave in wave_vectors)
    overlap = correlation(radar.has_mover.astype(complex), other.has_mover.astype(complex))
    score = score / np.sqrt(np.maximum(overlap, MIN_PAIRS))

    peaks, _ = scipy.signal.find_peaks(score, distance=CANDIDATE_SPACING_S / BIN_S)
    highest = peaks[np.argsort(-score[peaks])[:CANDIDATES]]
    bin_of_no_offset = np.rint(radar.time_s[-1] / BIN_S)
    return (highest - bin_of_no_offset) * BIN_S


def _wave_signal(sightings: Sightings, wave_vector: complex) -> Complex128[np.ndarray, " frame"]:
    """For each frame, the sum of one plane wave over the movers' places, without its mean."""
    phases = (sightings.places * np.conj(wave_vector)).real
    terms = np.exp(1j * phases)
    return np.nansum(terms - np.nanmean(terms), axis=1)


def _binned(sightings: Sightings, values: Complex128[np.ndarray, " frame"]) -> Complex128[np.ndarray, " bin"]:
    bins = np.rint(sightings.time_s / BIN_S).astype(int)
    return np.bincount(bins, values.real) + 1j * np.bincount(bins, values.imag)


def _nearest_movers(places: Movers, among: Movers) -> Int64[np.ndarray, "frame mover"]:
    """For each mover in `places`, the column of the nearest one in the same row of `among`."""
    distances_m = np.abs(places[:, :, None] - among[:, None])
    return np.nan_to_num(distances_m, nan=np.inf).argmin(axis=2)


def _velocities(sightings: Sightings) -> Movers:
    """Each mover's velocity, or NaN.

    It comes from the frames before and after. With the frame's own noise in it, it would bias the fit.
    """
    places = sightings.places
    before = np.take_along_axis(places[:-2], _nearest_movers(places[1:-1], places[:-2]), axis=1)
    after = np.take_along_axis(places[2:], _nearest_movers(places[1:-1], places[2:]), axis=1)
    span_s = (sightings.time_s[2:] - sightings.time_s[:-2])[:, None]
    is_known = (span_s > 0) & (span_s < 3.5 * sightings.period_s) & (np.abs(after - before) < MAX_SPEED_MPS * span_s)
    velocities = np.full_like(places, np.nan)
    with np.errstate(invalid="ignore", divide="ignore"):
        velocities[1:-1] = np.where(is_known, (after - before) / span_s, np.nan)
    return velocities


class _Pairs(NamedTuple):
    """Sightings of the same mover at the same moment by both sensors."""

    radar_frame: Int64[np.ndarray, " pair"]
    radar: Complex128[np.ndarray, " pair"]
    other: Complex128[np.ndarray, " pair"]
    velocity: Complex128[np.ndarray, " pair"]


def _paired(radar: Sightings, other: Sightings, velocities: Movers, other_time_s: np.ndarray) -> _Pairs:
    """`other_time_s` is the time of each radar frame on the other clock. The other's movers are moved on to it."""
    frames = nearest(other.time_s, other_time_s)
    elapsed_s = (other_time_s - other.time_s[frames])[:, None]
    predicted = other.places[frames] + velocities[frames] * elapsed_s
    columns = _nearest_movers(radar.places, predicted)
    predicted = np.take_along_axis(predicted, columns, axis=1)
    velocity = np.take_along_axis(velocities[frames], columns, axis=1)
    is_pair = (np.abs(radar.places - predicted) < GATE_M) & (np.abs(elapsed_s) < 0.75 * other.period_s)
    radar_frames, _ = np.nonzero(is_pair)
    return _Pairs(radar_frames, radar.places[is_pair], predicted[is_pair], velocity[is_pair])


def _jacobian(pairs: _Pairs, time_s: Float64[np.ndarray, " pair"]) -> Complex128[np.ndarray, "pair unknown"]:
    """How each unknown of `PRIORS` moves the other sensor's places. An error in time moves them along the velocity."""
    ones = np.ones_like(pairs.other)
    has_ranges = pairs.other.imag.any()  # a camera gives only bearings, which are real numbers
    outward = np.exp(1j * np.angle(pairs.other)) if has_ranges else np.zeros_like(ones)
    columns = [pairs.velocity, pairs.velocity * time_s, ones, 1j * ones, pairs.other, 1j * pairs.other, outward]
    return np.stack(columns, axis=1)


def _refined(radar: Sightings, other: Sightings, velocities: Movers, offset_s: float) -> TimeFit | None:
    """Refine one offset by Gauss-Newton with Cauchy weights. Returns None if too little motion is in common."""
    middle_s = float(radar.time_s[radar.has_mover].mean())
    from_middle_s = radar.time_s - middle_s
    unknowns = np.zeros(len(PRIORS))
    unknowns[0] = offset_s
    for _ in range(ITERATIONS):
        offset_s, drift = unknowns[:2]
        pairs = _paired(radar, other, velocities, radar.time_s + offset_s + drift * from_middle_s)
        if len(pairs.radar) < MIN_PAIRS or pairs.radar.std() < MIN_PATH_SPREAD_M:
            return None
        time_s = from_middle_s[pairs.radar_frame]
        jacobian = _jacobian(pairs, time_s)
        # The pairing has already applied the offset and the drift.
        residual = pairs.radar - pairs.other - jacobian[:, 2:] @ unknowns[2:]
        noise_m = max(float(np.median(np.abs(residual))), MIN_NOISE_M)
        weighted = jacobian.conj() / (noise_m**2 + np.abs(residual[:, None]) ** 2 / 4)
        inverse_hessian = np.linalg.inv((weighted.T @ jacobian).real + np.diag(PRIORS**-2))
        gradients = (weighted * residual[:, None]).real
        prior_gradient = unknowns / PRIORS**2
        prior_gradient[0] = 0  # no offset is likelier than another
        unknowns += inverse_hessian @ (gradients.sum(axis=0) - prior_gradient)

    offset_s, drift = unknowns[:2]
    covariance = _clock_covariance(inverse_hessian, gradients, time_s)
    variances_at_ends = [np.array([1, end_s]) @ covariance @ [1, end_s] for end_s in (time_s[0], time_s[-1])]
    return TimeFit(
        radar_ns=int(radar.stamps_ns[0]) + round(middle_s * 1e9),
        other_ns=int(other.stamps_ns[0]) + round((middle_s + offset_s) * 1e9),
        drift=float(drift),
        scatter_s=float(np.sqrt(max(variances_at_ends))),
        drift_error=float(np.sqrt(covariance[1, 1])),
        time_s=time_s,
        radar=pairs.radar,
        other=pairs.other,
        residual=residual,
        velocity=pairs.velocity,
    )


def _clock_covariance(
    inverse_hessian: Float64[np.ndarray, "unknown unknown"],
    gradients: Float64[np.ndarray, "pair unknown"],
    time_s: Float64[np.ndarray, " pair"],
) -> Float64[np.ndarray, "2 2"]:
    """The covariance of the offset and the drift, by a sandwich estimate over blocks of time."""
    _, block_starts = np.unique(time_s // BLOCK_S, return_index=True)
    by_block = np.add.reduceat(gradients, block_starts)
    covariance = inverse_hessian @ by_block.T @ by_block @ inverse_hessian + inverse_hessian
    return covariance[:2, :2]
