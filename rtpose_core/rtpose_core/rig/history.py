"""The recent samples of something that a robot measures, in the order of their stamps."""

import bisect
from operator import attrgetter
from typing import Protocol, TypeVar

KEPT_NS = 10 * 10**9
RESTART_NS = 10**9
"""A sample that is this much older than the newest means that the clock has started again, as when a bag loops."""

_stamp_of = attrgetter("stamp_ns")


class Stamped(Protocol):
    @property
    def stamp_ns(self) -> int: ...


Sample = TypeVar("Sample", bound=Stamped)


def first_from(samples: list[Sample], stamp_ns: int) -> int:
    """The index of the first sample at this time or later. It is past the end if there is none."""
    return bisect.bisect_left(samples, stamp_ns, key=_stamp_of)


def remember(samples: list[Sample], sample: Sample) -> None:
    """Put the sample in its place, unless its stamp is there already, and forget the old ones."""
    if samples and sample.stamp_ns < samples[-1].stamp_ns - RESTART_NS:
        samples.clear()
    index = first_from(samples, sample.stamp_ns)
    is_repeated = index < len(samples) and samples[index].stamp_ns == sample.stamp_ns
    if not is_repeated:
        samples.insert(index, sample)
    del samples[: first_from(samples, samples[-1].stamp_ns - KEPT_NS)]
