"""Whether the calibration suits the board, judged by the phases of still echoes."""

import numpy as np
from jaxtyping import Bool, Complex64, Float64, Int64

from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.health.still_echoes import StillEchoes
from rtpose_processing.spectra.aperture import Aperture, VirtualArray
from rtpose_processing.spectra.small_products import small_product

LEAST_OVERLAPS = 16
MOST_OVERLAPS = 1024
LEAST_CORRELATION = 0.6
"""Overlapping channels must see the same echoes, apart from one phase, before the calibration is blamed for it."""
SPEEDS_TRIED = 72

DIRECTIONS_PER_BEAM = 4
MOST_STEERING_VALUES = 2**16
LONE_ECHO_SPREAD = 0.2
"""A lone echo is as strong in every channel, to within this share."""
STILL_SHARE = 0.7
"""A range bin is still if the mean of all loops keeps this share of one loop's power."""
LEAST_LONE_BINS = 5
"""This is more range bins than one echo fills, since a single echo may have bounced twice."""


def overlapping_channels(array: VirtualArray) -> Int64[np.ndarray, "pair 2"]:
    """Pairs of channels that share a position."""
    element = array.element_of_channel
    same_element = element[:, None] == element
    return np.argwhere(np.triu(same_element, 1))[:MOST_OVERLAPS]


def _focus(
    info: RadarInfo, array: VirtualArray, ranges_m: Float64[np.ndarray, " range"]
) -> Complex64[np.ndarray, "channel range"]:
    """The phases that focus each channel at each range."""
    weights = Aperture.focused(info, array, ranges_m).channel_weights
    return weights / np.abs(weights)


class OverlapAgreement:
    """A measure for boards with overlapping channels. Those must see the same phase, whatever is in the room."""

    LEAST = 0.72
    """Phase errors of 33 degrees give this, and random ones about 0.2."""

    def __init__(self, info: RadarInfo, array: VirtualArray, ranges_m: Float64[np.ndarray, " range"]) -> None:
        self._overlaps = overlapping_channels(array)
        first, second = self._overlaps.T
        focus = _focus(info, array, ranges_m)
        self._focus = focus[first].conj() * focus[second]
        receivers = len(info.radar.antennas.rx)
        slots_apart = second // receivers - first // receivers
        cycles_per_slot = np.arange(SPEEDS_TRIED) / SPEEDS_TRIED
        self._motion = np.exp(-2j * np.pi * np.outer(cycles_per_slot, slots_apart)).astype(np.complex64)

    def __call__(self, echoes: StillEchoes, live: Bool[np.ndarray, " channel"]) -> float | None:
        """The mean cosine of the phases between overlapping channels. None if the frame cannot tell."""
        pairs = live[self._overlaps].all(axis=1)
        if np.count_nonzero(pairs) < LEAST_OVERLAPS:
            return None
        # Each echo counts by its amplitude. Weak ones have often bounced twice, and those do differ within a pair.
        amplitude = np.sqrt(echoes.usual_power(live))
        weights = np.divide(1, amplitude, out=np.zeros_like(amplitude), where=amplitude > 0)
        first, second = self._overlaps.T
        cross = small_product(echoes.spectra[first].conj() * echoes.spectra[second] * self._focus, weights)
        norms = np.sqrt(small_product(echoes.power, weights))
        correlation = np.abs(cross) / np.maximum(norms[first] * norms[second], 1e-12)
        if correlation[pairs].mean() < LEAST_CORRELATION:
            return None
        # A moving radar adds a phase for each slot between two channels. That is no fault, so the best speed counts.
        phasors = np.where(pairs, np.exp(1j * np.angle(cross)), 0)
        return float(small_product(self._motion, phasors).real.max() / np.count_nonzero(pairs))


class WavefrontAgreement:
    """A measure for the other boards. A lone echo comes from one direction, so its phases must lie on a plane."""

    LEAST = 0.62
    """Phase errors of 40 degrees give this, and random ones about 0.4."""

    def __init__(self, info: RadarInfo, array: VirtualArray, ranges_m: Float64[np.ndarray, " range"]) -> None:
        self._focus = _focus(info, array, ranges_m)
        azimuth = array.azimuth[array.element_of_channel]
        elevation = np.repeat(array.row_elevation, np.diff(array.row_start))[array.element_of_channel]
        across = DIRECTIONS_PER_BEAM * int(np.ptp(azimuth)) + 1
        upward = DIRECTIONS_PER_BEAM * int(np.ptp(elevation)) + 1
        self._steering: Complex64[np.ndarray, "direction channel"] | None = None
        """None if the array is so large that trying all directions would be slow."""
        if across * upward * len(azimuth) <= MOST_STEERING_VALUES:
            u, w = np.meshgrid(np.arange(across) / across, np.arange(upward) / upward)
            self._steering = np.exp(2j * np.pi * (np.outer(u, azimuth) + np.outer(w, elevation))).astype(np.complex64)

    def __call__(self, echoes: StillEchoes, one_loop: StillEchoes) -> float | None:
        """The share of a lone echo's power that its best beam gathers. None if the frame cannot tell."""
        usual = echoes.usual_power(np.ones(len(echoes.power), np.bool_))
        # What moves is far weaker in the mean of all loops than in one.
        bins = np.flatnonzero(usual > STILL_SHARE * one_loop.power.mean(axis=0))
        if self._steering is None or len(bins) < LEAST_LONE_BINS:
            return None
        amplitudes = np.sqrt(echoes.power[:, bins] / usual[bins]) + 1e-6
        amplitudes /= np.median(amplitudes, axis=1, keepdims=True)  # the channels' own gains
        lone = bins[amplitudes.std(axis=0) < LONE_ECHO_SPREAD * amplitudes.mean(axis=0)]
        if len(lone) < LEAST_LONE_BINS:
            return None
        phasors = np.exp(1j * np.angle(echoes.spectra[:, lone] * self._focus[:, lone]))
        shares = (np.abs(small_product(self._steering, phasors)).max(axis=0) / len(phasors)) ** 2
        return float(np.median(shares))
