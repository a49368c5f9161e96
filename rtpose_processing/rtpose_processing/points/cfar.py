"""The point cloud: ordered-statistic CFAR over range and Doppler, then angles for what passes."""

import numpy as np
from jaxtyping import Bool, Float32, Int16, Int64
from numpy.lib.stride_tricks import sliding_window_view

from rtpose_core.compute.parallel import leaf_kernel, parallel_map
from rtpose_core.frames.frames import RadarPoints
from rtpose_core.frames.grid import Cfar
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.points.angles import AngleFinder
from rtpose_processing.spectra.aperture import Aperture, VirtualArray
from rtpose_processing.spectra.range_doppler import BLIND_BINS, Cube, RangeDoppler

DYNAMIC_RANGE = 1e-6
"""Window sidelobes reach this share of an echo's power, all along its range and its Doppler bin."""
MAIN_LOBE_BINS = 4
"""An echo spreads over up to this many range bins to each side, and so do its Doppler sidelobes."""
ROUNDING_NOISE = 2 / 12
"""The power that rounding I and Q to integers adds: no data has a lower floor."""
HANN_NOISE_BANDWIDTH = 1.5


class PointFinder:
    """Finds the points in a frame of ADC. A cell is one range bin at one Doppler bin, and may give several points."""

    def __init__(self, info: RadarInfo, cfar: Cfar) -> None:
        self._radar = info.radar
        self._cfar = cfar
        self._range_doppler = RangeDoppler(info)
        array = VirtualArray.of(info.radar)
        aperture = Aperture.focused(info, array, self._range_doppler.ranges_m)
        self._angles = AngleFinder(array, aperture, cfar.beam_threshold_db)
        loops, _, _, samples = info.radar.frame_shape
        self._least_noise = ROUNDING_NOISE * HANN_NOISE_BANDWIDTH**2 / (loops * samples)

    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> RadarPoints:
        cube, power = self._spectra(samples)
        loops = power.shape[1]
        # The noise is the lower quartile, since a walking body can fill half of the Doppler bins at its range.
        noise = np.maximum(np.sort(power, axis=1)[:, loops // 4], self._least_noise)
        range_bin, doppler_bin = self._detected_cells(power, noise)
        peaks = self._angles(cube, range_bin, doppler_bin)

        chirp = self._radar.chirp
        forward = np.sqrt(np.maximum(1 - peaks.u**2 - peaks.w**2, 0))
        directions = np.stack([forward, peaks.u, peaks.w], axis=1)
        xyz_m = directions * peaks.range_bin[:, None] * chirp.range_resolution_m
        snr_db = 10 * np.log10(peaks.power / noise[range_bin[peaks.cell]] * self._angles.noise_gain)
        kept = np.flatnonzero(self._radar.antennas.sees(*xyz_m.T) & (snr_db > self._cfar.beam_threshold_db))
        order = kept[np.argsort(-snr_db[kept], kind="stable")]
        return RadarPoints(
            xyz_m=xyz_m[order].astype(np.float32),
            velocity_mps=(peaks.doppler_bin[order] * chirp.velocity_resolution_mps).astype(np.float32),
            snr_db=snr_db[order].astype(np.float32),
            coherence=peaks.coherence[order].astype(np.float32),
        )

    def _spectra(
        self, samples: Int16[np.ndarray, "loop slot rx sample 2"]
    ) -> tuple[Cube, Float32[np.ndarray, "range doppler"]]:
        """Each channel's spectrum, with still echoes only at zero speed, and the mean power of the channels."""
        cube = self._range_doppler.buffer()

        def summed_power(channels: slice) -> np.ndarray:
            power = np.zeros(cube.shape[1:], np.float32)
            for part in self._range_doppler.fill(cube, samples, channels):
                _separate_still(part, power)
            return power

        powers = parallel_map(summed_power, self._range_doppler.tasks)
        return cube, np.sum(powers, axis=0) / np.float32(len(cube))

    def _detected_cells(
        self, power: Float32[np.ndarray, "range doppler"], noise: Float32[np.ndarray, " range"]
    ) -> tuple[Int64[np.ndarray, " cell"], Int64[np.ndarray, " cell"]]:
        """The range and Doppler bins of every still cell above the threshold, and of the strongest moving ones."""
        still_bin = power.shape[1] // 2
        moving_power = power.copy()
        moving_power[:, still_bin] = 0
        threshold = noise[:, None] * 10 ** (self._cfar.cell_threshold_db / 10)
        detected = power > np.maximum(threshold, _sidelobe_power(power, moving_power))
        detected[:BLIND_BINS] = False
        detected[-BLIND_BINS:] = False

        most = self._cfar.max_moving_cells
        if np.count_nonzero(detected & (moving_power > 0)) > most:
            kept = _strongest_cells(np.where(detected, moving_power, np.float32(0)), most)
            kept[:, still_bin] = True
            detected &= kept
        range_bin, doppler_bin = np.nonzero(detected)
        return range_bin.copy(), doppler_bin.copy()  # the copies are contiguous, as the kernels expect


def _sidelobe_power(
    power: Float32[np.ndarray, "range doppler"], moving_power: Float32[np.ndarray, "range doppler"]
) -> Float32[np.ndarray, "range doppler"]:
    """The most that the sidelobes of other cells can put into each cell."""
    strongest_at_speed = power.max(axis=0)
    strongest_at_range = np.pad(moving_power.max(axis=1), MAIN_LOBE_BINS)
    strongest_near_range = sliding_window_view(strongest_at_range, 2 * MAIN_LOBE_BINS + 1).max(axis=1)
    return DYNAMIC_RANGE * np.maximum(strongest_at_speed, strongest_near_range[:, None])


def _strongest_cells(power: Float32[np.ndarray, "range doppler"], count: int) -> Bool[np.ndarray, "range doppler"]:
    """Echoes weaken with the fourth power of range. That is undone, so that a near body cannot crowd out a far one."""
    strength = power * np.arange(len(power), dtype=np.float32)[:, None] ** 4
    return strength >= np.partition(strength.ravel(), -count)[-count]


@leaf_kernel
def _separate_still(cube: Cube, power: Float32[np.ndarray, "range doppler"]) -> None:
    """Take still echoes out of the bins beside zero speed, in place, and add each channel's power to `power`."""
    channels, ranges, loops = cube.shape
    still_bin = loops // 2
    for channel in range(channels):
        spectrum = cube[channel]
        for range_bin in range(ranges):
            # The Hann window puts minus one half of a still echo into each of the two neighbouring bins.
            leak = np.float32(0.5) * spectrum[range_bin, still_bin]
            spectrum[range_bin, still_bin - 1] += leak
            spectrum[range_bin, still_bin + 1] += leak
        for range_bin in range(ranges):
            for doppler_bin in range(loops):
                value = spectrum[range_bin, doppler_bin]
                power[range_bin, doppler_bin] += value.real * value.real + value.imag * value.imag
