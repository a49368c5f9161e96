"""Random draws that bodies, things and rooms share."""

import numpy as np
from jaxtyping import Complex128, Float64


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """A value whose logarithm is uniform, which suits a range that spans a large factor."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def with_random_phases(
    rng: np.random.Generator, strengths: Float64[np.ndarray, " scatterer"]
) -> Complex128[np.ndarray, " scatterer"]:
    return strengths * np.exp(2j * np.pi * rng.random(len(strengths)))
