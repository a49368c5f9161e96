"""Point echoes straight from the FMCW equation, sharing no code or tables with the product."""

from dataclasses import dataclass

import numpy as np

C = 299_792_458.0
"""The speed of light, in m/s."""
PITCH_M = C / 76.8e9 / 2
# The places of the cascade's antennas, in pitches. It fires its transmitters from the last to the first.
TX_AZIMUTH = np.array([11, 10, 9, 32, 28, 24, 20, 16, 12, 8, 4, 0])
TX_ELEVATION = np.array([6, 4, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0])
RX_AZIMUTH = np.array([11, 12, 13, 14, 50, 51, 52, 53, 46, 47, 48, 49, 0, 1, 2, 3])


@dataclass(frozen=True)
class Waveform:
    """A chirp in SI units: `slope` in Hz/s, `sample_rate` and `start` in Hz, and the three times in seconds."""

    slope: float
    sample_rate: float
    idle: float
    adc_start: float
    ramp: float
    start: float = 77e9
    samples: int = 256
    loops: int = 64


PAPER = Waveform(slope=64.985e12, sample_rate=5e6, idle=5e-6, adc_start=5e-6, ramp=60e-6)
STUDIO = Waveform(slope=78.986e12, sample_rate=8e6, idle=6e-6, adc_start=6e-6, ramp=40e-6)


def echo(waveform, position, velocity=(0, 0, 0), amplitude=200.0):
    """Complex (loop, slot, rx, sample) of a point that passes `position` in the middle of the frame."""
    transmitters_m = np.stack([np.zeros(12), TX_AZIMUTH - 16, 3 - TX_ELEVATION], axis=1)[::-1] * PITCH_M
    receivers_m = np.stack([np.zeros(16), RX_AZIMUTH - 26.5, np.zeros(16)], axis=1) * PITCH_M
    chirps = waveform.loops * 12
    chirp_times_s = (np.arange(chirps).reshape(waveform.loops, 12) - chirps // 2) * (waveform.idle + waveform.ramp)
    places_m = np.asarray(position) + chirp_times_s[..., None] * np.asarray(velocity)
    way_out_m = np.linalg.norm(places_m - transmitters_m, axis=-1)[..., None]
    way_back_m = np.linalg.norm(places_m[:, :, None] - receivers_m, axis=-1)
    delay_s = (way_out_m + way_back_m)[..., None] / C

    sample_times_s = waveform.adc_start + np.arange(waveform.samples) / waveform.sample_rate
    frequency_hz = waveform.start + waveform.slope * sample_times_s
    cycles = frequency_hz * delay_s - waveform.slope * delay_s**2 / 2
    phase = (2 * np.pi * (cycles % 1)).astype(np.float32)
    return amplitude * (np.cos(phase) + 1j * np.sin(phase))


def radial(position, speed):
    """The velocity of a point that moves straight away from the radar at this speed."""
    return speed * np.asarray(position) / np.linalg.norm(position)


def digitised(signal, noise=5.0, seed=0):
    """A complex signal as an ADC gives it: int16 pairs of I and Q, with `noise` counts of noise."""
    pairs = np.stack([signal.real, signal.imag], axis=-1)
    noisy = pairs + noise * np.random.default_rng(seed).standard_normal(pairs.shape, dtype=np.float32)
    return np.rint(noisy).astype(np.int16)
