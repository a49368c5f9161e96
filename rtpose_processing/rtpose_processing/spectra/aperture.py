"""From channels to the virtual array: near-field focus, aliased speeds, and the correction for motion.

A channel is one transmitter with one receiver. It acts as a single antenna, an element, at the sum of their positions.
Two channels overlap if they have the same element. The transmitters take turns (TDM), so a moving target adds a phase
from one slot to the next. That phase must be removed before beams are formed.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Complex64, Complex128, Float32, Float64, Int64

from rtpose_core.compute.parallel import inner_kernel, kernel
from rtpose_core.rig.radar import Radar, RadarInfo

MAX_WRAPS = 2
"""Speeds are resolved up to this many Doppler spans beyond the unambiguous one."""
WRAP_BIAS = 0.15
"""How far past halfway to the next hypothesis the evidence must lie. It absorbs leftover curvature."""
WRAP_EVIDENCE = 3.0
"""The log likelihood ratio needed to call a cell aliased."""
LEAST_CORRELATION = 1 / 8
"""Of overlapping channels, as a share of their energy. Equal signals give 1/2, and under this limit a cell is noise."""
NEAREST_FOCUS_M = 0.3


@dataclass(frozen=True)
class VirtualArray:
    """The distinct sums of a TX and an RX position, sorted by row and then by azimuth.

    An echo from direction cosines u (along y) and w (along z) has the phase step_rad (w elevation - u azimuth).
    """

    azimuth: Int64[np.ndarray, " element"]
    """In steps of the antennas' pitch, like `row_elevation`."""
    row_elevation: Int64[np.ndarray, " row"]
    row_start: Int64[np.ndarray, " row+1"]
    """The index of each row's first element, and then the number of elements."""
    element_of_channel: Int64[np.ndarray, " channel"]
    step_rad: float

    @classmethod
    def of(cls, radar: Radar) -> "VirtualArray":
        sums = np.array(radar.antennas.tx)[radar.slot_tx, None] + np.array(radar.antennas.rx)
        elevation_and_azimuth = sums.reshape(-1, 2)[:, ::-1]
        elements, element_of_channel = np.unique(elevation_and_azimuth, axis=0, return_inverse=True)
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
    """They focus the array at each range, and average the channels of an element."""
    slot_weights: Complex64[np.ndarray, "slot unwrapped_doppler"]
    """They undo the phase that a speed adds to each slot. The second axis reaches `MAX_WRAPS` spans to each side."""
    overlaps: Int64[np.ndarray, "pair 2"]
    """Pairs of channels that share an element, of which the second is sampled one slot after the first."""

    @classmethod
    def focused(cls, info: RadarInfo, array: VirtualArray, ranges_m: Float64[np.ndarray, " range"]) -> "Aperture":
        """Focused at each range and corrected for motion, with overlapping channels averaged."""
        loops, slots, receivers, _ = info.radar.frame_shape
        element = array.element_of_channel
        channels_in_element = np.bincount(element)[element]
        channel_weights = _focus(info, ranges_m) / channels_in_element[:, None]

        bins = np.arange((2 * MAX_WRAPS + 1) * loops) - MAX_WRAPS * loops - loops // 2
        slot_weights = np.exp(-2j * np.pi * np.outer(np.arange(slots), bins) / (slots * loops))

        slot = np.arange(len(element)) // receivers
        same_element = element[:, None] == element
        next_slot = slot[:, None] + 1 == slot
        overlaps = np.argwhere(same_element & next_slot).copy()  # the copy is contiguous, as the kernels expect
        return cls(element, channel_weights.astype(np.complex64), slot_weights.astype(np.complex64), overlaps)

    @classmethod
    def upstream(cls, radar: Radar, array: VirtualArray) -> "Aperture":
        """As the RT-Pose authors do it: with no correction, and with only the first channel of each element."""
        loops, slots, _, samples = radar.frame_shape
        _, first_channels = np.unique(array.element_of_channel, return_index=True)
        channel_weights = np.zeros((len(array.element_of_channel), samples), np.complex64)
        channel_weights[first_channels] = 1
        slot_weights = np.ones((slots, (2 * MAX_WRAPS + 1) * loops), np.complex64)
        return cls(array.element_of_channel, channel_weights, slot_weights, overlaps=np.empty((0, 2), np.int64))


def _focus(info: RadarInfo, ranges_m: Float64[np.ndarray, " range"]) -> Complex128[np.ndarray, "channel range"]:
    """Phases that flatten the curved wavefront of a near echo.

    For an antenna at a distance d from the middle, the path to a target at range r is longer by d^2 / 2r.
    """
    radar = info.radar
    tx_m2 = (radar.antennas.tx_xyz_m[radar.slot_tx] ** 2).sum(axis=1)
    rx_m2 = (radar.antennas.rx_xyz_m**2).sum(axis=1)
    channel_m2 = (tx_m2[:, None] + rx_m2).ravel()
    curvature = 1 / np.maximum(ranges_m, NEAREST_FOCUS_M)
    if info.calibration and info.calibration.reflector_range_m:  # the calibration has already removed this much
        curvature -= 1 / info.calibration.reflector_range_m
    return np.exp(-1j * np.pi / radar.chirp.wavelength_m * np.outer(channel_m2, curvature))


