"""A board's channel errors, from a corner reflector on boresight.

The residual is the phase spread of the recording's second half, when it is corrected with the first half.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy.fft
from jaxtyping import Complex128, Float64, Int16

from rtpose_core.errors import InputError
from rtpose_core.rig.radar import LIGHT_SPEED_MPS, Calibration, Radar
from rtpose_processing.health.sample_statistics import CLIPPING_COUNTS
from rtpose_processing.spectra.range_doppler import hann

PADDING = 16
"""Spectra have this many bins for each range bin of the radar."""
NEAREST_M = 1.0
SEARCH_M = 0.5
"""How far from its stated distance the reflector may be found."""
PEAK_BINS = 3
"""How far a channel's own peak may lie from the common one, in unpadded range bins."""
LEAST_SNR_DB = 20.0
LEAST_LEAD_DB = 6.0
"""How much stronger the reflector must be than any other echo."""
MOST_SPREAD_DEG = 5.0
TINY = 1e-12
"""Keeps logarithms and quotients finite where there is no signal."""

Chirps = Complex128[np.ndarray, "slot rx sample"]
"""One chirp for each channel."""
PerChannel = Float64[np.ndarray, "slot rx"]


class ChannelFit(NamedTuple):
    """A calibration, and what its plot shows."""

    calibration: Calibration
    range_m: float
    """Where the uncalibrated radar saw the reflector."""
    ranges_m: Float64[np.ndarray, " range"]
    profile_db: Float64[np.ndarray, " range"]
    """The channels' mean power at `ranges_m`."""
    before_deg: Float64[np.ndarray, " channel"]
    """Each channel's phase at the reflector, from their mean, without calibration."""
    after_deg: Float64[np.ndarray, " channel"]
    """The same for the recording's second half, calibrated with its first. On the same half it would be zero."""


def fit_channels(
    frames: Iterable[Int16[np.ndarray, "loop slot rx sample 2"]], radar: Radar, distance_m: float | None
) -> ChannelFit:
    """Measures each channel's phase and delay. With the true `distance_m`, the delay that all share is removed too."""
    chirp = radar.chirp
    halves = _mean_of_each_half(frames, radar)
    chirps = halves.mean(axis=0)
    spectra = _spectra(chirps)
    power = np.abs(spectra) ** 2
    ranges_m = np.arange(chirp.samples * PADDING) * chirp.range_resolution_m / PADDING
    profile_db = 10 * np.log10(power.mean(axis=(0, 1)) + TINY)
    peak = _reflector_bin(profile_db, ranges_m, distance_m)
    _check_every_channel_hears(power, peak, ranges_m[peak], radar)

    after_deg = _phase_changes_deg(halves[0], halves[1], peak)
    if after_deg.std() > MOST_SPREAD_DEG:
        raise InputError(
            f"the channels' phases change by {after_deg.std():.1f} degrees during the recording; "
            "keep the reflector, the radar and everyone near them still"
        )

    # An echo's frequency, in cycles a sample, is its range as a share of the greatest range.
    frequencies = _echo_frequencies(chirps, peak)
    phase_rad = np.angle(_echoes(chirps, frequencies))
    range_m = float(frequencies.mean() * chirp.max_range_m)
    reflector_m = distance_m or range_m
    delay_s = 2 * (frequencies * chirp.max_range_m - reflector_m) / LIGHT_SPEED_MPS
    relative_phase_rad = np.angle(np.exp(1j * (phase_rad - phase_rad[0, 0])))
    calibration = Calibration(
        phase_rad=_by_transmitter(relative_phase_rad.round(5), radar).tolist(),
        delay_s=_by_transmitter(delay_s.round(15), radar).tolist(),
        reflector_range_m=round(reflector_m, 4),
    )
    before_deg = _phases_from_mean_deg(spectra[..., peak])
    return ChannelFit(calibration, range_m, ranges_m, profile_db, before_deg, after_deg)


def _mean_of_each_half(
    frames: Iterable[Int16[np.ndarray, "loop slot rx sample 2"]], radar: Radar
) -> Complex128[np.ndarray, "half=2 slot rx sample"]:
    """The mean chirps of the first and of the second half of the recording."""
    parts = []
    for samples in frames:
        radar.check_frame(samples)
        if max(samples.max(), -int(samples.min())) > CLIPPING_COUNTS:
            raise InputError("the ADC is clipping; move the reflector away, or lower the receiver's gain")
        # Each frame gives two parts, so that even a single frame has two halves.
        for loops in np.array_split(samples, 2):
            mean = loops.mean(axis=0)
            parts.append(mean[..., 0] + 1j * mean[..., 1])
    # A phase that all channels share may wander between frames, and means nothing.
    aligned = np.array([part * np.exp(-1j * np.angle(np.vdot(parts[0], part))) for part in parts])
    halves = aligned.reshape(2, -1, *aligned.shape[1:]).mean(axis=1)
    return halves - halves.mean(axis=-1, keepdims=True)


