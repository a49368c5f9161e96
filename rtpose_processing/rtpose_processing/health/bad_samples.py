"""Finds the samples that the ADC clipped, and those that another radar's sweep hit."""

import numpy as np
from jaxtyping import Bool, Float32

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_processing.health.sample_statistics import (
    CLIPPING_COUNTS,
    LEAST_SIGMA,
    ChirpValues,
    SampleStatistics,
    ValueMask,
)

LEAST_AT_RAIL = 16
"""A rail is the limit at which an ADC clips. A lower rail than 16 bits must be reached by this many chirps."""
RAIL_BAND = 0.01
PILE_UP = 4.0
"""A rail holds this many times more values than all that lie within `RAIL_BAND` under it, or within a few counts."""
FEW_COUNTS = 8
BURST_SIGMAS = 7.5
"""A chirp with a step this large was hit. Noise and bodies stay under it in all of a frame's millions of steps."""
BURST_EDGE_SIGMAS = 4.0
"""In such a chirp, a sample is bad if it lies this far from both neighbouring loops."""


def clipped_values(values: ChirpValues, statistics: SampleStatistics) -> ValueMask | None:
    """Marks the values that the ADC clipped. None if there are none."""
    highest = int(statistics.peak.max())
    if highest >= CLIPPING_COUNTS:
        rail = CLIPPING_COUNTS
    elif _is_rail(values, statistics, highest):
        rail = highest
    else:
        return None
    return (values >= rail) | (values <= -rail)


def _is_rail(values: ChirpValues, statistics: SampleStatistics, highest: int) -> bool:
    """Whether values pile up at a limit below the full 16 bits, as they do after an ADC of fewer bits."""
    reaches_it = statistics.peak >= highest - 1
    # Without noise, every loop repeats the same largest value.
    if np.count_nonzero(reaches_it) < LEAST_AT_RAIL or statistics.step_sigma.max() <= LEAST_SIGMA:
        return False
    sizes = np.abs(values[reaches_it].astype(np.int32))
    at_rail = np.count_nonzero(sizes >= highest)
    # Samples that were scaled up skip counts, and would seem to pile up at each count that they do have.
    spacing = int(np.gcd.reduce(sizes[0]))
    near = np.count_nonzero(sizes >= highest - max(RAIL_BAND * highest, FEW_COUNTS * spacing))
    return bool(at_rail > PILE_UP * (near - at_rail))


def burst_values(values: ChirpValues, statistics: SampleStatistics, receivers: int) -> ValueMask | None:
    """Marks the values that a burst of interference hit. None if there are none."""
    loops, channels, _ = values.shape
    # One channel's own spread is a rough estimate, so it may only raise the limit.
    upper_quartile = np.sort(statistics.step_sigma)[channels * 3 // 4]
    sigma = np.maximum(statistics.step_sigma, upper_quartile)
    hit = statistics.largest_step > BURST_SIGMAS * sigma
    if not hit.any():
        return None
    # A burst reaches all receivers at once, though it may stand out in only some.
    slot_was_hit = hit.reshape(loops, -1, receivers).any(axis=2)
    suspect = np.repeat(slot_was_hit, receivers, axis=1)
    bad = np.zeros(values.shape, np.bool_)
    _mark_bursts(values, suspect, BURST_EDGE_SIGMAS * sigma, bad)
    return bad if bad.any() else None


@leaf_kernel
def _mark_bursts(
    values: ChirpValues,
    suspect: Bool[np.ndarray, "loop channel"],
    limit: Float32[np.ndarray, " channel"],
    bad: ValueMask,
) -> None:
    """In the suspect chirps, marks in `bad` each sample that is farther than `limit` from both neighbouring loops."""
    loops, channels, count = values.shape
    for loop in range(loops):
        # The first and the last loop have one neighbour, so the loop beyond that one stands in for the other.
        loop_before = loop - 1 if loop > 0 else 2
        loop_after = loop + 1 if loop < loops - 1 else loops - 3
        for channel in range(channels):
            if not suspect[loop, channel]:
                continue
            now = values[loop, channel]
            before = values[loop_before, channel]
            after = values[loop_after, channel]
            for sample in range(count // 2):
                i, q = 2 * sample, 2 * sample + 1
                from_before = (now[i] - before[i]) ** 2 + (now[q] - before[q]) ** 2
                from_after = (now[i] - after[i]) ** 2 + (now[q] - after[q]) ** 2
                if min(from_before, from_after) > limit[channel] ** 2:
                    # One sample to each side is marked too, since a burst's edges are too weak to stand out.
                    for index in range(max(i - 2, 0), min(q + 3, count)):
                        bad[loop, channel, index] = True
