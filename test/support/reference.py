"""The radar front end written plainly and slowly, in float64. The tuned path is held to it."""

import itertools

import numpy as np
import scipy.io

from support.physics import PITCH_M, RX_AZIMUTH, TX_AZIMUTH, TX_ELEVATION, C

AZIMUTH = (TX_AZIMUTH[::-1, None] + RX_AZIMUTH).ravel()
ELEVATION = np.repeat(TX_ELEVATION[::-1], 16)
"""The place of each of the 192 channels in the virtual array."""


def calibrated(frame, mat_file, waveform):
    """TI's frequency and phase calibration, as complex (loop, slot, rx, sample)."""
    file = scipy.io.loadmat(mat_file, simplify_cells=True)
    peak_bins = file["calibResult"]["RangeMat"].astype(float)[::-1]
    peak_values = file["calibResult"]["PeakValMat"][::-1]
    rate_ratio = file["params"]["Sampling_Rate_sps"] / waveform.sample_rate
    calibration_slope = file["params"]["Slope_MHzperus"] * 1e12
    shift_bins = (peak_bins - peak_bins[0, 0]) * rate_ratio * waveform.slope / calibration_slope
    transform_size = 5 * waveform.samples  # TI finds the peaks in a transform that is padded fivefold.
    frequency_correction = np.exp(-2j * np.pi * shift_bins[..., None] * np.arange(waveform.samples) / transform_size)
    gains = peak_values[0, 0] / peak_values
    phase_correction = gains / abs(gains)
    return (frame @ [1, 1j]) * frequency_correction * phase_correction[..., None]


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
    range_bin = np.sqrt(x**2 + y**2 + z**2) / 0.0453125
    azimuth_bin = (np.degrees(np.arctan2(y, x)) + 60) / 0.9375
    elevation_bin = (np.degrees(np.arctan2(z, np.hypot(x, y))) + 30) / 1.875
    bins = np.array([range_bin, azimuth_bin, elevation_bin])
    floors = np.floor(bins).astype(int)
    fractions = bins % 1
    inside = ((floors >= 1) & (floors < np.reshape(polar.shape, (3, 1, 1, 1)) - 1)).all(axis=0)
    total = np.zeros(x.shape, complex)
    # On each axis the authors take the bin at the floor and the one before it, so they extrapolate.
    for corner in itertools.product((0, 1), repeat=3):
        steps_back = np.reshape(corner, (3, 1, 1, 1))
        weights = np.where(steps_back == 1, -fractions, 1 + fractions).prod(axis=0)
        indices = np.where(inside, floors - steps_back, 0)
        total += weights * polar[tuple(indices)]
    return np.where(inside, total, 1)


def network_input(magnitude):
    """The scaling that the authors apply before their network."""
    return np.maximum(magnitude - 1, 0) / (1e8 - 1) / 10


def beam(cube, waveform, range_bin, u, w):
    """Every Doppler bin of one beam in true geometry: focused, corrected for TDM, with duplicates averaged.

    `u` and `w` are the beam's direction cosines along y and z.
    """
    loops = len(cube)
    middle_s = waveform.adc_start + waveform.samples / waveform.sample_rate / 2
    wavenumber = 2 * np.pi * (waveform.start + waveform.slope * middle_s) / C
    range_m = range_bin * C * waveform.sample_rate / (2 * waveform.slope * waveform.samples)

    tx_squared_m2 = ((TX_AZIMUTH - 16) ** 2 + (TX_ELEVATION - 3) ** 2)[::-1, None] * PITCH_M**2
    rx_squared_m2 = (RX_AZIMUTH - 26.5) ** 2 * PITCH_M**2
    curvature_m = (tx_squared_m2 + rx_squared_m2).ravel() / (2 * range_m)
    steering = np.exp(-1j * wavenumber * (curvature_m + PITCH_M * (w * ELEVATION - u * AZIMUTH)))

    doppler_bins = np.arange(loops) - loops // 2
    slots = np.arange(192) // 16
    motion_correction = np.exp(-2j * np.pi * np.outer(doppler_bins, slots) / (12 * loops))
    channels_at_place = ((AZIMUTH[:, None] == AZIMUTH) & (ELEVATION[:, None] == ELEVATION)).sum(axis=1)
    distinct_places = 134
    return np.abs((cube[:, :, range_bin] * motion_correction) @ (steering / channels_at_place)) / distinct_places
