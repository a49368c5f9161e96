"""The point cloud: ordered-statistic CFAR over range and Doppler, then angles for what passes."""

import numpy as np
from jaxtyping import Complex64, Float32, Int16, Int64
from numpy.lib.stride_tricks import sliding_window_view

from rtpose_core.compute.parallel import THREADS, kernel, parallel_map, slices
from rtpose_core.frames.frames import RadarPoints
from rtpose_core.frames.grid import Cfar
from rtpose_core.rig.radar import RadarInfo
from rtpose_processing.points.angles import AngleFinder
from rtpose_processing.spectra.aperture import Aperture, VirtualArray
from rtpose_processing.spectra.range_doppler import RangeDoppler

BLIND_BINS = 4
"""Range bins at each end that hold the board's own leakage and the edge of its filter."""
DYNAMIC_RANGE = 1e-6
"""Window sidelobes reach this share of an echo's power, all along its range and its Doppler bin."""
SKIRT_BINS = 4
ROUNDING_NOISE = 2 / 12
"""The power that rounding I and Q to integers adds: no data has a lower floor."""
HANN_NOISE_BANDWIDTH = 1.5


class PointFinder:
    def __init__(self, info: RadarInfo, cfar: Cfar) -> None:
        self._radar, self._cfar = info.radar, cfar
        self._range_doppler = RangeDoppler(info)
        array = VirtualArray.of(info.radar)
        aperture = Aperture.focused(info, array, self._range_doppler.ranges_m)
        self._angles = AngleFinder(array, aperture, cfar.beam_threshold_db)
        loops, _, _, samples = info.radar.frame_shape
        self._least_noise = ROUNDING_NOISE * HANN_NOISE_BANDWIDTH**2 / (loops * samples)

    def __call__(self, samples: Int16[np.ndarray, "loop slot rx sample 2"]) -> RadarPoints:
        cube = self._range_doppler(samples)
        parts = slices(cube.shape[1], -(-cube.shape[1] // THREADS))
        power = np.concatenate(parallel_map(lambda part: _separate_still(cube, part.start, part.stop), parts))
        # The lower quartile, since a walking body can fill half of the Doppler bins at its range.
        noise = np.maximum(np.sort(power, axis=1)[:, power.shape[1] // 4], self._least_noise)
        range_bin, doppler_bin = self._cells(power, noise)
        peaks = self._angles(cube, range_bin, doppler_bin)

        chirp = self._radar.chirp
        forward = np.sqrt(np.maximum(1 - peaks.u**2 - peaks.w**2, 0))
        xyz = np.stack([forward, peaks.u, peaks.w], axis=1) * peaks.range_bin[:, None] * chirp.range_resolution_m
        snr_db = 10 * np.log10(peaks.power / noise[range_bin[peaks.cell]] * self._angles.noise_gain)
        (seen,) = np.nonzero(self._radar.antennas.sees(*xyz.T) & (snr_db > self._cfar.beam_threshold_db))
        order = seen[np.argsort(-snr_db[seen], kind="stable")]
        return RadarPoints(
            xyz_m=xyz[order].astype(np.float32),
            velocity_mps=(peaks.doppler_bin[order] * chirp.velocity_resolution_mps).astype(np.float32),
            snr_db=snr_db[order].astype(np.float32),
            coherence=peaks.coherence[order].astype(np.float32),
        )

    def _cells(
        self, power: Float32[np.ndarray, "range doppler"], noise: Float32[np.ndarray, " range"]
    ) -> tuple[Int64[np.ndarray, " cell"], Int64[np.ndarray, " cell"]]:
        """Every still cell above the threshold, and the strongest moving ones."""
        still = power.shape[1] // 2
        moving = power.copy()
        moving[:, still] = 0
        nearby = sliding_window_view(np.pad(moving.max(axis=1), SKIRT_BINS), 2 * SKIRT_BINS + 1).max(axis=1)
        sidelobes = DYNAMIC_RANGE * np.maximum(power.max(axis=0), nearby[:, None])
        passed = power > np.maximum(noise[:, None] * 10 ** (self._cfar.cell_threshold_db / 10), sidelobes)
        passed[:BLIND_BINS] = passed[-BLIND_BINS:] = False
        candidates = moving[passed & (moving > 0)]
        if len(candidates) > self._cfar.max_moving_cells:
            # Ranked after the loss with distance is undone, so that a near body cannot crowd out a far one.
            rank = moving * passed * np.arange(len(power), dtype=np.float32)[:, None] ** 4
            keep = rank >= np.partition(rank.ravel(), -self._cfar.max_moving_cells)[-self._cfar.max_moving_cells]
            keep[:, still] = True
            passed &= keep
        range_bin, doppler_bin = np.nonzero(passed)
        return range_bin.copy(), doppler_bin.copy()


@kernel
def _separate_still(
    cube: Complex64[np.ndarray, "channel range doppler"], first: int, last: int
) -> Float32[np.ndarray, "range doppler"]:
    """Take still echoes out of the bins beside zero speed, in place, and return the mean power of channels."""
    channels, _, loops = cube.shape
    power = np.zeros((last - first, loops), np.float32)
    for c in range(channels):
        for r in range(first, last):
            leak = np.float32(0.5) * cube[c, r, loops // 2]
            cube[c, r, loops // 2 - 1] += leak
            cube[c, r, loops // 2 + 1] += leak
            for d in range(loops):
                power[r - first, d] += cube[c, r, d].real ** 2 + cube[c, r, d].imag ** 2
    return power / np.float32(channels)
