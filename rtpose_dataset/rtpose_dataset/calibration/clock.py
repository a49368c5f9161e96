"""The offset and drift between the radar's clock and another sensor's, from someone who moves in front of both."""

from typing import NamedTuple

import numpy as np
import scipy.signal
from jaxtyping import Complex128, Float64
from scipy.ndimage import gaussian_filter1d

from rtpose_core.errors import InputError
from rtpose_dataset.calibration.movers import Sightings

STEP_S, LONGEST_S = 0.1, 6 * 3600
WAVES, BLUR_M = 24, 0.4
CANDIDATES, APART_S = 12, 1.0
GATE_M, NOISE_M = 0.7, 0.05
FASTEST_MPS = 4.0
LEAST_PAIRS, BLOCK_S = 20, 1.0
LEAST_PATH_M = 0.15
MOST_RESIDUAL_M = 0.2
BODY_LEAD_M = 0.01
"""Each sensor sees another part of a walker. This is how far one of those may be ahead, as found in simulation."""
AS_GOOD, WHOLE_SHARE = 1.15, 0.95
"""Offsets whose residuals are within this factor are ambiguous, unless just one spans the shorter recording."""
PRIORS = np.array([10.0, 300e-6, 0.5, 0.5, 0.05, 0.1, 0.05])
"""Offset and drift; then, since the sensors' places are not yet exact: shift, scale, turn, and a bias in range."""
ADVICE = "One person must walk to and fro in view of both for 20 s or more, and not in circles"


class TimeFit(NamedTuple):
    radar_ns: int
    other_ns: int
    """The same moment on both clocks."""
    drift: float
    scatter_s: float
    """One standard deviation from noise, at the worse end of the time in which someone moved."""
    drift_error: float
    time_s: Float64[np.ndarray, " pair"]
    """From that moment."""
    radar: Complex128[np.ndarray, " pair"]
    other: Complex128[np.ndarray, " pair"]
    """Where each saw the mover at that time."""
    residual: Complex128[np.ndarray, " pair"]
    velocity: Complex128[np.ndarray, " pair"]

    @property
    def error_s(self) -> float:
        """With the bias that a longer recording does not lessen: a lead along the path looks like one in time."""
        speed_mps = np.sqrt(np.mean(np.abs(self.velocity) ** 2))
        return float(np.hypot(self.scatter_s, BODY_LEAD_M / speed_mps))

    @property
    def residual_m(self) -> float:
        return float(np.median(np.abs(self.residual)))

    @property
    def offset_s(self) -> float:
        """What to add to the other sensor's stamps."""
        return (self.radar_ns - self.other_ns) / 1e9


def fit_clock(radar: Sightings, other: Sightings, name: str) -> TimeFit:
    for seen, who in ((radar, "the radar"), (other, name)):
        if np.ptp(seen.stamps_ns) > LONGEST_S * 1e9 or (np.diff(seen.stamps_ns) < 0).any():
            raise InputError(
                f"the stamps of {who} go backwards, or span more than the limit of {LONGEST_S // 3600} hours"
            )
        if np.isfinite(seen.places).any(axis=1).sum() < LEAST_PAIRS:
            raise InputError(f"{who} sees next to nobody move, so its clock cannot be fitted. {ADVICE}")
    velocity = _velocities(other)
    fits = [fit for offset_s in _candidates(radar, other) if (fit := _refined(radar, other, velocity, offset_s))]
    most = max((len(fit.time_s) for fit in fits), default=0)
    fits = sorted((fit for fit in fits if len(fit.time_s) > most / 3), key=lambda fit: fit.residual_m)
    if not fits or fits[0].residual_m > MOST_RESIDUAL_M:
        raise InputError(
            f"the radar and {name} show no common motion. They must be recorded together, the rig file must be right "
            "to 30 cm and 5 degrees, and left must be left (see upside_down). " + ADVICE
        )
    best, *rivals = sorted(
        (fit for fit in fits if fit.residual_m <= AS_GOOD * fits[0].residual_m), key=lambda fit: -np.ptp(fit.time_s)
    )
    whole_s = WHOLE_SHARE * min(np.ptp(radar.stamps_ns), np.ptp(other.stamps_ns)) / 1e9
    rivals = [fit for fit in rivals if abs(fit.offset_s - best.offset_s) > APART_S / 2]
    if rivals and not np.ptp(rivals[0].time_s) < whole_s < np.ptp(best.time_s):
        raise InputError(
            f"the motion repeats, and fits {name} as well {abs(rivals[0].offset_s - best.offset_s):.1f} s later or "
            "earlier. Walk a path that does not repeat"
        )
    return best


def _seconds(seen: Sightings) -> Float64[np.ndarray, " frame"]:
    return (seen.stamps_ns - seen.stamps_ns[0]) / 1e9


def _period_s(seen: Sightings) -> float:
    return float(np.median(np.diff(_seconds(seen))))


