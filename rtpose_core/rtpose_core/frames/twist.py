"""How a radar moves over the ground."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float64


class RadarTwist(NamedTuple):
    """Both are along the radar's own axes, and the velocity is that of the radar itself."""

    velocity_mps: Float64[np.ndarray, "3"]
    turning_radps: Float64[np.ndarray, "3"]
