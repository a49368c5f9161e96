"""Adds the faults of real radars to sound ADC samples."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Int16

from rtpose_core.rig.radar import RadarInfo

Samples = Int16[np.ndarray, "loop slot rx sample 2"]


def clipping_gain(samples: Samples, share: float, rail: int = 32767) -> float:
    """The gain at which that share of the values passes the ADC's limit, `rail`."""
    return rail / float(np.quantile(np.abs(samples[::8]), 1 - share))


def clipped(samples: Samples, share: float, rail: int = 32767) -> Samples:
    """The gain is raised until that share of the values is clipped."""
    amplified = samples * np.float32(clipping_gain(samples, share, rail))
    return np.rint(amplified).clip(-rail - 1, rail).astype(np.int16)


def with_bursts(samples: Samples, share: float, length: int, seed: int = 0) -> Samples:
    """Another radar's sweep crosses that share of the chirps, at a random time in each."""
    rng = np.random.default_rng([seed, int(samples[0].sum()) % 1000])
    loops, slots, receivers, chirp_samples, _ = samples.shape
    damaged = samples.copy()
    sweep_rad = np.pi * (np.arange(length) - length / 2) ** 2 / length + np.arange(receivers)[:, None]
    for loop, slot in np.argwhere(rng.random((loops, slots)) < share):
        start = rng.integers(chirp_samples - length + 1)
        phase = sweep_rad + rng.uniform(0, 2 * np.pi)
        burst = 8000 * np.stack([np.cos(phase), np.sin(phase)], axis=-1)
        damaged[loop, slot, :, start : start + length] += burst.astype(np.int16)
    return damaged


def with_dead(
    samples: Samples, slots: Sequence[int] = (), receivers: Sequence[int] = (), noise_counts: float = 15
) -> Samples:
    """The transmitters of these slots, and these receivers, give only noise."""
    dead = np.zeros(samples.shape[1:3], bool)
    dead[list(slots)] = True
    dead[:, list(receivers)] = True
    broken = samples.copy()
    broken[:, dead] = noise_counts * np.random.default_rng(0).standard_normal(broken[:, dead].shape, np.float32)
    return broken


def miscalibrated(info: RadarInfo, error_deg: float) -> RadarInfo:
    """Each transmitter and each receiver gets a phase error. Together they spread by about this much."""
    assert info.calibration
    phases = np.array(info.calibration.phase_rad)
    rng = np.random.default_rng(1)
    errors = rng.standard_normal((len(phases), 1)) + rng.standard_normal(phases.shape[1])
    phases += np.radians(error_deg) * errors / np.sqrt(2)
    calibration = info.calibration.model_copy(update={"phase_rad": phases.tolist()})
    return info.model_copy(update={"calibration": calibration})