def fill_elements(
    aperture: Aperture,
    cube: Complex64[np.ndarray, "channel range doppler"],
    range_bin: Int64[np.ndarray, " cell"],
    doppler_bin: Int64[np.ndarray, " cell"],
    out: Float32[np.ndarray, "element 2 cell"],
) -> Int64[np.ndarray, " cell"]:
    """Write the cells' element signals, real then imaginary. Returns their signed, unwrapped Doppler bins."""
    real, imag = _focused_cells(cube, aperture.channel_weights, range_bin, doppler_bin)
    return combine_channels(aperture, real, imag, doppler_bin, cube.shape[-1], out)


@kernel
def _focused_cells(
    cube: Complex64[np.ndarray, "channel range doppler"],
    channel_weights: Complex64[np.ndarray, "channel range"],
    range_bin: Int64[np.ndarray, " cell"],
    doppler_bin: Int64[np.ndarray, " cell"],
) -> tuple[Float32[np.ndarray, "channel cell"], Float32[np.ndarray, "channel cell"]]:
    channels = len(cube)
    cells = len(range_bin)
    # Focus each channel. With unsigned indices, Numba does not test for negative ones.
    real = np.empty((channels, cells), np.float32)
    imag = np.empty((channels, cells), np.float32)
    for channel in range(channels):
        for cell in range(cells):
            at_range = np.uint32(range_bin[cell])
            value = cube[channel, at_range, np.uint32(doppler_bin[cell])] * channel_weights[channel, at_range]
            real[channel, cell], imag[channel, cell] = value.real, value.imag
    return real, imag


@kernel
def combine_channels(
    aperture: Aperture,
    real: Float32[np.ndarray, "channel cell"],
    imag: Float32[np.ndarray, "channel cell"],
    doppler_bin: Int64[np.ndarray, " cell"],
    loops: int,
    out: Float32[np.ndarray, "element 2 cell"],
) -> Int64[np.ndarray, " cell"]:
    """`fill_elements`, for channels that `channel_weights` have already focused."""
    element_of_channel, _, slot_weights, overlaps = aperture
    channels, cells = real.shape
    slots = len(slot_weights)
    unwrapped = np.empty(cells, np.int64)
    _unwrap(overlaps, real, imag, doppler_bin, loops, slots, np.empty((3, cells), np.float32), unwrapped)

    # Undo each slot's motion, and add its channels to their elements.
    for element in range(len(out)):
        for cell in range(cells):
            out[element, 0, cell] = out[element, 1, cell] = 0
    turn = np.empty((2, cells), np.float32)
    cos, sin = turn[0], turn[1]
    receivers = channels // slots
    for slot in range(slots):
        for cell in range(cells):
            weight = slot_weights[slot, unwrapped[cell] + MAX_WRAPS * loops + loops // 2]
            cos[cell], sin[cell] = weight.real, weight.imag
        for channel in range(slot * receivers, (slot + 1) * receivers):
            element = element_of_channel[channel]
            for cell in range(cells):
                out[element, 0, cell] += real[channel, cell] * cos[cell] - imag[channel, cell] * sin[cell]
                out[element, 1, cell] += real[channel, cell] * sin[cell] + imag[channel, cell] * cos[cell]
    return unwrapped


@inner_kernel
def _unwrap(
    overlaps: Int64[np.ndarray, "pair 2"],
    real: Float32[np.ndarray, "channel cell"],
    imag: Float32[np.ndarray, "channel cell"],
    doppler_bin: Int64[np.ndarray, " cell"],
    loops: int,
    slots: int,
    sums: Float32[np.ndarray, "3 cell"],
    unwrapped: Int64[np.ndarray, " cell"],
) -> None:
    """Fills in the signed Doppler bins, with whole spans added where the speed is beyond the alias limit.

    Overlapping channels differ only by the motion during one slot, and their phase shows how often a speed has wrapped.
    """
    cells = len(doppler_bin)
    cross_real, cross_imag, energy = sums[0], sums[1], sums[2]
    for cell in range(cells):
        cross_real[cell] = cross_imag[cell] = energy[cell] = 0
    for pair in range(len(overlaps)):
        first, second = overlaps[pair, 0], overlaps[pair, 1]
        for cell in range(cells):
            # The cross product is (c + jd) times the conjugate of (a + jb).
            a, b = real[first, cell], imag[first, cell]
            c, d = real[second, cell], imag[second, cell]
            cross_real[cell] += c * a + d * b
            cross_imag[cell] += d * a - c * b
            energy[cell] += a * a + b * b + c * c + d * d

    wrap_rad = 2 * np.pi / slots  # the phase that each wrap adds to a slot
    for cell in range(cells):
        signed_bin = doppler_bin[cell] - loops // 2
        unwrapped[cell] = signed_bin
        cross = math.sqrt(np.float64(cross_real[cell]) ** 2 + np.float64(cross_imag[cell]) ** 2)
        # Next to zero speed lies clutter, whose multipath differs between overlapping channels for other reasons.
        if -1 <= signed_bin <= 1 or cross <= LEAST_CORRELATION * energy[cell]:
            continue
        excess_rad = math.atan2(cross_imag[cell], cross_real[cell]) - wrap_rad * signed_bin / loops
        wraps = math.floor(abs(excess_rad) / wrap_rad + 0.5 - WRAP_BIAS)
        if not 0 < wraps <= MAX_WRAPS:
            continue
        if excess_rad < 0:
            wraps = -wraps
        # How much better that many wraps explain the phase than none do.
        gain = cross * (math.cos(excess_rad - wraps * wrap_rad) - math.cos(excess_rad))
        noise = (energy[cell] - 2 * cross) / (2 * len(overlaps))
        if gain > WRAP_EVIDENCE * noise:
            unwrapped[cell] += wraps * loops