def _spectra(chirps: Chirps) -> Complex128[np.ndarray, "slot rx range"]:
    return scipy.fft.fft(chirps * hann(chirps.shape[-1]), PADDING * chirps.shape[-1])


def _reflector_bin(
    profile_db: Float64[np.ndarray, " range"], ranges_m: Float64[np.ndarray, " range"], distance_m: float | None
) -> int:
    """The bin of the strongest echo, which must stand out from all others."""
    allowed = (ranges_m >= NEAREST_M) & (ranges_m < ranges_m[-2 * PEAK_BINS * PADDING])
    if distance_m:
        allowed &= np.abs(ranges_m - distance_m) <= SEARCH_M
    if not allowed.any():
        raise InputError(
            f"the reflector must stand between {NEAREST_M:g} m and this chirp's limit, {ranges_m[-1]:.1f} m"
        )
    peak = int(np.where(allowed, profile_db, -np.inf).argmax())
    outside_peak = np.abs(np.arange(len(allowed)) - peak) > PEAK_BINS * PADDING
    others_db = np.where(allowed & outside_peak, profile_db, -np.inf)
    if others_db.max() > profile_db[peak] - LEAST_LEAD_DB:
        remedy = "clear the space around it" if distance_m else "say where it is with --distance"
        raise InputError(
            f"no reflector stands out: the echoes at {ranges_m[peak]:.2f} and {ranges_m[others_db.argmax()]:.2f} m "
            f"are within {LEAST_LEAD_DB:g} dB of each other; {remedy}"
        )
    return peak


def _check_every_channel_hears(
    power: Float64[np.ndarray, "slot rx range"], peak: int, range_m: float, radar: Radar
) -> None:
    snr_db = 10 * np.log10((power[..., peak] + TINY) / (np.median(power, axis=-1) + TINY))
    if snr_db.min() < LEAST_SNR_DB:
        slot, rx = np.unravel_index(snr_db.argmin(), snr_db.shape)
        raise InputError(
            f"the echo at {range_m:.2f} m is only {snr_db.min():.0f} dB above the rest in "
            f"TX{radar.chirp.tx_order[slot]}, RX{rx + 1}, and {LEAST_SNR_DB:.0f} are needed; "
            "use a larger reflector in a clear space, or check that channel"
        )


def _phase_changes_deg(first: Chirps, second: Chirps, peak: int) -> Float64[np.ndarray, " channel"]:
    """The phase errors that remain in `second` when it is calibrated with `first`."""
    frequencies = _echo_frequencies(first, peak)
    first_rad = np.angle(_echoes(first, frequencies))
    return _phases_from_mean_deg(_echoes(second, frequencies) * np.exp(-1j * first_rad))


def _echo_frequencies(chirps: Chirps, common_peak: int) -> PerChannel:
    """The frequency of each channel's own peak near the common one, in cycles a sample."""
    level = np.log(np.abs(_spectra(chirps)) + TINY)
    start = max(common_peak - PEAK_BINS * PADDING, 1)
    stop = common_peak + PEAK_BINS * PADDING
    top = start + level[..., start:stop].argmax(axis=-1)
    # A parabola through the top bin and its two neighbours places the peak between bins.
    around_top = np.take_along_axis(level, top[..., None] + np.array([-1, 0, 1]), axis=-1)
    before, middle, after = np.moveaxis(around_top, -1, 0)
    offset = 0.5 * (after - before) / np.maximum(2 * middle - before - after, TINY)
    return (top + offset.clip(-1, 1)) / level.shape[-1]


def _echoes(chirps: Chirps, frequencies: PerChannel) -> Complex128[np.ndarray, "slot rx"]:
    """The complex amplitude of each channel's tone at its frequency, with the phase that it has at the first sample."""
    sample = np.arange(chirps.shape[-1])
    return (chirps * hann(len(sample)) * np.exp(-2j * np.pi * frequencies[..., None] * sample)).sum(axis=-1)


def _phases_from_mean_deg(values: Complex128[np.ndarray, "slot rx"]) -> Float64[np.ndarray, " channel"]:
    mean_direction = np.exp(1j * np.angle(values)).sum()
    return np.angle(values * mean_direction.conj(), deg=True).ravel()


def _by_transmitter(values: PerChannel, radar: Radar) -> Float64[np.ndarray, "tx rx"]:
    """The rows in the order of the transmitters' labels. A transmitter that the chirp does not use gets zeros."""
    table = np.zeros((len(radar.antennas.tx), len(radar.antennas.rx)))
    table[radar.slot_tx] = values
    return table
