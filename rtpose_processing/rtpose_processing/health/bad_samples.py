"""Finds the samples that the ADC clipped, and those that another radar's sweep hit."""

import numpy as np

from rtpose_core.compute.parallel import leaf_kernel
from rtpose_processing.channel_calibration import CLIPPING_COUNTS
from rtpose_processing.health.sample_statistics import LEAST_SIGMA, Marks, Survey, Values

LEAST_AT_RAIL = 16
RAIL_BAND = 0.01
PILE_UP = 4.0
"""A rail holds this many times more values than all that lie within `RAIL_BAND` under it, or within a few counts."""
FEW_COUNTS = 8
BURST_SIGMAS = 7.5
"""A chirp with a step this large was hit. Noise and bodies stay under it in all of a frame's millions of steps."""
BURST_EDGE_SIGMAS = 4.0
"""In such a chirp, a sample is bad if it lies this far from both neighbouring loops."""


def clipped_values(values: Values, survey: Survey) -> Marks | None:
    """None if there are none."""
    highest = int(survey.peak.max())
    if highest >= CLIPPING_COUNTS:
        rail = CLIPPING_COUNTS
    elif _is_rail(values, survey, highest):
        rail = highest
    else:
        return None
    return (values >= rail) | (values <= -rail)


def _is_rail(values: Values, survey: Survey, highest: int) -> bool:
    """Whether values pile up at a limit below the full 16 bits, as they do after an ADC of fewer bits."""
    reaches_it = survey.peak >= highest - 1
    # Without noise, every loop repeats the same largest value.
    if np.count_nonzero(reaches_it) < LEAST_AT_RAIL or survey.step_sigma.max() <= LEAST_SIGMA:
        return False
    sizes = np.abs(values[reaches_it].astype(np.int32))
    at_rail = np.count_nonzero(sizes >= highest)
    # Samples that were scaled up skip counts, and would seem to pile up at each count that they do have.
    spacing = int(np.gcd.reduce(sizes[0]))
    near = np.count_nonzero(sizes >= highest - max(RAIL_BAND * highest, FEW_COUNTS * spacing))
    return bool(at_rail > PILE_UP * (near - at_rail))


def burst_values(values: Values, survey: Survey, receivers: int) -> Marks | None:
    """None if there are none."""
    loops, channels, _ = values.shape
    # One channel's own spread is a rough estimate, so it may only raise the limit.
    sigma = np.maximum(survey.step_sigma, np.sort(survey.step_sigma)[channels * 3 // 4])
    hit = survey.largest_step > BURST_SIGMAS * sigma
    if not hit.any():
        return None
    # A burst reaches all receivers at once, though it may stand out in only some.
    suspect = np.repeat(hit.reshape(loops, -1, receivers).any(axis=2), receivers, axis=1)
    bad = np.zeros(values.shape, np.bool_)
    _mark_bursts(values, suspect, BURST_EDGE_SIGMAS * sigma, bad)
    return bad if bad.any() else None


@leaf_kernel
def _mark_bursts(values: np.ndarray, suspect: np.ndarray, limit: np.ndarray, bad: np.ndarray) -> None:
    loops, channels, count = values.shape
    for loop in range(loops):
        for channel in range(channels):
            if not suspect[loop, channel]:
                continue
            now = values[loop, channel]
            before = values[loop - 1 if loop > 0 else 2, channel]
            after = values[loop + 1 if loop < loops - 1 else loops - 3, channel]
            for sample in range(count // 2):
                i, q = 2 * sample, 2 * sample + 1
                back = (now[i] - before[i]) ** 2 + (now[q] - before[q]) ** 2
                forth = (now[i] - after[i]) ** 2 + (now[q] - after[q]) ** 2
                if min(back, forth) > limit[channel] ** 2:
                    # With a sample to each side, since a burst's edges are too weak to stand out.
                    for n in range(max(i - 2, 0), min(q + 3, count)):
                        bad[loop, channel, n] = True
