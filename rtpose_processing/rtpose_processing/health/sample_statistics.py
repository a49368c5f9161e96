"""One quick pass over a frame's samples, which gathers what the search for clipping and bursts needs."""

import math
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float32, Int16, Int32, UInt32

from rtpose_core.compute.parallel import leaf_kernel

FULL_SCALE = 2**15
CLIPPING_COUNTS = 32_000
"""A value this large is taken to be clipped."""
PROBES = 4096
"""At least this many steps are sampled to learn their usual size."""
GOLDEN_RATIO = 0.618034
MEDIAN_IN_SIGMAS = 0.6745
"""The median magnitude of Gaussian noise, in standard deviations."""
LEAST_SIGMA = 2.0

ChirpValues = Int16[np.ndarray, "loop channel value"]
"""A chirp's values are the I and the Q of each sample in turn."""
ValueMask = Bool[np.ndarray, "loop channel value"]


def read_only(values: ChirpValues) -> ChirpValues:
    """Makes the array read-only. Numba would compile each kernel twice if it met both kinds of array."""
    values.flags.writeable = False
    return values


class SampleStatistics(NamedTuple):
    """The sizes of a frame's values and of its steps.

    A step is the change of a sample's I or Q from one loop to the next, so still echoes have no part in it.
    Loops are read in pairs, so that each is read once. The two loops of a pair share their peak and their largest step.
    """

    peak: Int16[np.ndarray, "loop channel"]
    """The largest magnitude of an I or Q. A negative value counts one less, so that -32768 fits."""
    largest_step: Int16[np.ndarray, "loop channel"]
    step_sigma: Float32[np.ndarray, " channel"]
    """The spread of the steps, from noise and all that moves. It comes from their median, which bursts hardly move."""

    @classmethod
    def of(cls, values: ChirpValues) -> "SampleStatistics":
        loops, channels, count = values.shape
        pairs = (loops + 1) // 2
        probes_per_pair = math.ceil(PROBES / (pairs * channels))
        # Steps of the golden ratio scatter the probes evenly along the chirp.
        places = (np.arange(pairs * probes_per_pair) * GOLDEN_RATIO % 1 * count).astype(np.uint32)
        peak = np.empty((loops, channels), np.int16)
        largest_step = np.empty((loops, channels), np.int16)
        probes = np.empty((channels, pairs, probes_per_pair), np.int32)
        _scan(values, places.reshape(pairs, -1), peak, largest_step, probes)
        steps = np.sort(probes.reshape(channels, -1), axis=1)
        sigma = np.maximum(steps[:, steps.shape[1] // 2] / MEDIAN_IN_SIGMAS, LEAST_SIGMA)
        return cls(peak, largest_step, sigma.astype(np.float32))


@leaf_kernel
def _scan(
    values: ChirpValues,
    places: UInt32[np.ndarray, "pair probe"],
    peak: Int16[np.ndarray, "loop channel"],
    largest_step: Int16[np.ndarray, "loop channel"],
    probes: Int32[np.ndarray, "channel pair probe"],
) -> None:
    """Fills the last three arrays. `probes` gets the sizes of the steps at `places`.

    The inner loop stays in 16 bits, so that a vector holds twice as many values. A step that overflows is still large.
    """
    loops, channels, count = values.shape
    for pair in range(len(places)):
        loop = min(2 * pair, loops - 2)
        for channel in range(channels):
            first = values[loop, channel]
            second = values[loop + 1, channel]
            highest = np.int16(0)
            largest = np.int16(0)
            for index in range(count):
                a, b = first[index], second[index]
                # a ^ (a >> 15) is a for a positive value, and -a - 1 for a negative one.
                size = max(np.int16(a ^ (a >> 15)), np.int16(b ^ (b >> 15)))
                highest = max(highest, size)
                largest = max(largest, np.int16(abs(np.int16(a - b))))
            peak[loop, channel] = peak[loop + 1, channel] = highest
            largest_step[loop, channel] = largest_step[loop + 1, channel] = largest
            for probe in range(places.shape[1]):
                place = places[pair, probe]
                probes[channel, pair, probe] = abs(first[place] - second[place])
