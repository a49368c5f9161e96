"""From channels to the virtual array: near-field focus, aliased speeds, and the TDM correction."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex64, Float32, Float64, Int64

from rtpose_core.compute.parallel import kernel
from rtpose_core.rig.radar import Radar, RadarInfo

MAX_WRAPS = 2
"""Speeds are resolved up to this many Doppler spans beyond the unambiguous one."""
WRAP_BIAS = 0.15
"""How far past halfway to the next hypothesis the evidence must lie. It absorbs leftover curvature."""
WRAP_EVIDENCE = 3.0
"""The log likelihood ratio needed to call a cell aliased."""
NEAREST_FOCUS_M = 0.3


@dataclass(frozen=True)
class VirtualArray:
    """The distinct sums of a TX and an RX position, sorted by row and then by azimuth.

    An echo from direction cosines u (along y) and w (along z) has the phase step_rad (w elevation - u azimuth).
    """

    azimuth: Int64[np.ndarray, " element"]
    row_elevation: Int64[np.ndarray, " row"]
    row_start: Int64[np.ndarray, " row+1"]
    element_of_channel: Int64[np.ndarray, " channel"]
    step_rad: float

    @classmethod
    def of(cls, radar: Radar) -> "VirtualArray":
        sums = np.array(radar.antennas.tx)[radar.slot_tx, None] + np.array(radar.antennas.rx)
        elements, element_of_channel = np.unique(sums.reshape(-1, 2)[:, ::-1], axis=0, return_inverse=True)
        row_elevation, row_start = np.unique(elements[:, 0], return_index=True)
        return cls(
            azimuth=elements[:, 1].copy(),
            row_elevation=row_elevation,
            row_start=np.append(row_start, len(elements)),
            element_of_channel=element_of_channel.ravel(),
            step_rad=2 * np.pi * radar.antennas.pitch_m / radar.chirp.wavelength_m,
        )


class Aperture(NamedTuple):
    """Tables that turn a range-Doppler cell's channels into the virtual array's elements."""

    element_of_channel: Int64[np.ndarray, " channel"]
    channel_weights: Complex64[np.ndarray, "channel range"]
    slot_weights: Complex64[np.ndarray, "slot unwrapped_doppler"]
    twins: Int64[np.ndarray, "pair 2"]
    """Channels that share an element, the second sampled one slot after the first."""

    @classmethod
    def focused(cls, info: RadarInfo, array: VirtualArray, ranges_m: Float64[np.ndarray, " range"]) -> "Aperture":
        """Focused at each range and corrected for motion, with duplicates averaged."""
        radar = info.radar
        loops, slots, receivers, _ = radar.frame_shape
        tx, rx = radar.antennas.tx_xyz_m[radar.slot_tx], radar.antennas.rx_xyz_m
        spread_m2 = ((tx**2).sum(axis=1)[:, None] + (rx**2).sum(axis=1)).ravel()
        curvature = 1 / np.maximum(ranges_m, NEAREST_FOCUS_M)
        if info.calibration and info.calibration.reflector_range_m:
            curvature -= 1 / info.calibration.reflector_range_m
        focus = np.exp(-1j * np.pi / radar.chirp.wavelength_m * np.outer(spread_m2, curvature))
        element = array.element_of_channel
        shares = np.bincount(element)[element]

        bins = np.arange((2 * MAX_WRAPS + 1) * loops) - MAX_WRAPS * loops - loops // 2
        motion = np.exp(-2j * np.pi * np.outer(np.arange(slots), bins) / (slots * loops))
        slot = np.arange(len(element)) // receivers
        twins = np.argwhere((element[:, None] == element) & (slot[:, None] + 1 == slot)).copy()
        return cls(element, (focus / shares[:, None]).astype(np.complex64), motion.astype(np.complex64), twins)

    @classmethod
    def upstream(cls, radar: Radar, array: VirtualArray) -> "Aperture":
        """As the RT-Pose authors do it: no correction, and the first of duplicate channels wins."""
        loops, slots, _, samples = radar.frame_shape
        weights = np.zeros((len(array.element_of_channel), samples), np.complex64)
        weights[np.unique(array.element_of_channel, return_index=True)[1]] = 1
        motion = np.ones((slots, (2 * MAX_WRAPS + 1) * loops), np.complex64)
        return cls(array.element_of_channel, weights, motion, np.empty((0, 2), np.int64))


@kernel
def fill_elements(
    aperture: Aperture,
    cube: Complex64[np.ndarray, "channel range doppler"],
    range_bin: Int64[np.ndarray, " cell"],
    doppler_bin: Int64[np.ndarray, " cell"],
    out: Float32[np.ndarray, "element 2 cell"],
) -> Int64[np.ndarray, " cell"]:
    """Write the cells' element signals, real then imaginary. Returns their signed, unwrapped Doppler bins."""
    element_of_channel, channel_weights, slot_weights, twins = aperture
    channels, _, loops = cube.shape
    slots, cells = len(slot_weights), len(range_bin)
    real, imag = np.empty((channels, cells), np.float32), np.empty((channels, cells), np.float32)
    for c in range(channels):
        for i in range(cells):
            r = np.uint32(range_bin[i])
            value = cube[c, r, np.uint32(doppler_bin[i])] * channel_weights[c, r]
            real[c, i], imag[c, i] = value.real, value.imag

    unwrapped = _unwrapped(twins, real, imag, doppler_bin - loops // 2, loops, slots)

    out[:] = 0
    cos, sin = np.empty(cells, np.float32), np.empty(cells, np.float32)
    receivers = channels // slots
    for slot in range(slots):
        for i in range(cells):
            weight = slot_weights[slot, unwrapped[i] + MAX_WRAPS * loops + loops // 2]
            cos[i], sin[i] = weight.real, weight.imag
        for c in range(slot * receivers, (slot + 1) * receivers):
            element = element_of_channel[c]
            for i in range(cells):
                out[element, 0, i] += real[c, i] * cos[i] - imag[c, i] * sin[i]
                out[element, 1, i] += real[c, i] * sin[i] + imag[c, i] * cos[i]
    return unwrapped


@kernel
def _unwrapped(
    twins: np.ndarray, real: np.ndarray, imag: np.ndarray, bins: np.ndarray, loops: int, slots: int
) -> np.ndarray:
    """Twins differ only by one slot's motion, which tells how often a speed has wrapped."""
    cells = len(bins)
    cross_real, cross_imag, energy = np.zeros((3, cells), np.float32)
    for pair in range(len(twins)):
        first, second = twins[pair, 0], twins[pair, 1]
        for i in range(cells):
            a, b, c, d = real[first, i], imag[first, i], real[second, i], imag[second, i]
            cross_real[i] += c * a + d * b
            cross_imag[i] += d * a - c * b
            energy[i] += a * a + b * b + c * c + d * d

    unwrapped, wrap_rad = bins.copy(), 2 * np.pi / slots
    for i in range(cells):
        cross = np.sqrt(np.float64(cross_real[i]) ** 2 + np.float64(cross_imag[i]) ** 2)
        # Next to zero speed lies clutter, whose multipath differs between twins for other reasons.
        if abs(bins[i]) <= 1 or 8 * cross <= energy[i]:
            continue
        excess_rad = np.arctan2(cross_imag[i], cross_real[i]) - wrap_rad * bins[i] / loops
        wraps = int(np.sign(excess_rad) * np.floor(abs(excess_rad) / wrap_rad + 0.5 - WRAP_BIAS))
        gain = cross * (np.cos(excess_rad - wraps * wrap_rad) - np.cos(excess_rad))
        noise = (energy[i] - 2 * cross) / (2 * len(twins))
        if abs(wraps) <= MAX_WRAPS and gain > WRAP_EVIDENCE * noise:
            unwrapped[i] += wraps * loops
    return unwrapped
