"""The rule by which the soak tells a leak from warming up and noise."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.stats import theilslopes

ALLOWED_GROWTH = {"memory, MB": 10.0, "open files": 2.0, "threads": 2.0}
"""How much each resource may grow along its trend, over all the time after the warm-up."""
WARM_UP_S = 120.0
WARM_UP_SHARE = 0.3
"""The warm-up of a short run is this share of it."""

Samples = Mapping[float, Sequence[float]]
"""For each time in seconds, the amount of each resource in the order of `ALLOWED_GROWTH`."""


class Trend(NamedTuple):
    """How the use of one resource changed after the warm-up."""

    resource: str
    first: float
    last: float
    slope_per_s: float
    duration_s: float


def trends(samples: Samples) -> Iterator[Trend]:
    """The slope is the median over all pairs of samples, since an allocator's steps and spikes are no leak."""
    times_s = np.array(list(samples))
    amounts = np.array(list(samples.values()))
    is_warm = times_s >= min(WARM_UP_S, WARM_UP_SHARE * times_s[-1])
    times_s = times_s[is_warm]
    for resource, series in zip(ALLOWED_GROWTH, amounts[is_warm].T, strict=True):
        slope_per_s = theilslopes(series, times_s).slope
        yield Trend(resource, series[0], series[-1], slope_per_s, duration_s=np.ptp(times_s))


def growth_faults(samples: Samples) -> Iterator[str]:
    """A sentence for each resource that grew by more than is allowed."""
    for trend in trends(samples):
        growth = trend.slope_per_s * trend.duration_s
        allowed = ALLOWED_GROWTH[trend.resource]
        if growth > allowed:
            yield f"{trend.resource} grew by {growth:.1f}, where {allowed:g} is allowed"