def _candidates(radar: Sightings, other: Sightings) -> Float64[np.ndarray, " candidate"]:
    """Peaks of the cross-correlation of where there is motion. Plane waves stand in for a blurred floor plan."""
    waves = np.random.default_rng(0).normal(0, 1 / BLUR_M, (WAVES, 2)) @ [1, 1j]

    def binned(seen: Sightings, values: np.ndarray) -> np.ndarray:
        bins = np.rint(_seconds(seen) / STEP_S).astype(int)
        return np.bincount(bins, values.real) + 1j * np.bincount(bins, values.imag)

    def correlation(values: list[np.ndarray]) -> np.ndarray:
        total = scipy.signal.correlate(binned(other, values[1]), binned(radar, values[0]), method="fft").real
        return gaussian_filter1d(total, max(_period_s(radar), _period_s(other), STEP_S) / STEP_S / 2)

    def occupancy(seen: Sightings, wave: complex) -> np.ndarray:
        terms = np.exp(1j * (seen.places * np.conj(wave)).real)
        return np.nansum(terms - np.nanmean(terms), axis=1)

    overlap = correlation([np.isfinite(seen.places).any(axis=1) + 0j for seen in (radar, other)])
    score = sum(correlation([occupancy(radar, wave), occupancy(other, wave)]) for wave in waves)
    score = score / np.sqrt(np.maximum(overlap, LEAST_PAIRS))
    peaks = scipy.signal.find_peaks(score, distance=APART_S / STEP_S)[0]
    return (peaks[np.argsort(-score[peaks])[:CANDIDATES]] - np.rint(_seconds(radar)[-1] / STEP_S)) * STEP_S


def _nearest(places: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each mover of a frame, the column of the nearest in the same row of `among`."""
    return np.nan_to_num(np.abs(places[:, :, None] - among[:, None]), nan=np.inf).argmin(axis=2)


def _velocities(seen: Sightings) -> Complex128[np.ndarray, "frame mover"]:
    """From the frames before and after, so that a frame's own noise is not in its velocity. That would bias the fit."""
    before, after = (
        np.take_along_axis(side, _nearest(seen.places[1:-1], side), 1) for side in (seen.places[:-2], seen.places[2:])
    )
    span_s, velocity = (_seconds(seen)[2:] - _seconds(seen)[:-2])[:, None], np.full_like(seen.places, np.nan)
    known = (span_s > 0) & (span_s < 3.5 * _period_s(seen)) & (np.abs(after - before) < FASTEST_MPS * span_s)
    with np.errstate(invalid="ignore", divide="ignore"):
        velocity[1:-1] = np.where(known, (after - before) / span_s, np.nan)
    return velocity


def _refined(radar: Sightings, other: Sightings, velocity: np.ndarray, offset_s: float) -> TimeFit | None:
    """Gauss-Newton with Cauchy weights. An error in time shows as an error in place along the velocity."""
    own_s, other_s = _seconds(radar), _seconds(other)
    middle_s = float(own_s[np.isfinite(radar.places).any(axis=1)].mean())
    values = np.append(offset_s, np.zeros(len(PRIORS) - 1))
    for _ in range(8):
        then_s = own_s + values[0] + values[1] * (own_s - middle_s)
        frame = np.searchsorted((other_s[1:] + other_s[:-1]) / 2, then_s)
        late_s = (then_s - other_s[frame])[:, None]
        expected = other.places[frame] + velocity[frame] * late_s
        column = _nearest(radar.places, expected)
        expected, moving = (np.take_along_axis(part, column, 1) for part in (expected, velocity[frame]))
        paired = (np.abs(radar.places - expected) < GATE_M) & (np.abs(late_s) < 0.75 * _period_s(other))
        time_s = np.broadcast_to(own_s[:, None] - middle_s, paired.shape)[paired]
        seen, expected, moving = radar.places[paired], expected[paired], moving[paired]
        if len(seen) < LEAST_PAIRS or seen.std() < LEAST_PATH_M:
            return None
        ones, outward = np.ones_like(seen), np.exp(1j * np.angle(expected)) * np.any(expected.imag)
        slopes = np.stack([moving, moving * time_s, ones, 1j * ones, expected, 1j * expected, outward], axis=1)
        residual = seen - expected - slopes[:, 2:] @ values[2:]
        scale_m = max(float(np.median(np.abs(residual))), NOISE_M / 10)
        weighted = slopes.conj() / (scale_m**2 + np.abs(residual[:, None]) ** 2 / 4)
        inverse = np.linalg.inv((weighted.T @ slopes).real + np.diag(PRIORS**-2))
        pulls = (weighted * residual[:, None]).real
        values += inverse @ (pulls.sum(axis=0) - np.append(0, values[1:]) / PRIORS**2)

    # Neighbouring frames err alike, so the spread is taken from whole seconds.
    blocks = np.add.reduceat(pulls, np.unique(time_s // BLOCK_S, return_index=True)[1])
    covariance = inverse @ blocks.T @ blocks @ inverse + inverse
    scatter_s = max(np.sqrt(np.array([1, end]) @ covariance[:2, :2] @ [1, end]) for end in time_s[[0, -1]])
    return TimeFit(
        int(radar.stamps_ns[0]) + round(middle_s * 1e9),
        int(other.stamps_ns[0]) + round((middle_s + values[0]) * 1e9),
        float(values[1]),
        float(scatter_s),
        float(np.sqrt(covariance[1, 1])),
        time_s,
        seen,
        expected,
        residual,
        moving,
    )
