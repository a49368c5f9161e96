"""Colours for a radar's points: blue for those that approach, grey for still ones, and red for those that recede."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, UInt8

FASTEST_MPS = 1.0
"""Points that are faster than this have the same colour."""

Palette = Sequence[tuple[int, int, int]]
"""Red, green and blue at evenly spaced velocities, from approaching at `FASTEST_MPS` to receding at it."""


def velocity_colours(velocities_mps: Float[np.ndarray, " point"], palette: Palette) -> UInt8[np.ndarray, "point rgb"]:
    stops_mps = np.linspace(-FASTEST_MPS, FASTEST_MPS, len(palette))
    channels = [np.interp(velocities_mps, stops_mps, channel) for channel in np.transpose(palette)]
    return np.column_stack(channels).astype(np.uint8)
