"""The radar front end written plainly and slowly, in float64. The tuned path is held to it."""

import itertools

import numpy as np
import scipy.io

from support.physics import PITCH_M, RX_AZIMUTH, TX_AZIMUTH, TX_ELEVATION, C

AZIMUTH = (TX_AZIMUTH[::-1, None] + RX_AZIMUTH).ravel()
ELEVATION = np.repeat(TX_ELEVATION[::-1], 16)


def calibrated(frame, mat_file, waveform):
    """TI's frequency and phase calibration, as complex (loop, slot, rx, sample)."""
    file = scipy.io.loadmat(mat_file, simplify_cells=True)
    bins, peaks = file["calibResult"]["RangeMat"].astype(float)[::-1], file["calibResult"]["PeakValMat"][::-1]
    rates = file["params"]["Sampling_Rate_sps"] / waveform.sample_rate
    k = (bins - bins[0, 0]) * rates * waveform.slope / (file["params"]["Slope_MHzperus"] * 1e12)
    phase = peaks[0, 0] / peaks
    ramp = np.exp(-2j * np.pi * k[..., None] * np.arange(waveform.samples) / (5 * waveform.samples))
    return (frame @ [1, 1j]) * ramp * (phase / abs(phase))[..., None]


def range_doppler(signal, doppler_window=1.0):
    """(Doppler, channel, range), unscaled."""
    loops, _, _, samples = signal.shape
    window = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(1, samples + 1) / (samples + 1))
    ranges = np.fft.fft((signal - signal.mean(axis=-1, keepdims=True)) * window).reshape(loops, -1, samples)
    return np.fft.fftshift(np.fft.fft(ranges * np.reshape(doppler_window, (-1, 1, 1)), axis=0), axes=0)


def authors_polar(channels):
    """One Doppler bin's (channel, range) as the authors' (range, azimuth, elevation)."""
    aperture = np.zeros((channels.shape[1], 86, 7), complex)
    for channel in reversed(range(len(channels))):  # the lowest channel wins a shared cell
        aperture[:, AZIMUTH[channel], ELEVATION[channel]] = channels[channel]
    return np.fft.fftshift(np.fft.fft2(aperture, (128, 32)), axes=(1, 2))


def authors_cartesian(polar, z, y, x):
    """The authors' resampling at broadcast coordinates, extrapolation and all."""
    z, y, x = np.broadcast_arrays(z - 1e-12, -y - 0.15703125 - 1e-12, x)
    bins = np.array(
        [
            np.sqrt(x**2 + y**2 + z**2) / 0.0453125,
            (np.degrees(np.arctan2(y, x)) + 60) / 0.9375,
            (np.degrees(np.arctan2(z, np.hypot(x, y))) + 30) / 1.875,
        ]
    )
    whole, part = np.floor(bins).astype(int), bins % 1
    inside = ((whole >= 1) & (whole < np.reshape(polar.shape, (3, 1, 1, 1)) - 1)).all(axis=0)
    total = np.zeros(x.shape, complex)
    for corner in itertools.product((0, 1), repeat=3):
        back = np.reshape(corner, (3, 1, 1, 1))
        total += np.where(back, -part, 1 + part).prod(axis=0) * polar[tuple((whole - back) * inside)]
    return np.where(inside, total, 1)


def network_input(magnitude):
    return np.maximum(magnitude - 1, 0) / (1e8 - 1) / 10


def beam(cube, waveform, range_bin, u, w):
    """Every Doppler bin of one beam in true geometry: focused, corrected for TDM, with duplicates averaged."""
    loops, middle_hz = (
        len(cube),
        waveform.start + waveform.slope * (waveform.adc_start + waveform.samples / waveform.sample_rate / 2),
    )
    range_m, wavenumber = (
        range_bin * C * waveform.sample_rate / (2 * waveform.slope * waveform.samples),
        2 * np.pi * middle_hz / C,
    )
    tx_m2 = ((TX_AZIMUTH - 16) ** 2 + (TX_ELEVATION - 3) ** 2)[::-1, None] * PITCH_M**2
    curvature_m = (tx_m2 + (RX_AZIMUTH - 26.5) ** 2 * PITCH_M**2).ravel() / (2 * range_m)
    steering = np.exp(-1j * wavenumber * (curvature_m + PITCH_M * (w * ELEVATION - u * AZIMUTH)))
    motion = np.exp(-2j * np.pi * np.outer(np.arange(loops) - loops // 2, np.arange(192) // 16) / (12 * loops))
    shares = ((AZIMUTH[:, None] == AZIMUTH) & (ELEVATION[:, None] == ELEVATION)).sum(axis=1)
    return np.abs((cube[:, :, range_bin] * motion) @ (steering / shares)) / 134
