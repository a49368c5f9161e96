"""A board's channel errors, from a corner reflector on boresight."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Complex128, Float64, Int16

from rtpose_core.errors import InputError
from rtpose_core.rig.radar import LIGHT_SPEED_MPS, Calibration, Radar
from rtpose_processing.spectra.range_doppler import hann

PADDING = 16
NEAREST_M, SEARCH_M = 1.0, 0.5
PEAK_BINS = 3
"""How far a channel's own peak may lie from the common one, in unpadded range bins."""
LEAST_SNR_DB, LEAST_LEAD_DB = 20.0, 6.0
MOST_SPREAD_DEG = 5.0
CLIPPING_COUNTS = 32_000


class ChannelFit(NamedTuple):
    calibration: Calibration
    range_m: float
    """Where the uncalibrated radar saw the reflector."""
    ranges_m: Float64[np.ndarray, " range"]
    profile_db: Float64[np.ndarray, " range"]
    before_deg: Float64[np.ndarray, " channel"]
    after_deg: Float64[np.ndarray, " channel"]
    """Of the second half of the chirps, corrected with the first half alone. On the same chirps it would be zero."""


def fit_channels(
    frames: Iterable[Int16[np.ndarray, "loop slot rx sample 2"]], radar: Radar, distance_m: float | None
) -> ChannelFit:
    """With the true distance, the delay that all channels share is removed too."""
    chirp, halves = radar.chirp, _halves(frames, radar)
    ranges_m = np.arange(chirp.samples * PADDING) * chirp.range_resolution_m / PADDING
    whole = halves.mean(axis=0)
    power = np.abs(_spectra(whole)) ** 2
    profile_db = 10 * np.log10(power.mean(axis=(0, 1)) + 1e-12)
    peak = _reflector(profile_db, ranges_m, distance_m)
    snr_db = 10 * np.log10((power[..., peak] + 1e-12) / (np.median(power, axis=-1) + 1e-12))
    if snr_db.min() < LEAST_SNR_DB:
        slot, rx = np.unravel_index(snr_db.argmin(), snr_db.shape)
        raise InputError(
            f"the echo at {ranges_m[peak]:.2f} m is only {snr_db.min():.0f} dB above the rest in "
            f"TX{chirp.tx_order[slot]}, RX{rx + 1}, and {LEAST_SNR_DB:.0f} are needed; "
            "use a larger reflector in a clear space, or check that channel"
        )

    def errors(signal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        cycles = _peak_bins(signal, peak) / len(ranges_m)
        return np.angle(_echoes(signal, cycles)), cycles

    first_rad, first_cycles = errors(halves[0])
    after_deg = _about_their_mean(_echoes(halves[1], first_cycles) * np.exp(-1j * first_rad))
    if after_deg.std() > MOST_SPREAD_DEG:
        raise InputError(
            f"the channels' phases change by {after_deg.std():.1f} degrees during the recording; "
            "keep the reflector, the radar and everyone near them still"
        )
    phase_rad, cycles = errors(whole)
    range_m = float(cycles.mean() * chirp.max_range_m)
    delay_s = 2 * (cycles * chirp.max_range_m - (distance_m or range_m)) / LIGHT_SPEED_MPS
    by_label = np.zeros((2, len(radar.antennas.tx), len(radar.antennas.rx)))
    by_label[:, radar.slot_tx] = np.angle(np.exp(1j * (phase_rad - phase_rad[0, 0]))).round(5), delay_s.round(15)
    calibration = Calibration(
        phase_rad=by_label[0].tolist(), delay_s=by_label[1].tolist(), reflector_range_m=round(distance_m or range_m, 4)
    )
    before_deg = _about_their_mean(_spectra(whole)[..., peak])
    return ChannelFit(calibration, range_m, ranges_m, profile_db, before_deg, after_deg)


def _halves(frames: Iterable[np.ndarray], radar: Radar) -> Complex128[np.ndarray, "half=2 slot rx sample"]:
    """The mean chirps of the first and of the second half of the recording."""
    parts = []
    for samples in frames:
        radar.check_frame(samples)
        if max(samples.max(), -int(samples.min())) > CLIPPING_COUNTS:
            raise InputError("the ADC is clipping; move the reflector away, or lower the receiver's gain")
        parts += [part.mean(axis=0) @ [1, 1j] for part in np.array_split(samples, 2)]
    # A common phase may wander between frames, and means nothing.
    aligned = np.array([part * np.exp(-1j * np.angle(np.vdot(parts[0], part))) for part in parts])
    halves = aligned.reshape(2, -1, *aligned.shape[1:]).mean(axis=1)
    return halves - halves.mean(axis=-1, keepdims=True)


def _spectra(signal: Complex128[np.ndarray, "slot rx sample"]) -> Complex128[np.ndarray, "slot rx range"]:
    return scipy.fft.fft(signal * hann(signal.shape[-1]), PADDING * signal.shape[-1])


def _reflector(profile_db: np.ndarray, ranges_m: np.ndarray, distance_m: float | None) -> int:
    allowed = (ranges_m >= NEAREST_M) & (ranges_m < ranges_m[-2 * PEAK_BINS * PADDING])
    if distance_m:
        allowed &= np.abs(ranges_m - distance_m) <= SEARCH_M
    if not allowed.any():
        raise InputError(
            f"the reflector must stand between {NEAREST_M:g} m and this chirp's limit, {ranges_m[-1]:.1f} m"
        )
    peak = int(np.where(allowed, profile_db, -np.inf).argmax())
    others = np.where(allowed & (np.abs(np.arange(len(allowed)) - peak) > PEAK_BINS * PADDING), profile_db, -np.inf)
    if others.max() > profile_db[peak] - LEAST_LEAD_DB:
        remedy = "clear the space around it" if distance_m else "say where it is with --distance"
        raise InputError(
            f"no reflector stands out: the echoes at {ranges_m[peak]:.2f} and {ranges_m[others.argmax()]:.2f} m are "
            f"within {LEAST_LEAD_DB:g} dB of each other; {remedy}"
        )
    return peak


def _peak_bins(signal: np.ndarray, common: int) -> Float64[np.ndarray, "slot rx"]:
    first = max(common - PEAK_BINS * PADDING, 1)
    level = np.log(np.abs(_spectra(signal)) + 1e-12)
    top = first + level[..., first : common + PEAK_BINS * PADDING].argmax(axis=-1)
    before, peak, after = (np.take_along_axis(level, top[..., None] + step, -1)[..., 0] for step in (-1, 0, 1))
    return top + np.clip(0.5 * (after - before) / np.maximum(2 * peak - before - after, 1e-12), -1, 1)


def _echoes(signal: np.ndarray, cycles: Float64[np.ndarray, "slot rx"]) -> Complex128[np.ndarray, "slot rx"]:
    """Each channel's tone of so many cycles a sample, as it is at the first sample."""
    sample = np.arange(signal.shape[-1])
    return (signal * hann(len(sample)) * np.exp(-2j * np.pi * cycles[..., None] * sample)).sum(axis=-1)


def _about_their_mean(values: np.ndarray) -> Float64[np.ndarray, " channel"]:
    return np.angle(values * np.exp(1j * np.angle(values)).sum().conj(), deg=True).ravel()
