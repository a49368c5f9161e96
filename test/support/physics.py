"""Point echoes straight from the FMCW equation, sharing no code or tables with the product."""

from dataclasses import dataclass

import numpy as np

C = 299_792_458.0
PITCH_M = C / 76.8e9 / 2
TX_AZIMUTH = np.array([11, 10, 9, 32, 28, 24, 20, 16, 12, 8, 4, 0])
TX_ELEVATION = np.array([6, 4, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0])
RX_AZIMUTH = np.array([11, 12, 13, 14, 50, 51, 52, 53, 46, 47, 48, 49, 0, 1, 2, 3])


@dataclass(frozen=True)
class Waveform:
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
    w = waveform
    tx = np.stack([np.zeros(12), TX_AZIMUTH - 16, 3 - TX_ELEVATION], axis=1)[::-1] * PITCH_M
    rx = np.stack([np.zeros(16), RX_AZIMUTH - 26.5, np.zeros(16)], axis=1) * PITCH_M
    time = (np.arange(w.loops * 12).reshape(w.loops, 12) - w.loops * 6) * (w.idle + w.ramp)
    place = np.asarray(position) + time[..., None] * np.asarray(velocity)
    path = np.linalg.norm(place - tx, axis=-1)[..., None] + np.linalg.norm(place[:, :, None] - rx, axis=-1)
    delay = path[..., None] / C
    frequency = w.start + w.slope * (w.adc_start + np.arange(w.samples) / w.sample_rate)
    phase = (2 * np.pi * ((frequency * delay - w.slope * delay**2 / 2) % 1)).astype(np.float32)
    return amplitude * (np.cos(phase) + 1j * np.sin(phase))


def radial(position, speed):
    return speed * np.asarray(position) / np.linalg.norm(position)


def digitised(signal, noise=5.0, seed=0):
    pairs = np.stack([signal.real, signal.imag], axis=-1)
    noisy = pairs + noise * np.random.default_rng(seed).standard_normal(pairs.shape, dtype=np.float32)
    return np.rint(noisy).astype(np.int16)
