"""Telling that a device stamps on another clock, and timing its messages by their arrival instead.

A message's age is the time from its stamp to its arrival. On one clock, ages are small. A device that counts from
power-on, or sets no stamps, has an age that no delay can explain. Live sensors and bags both follow these rules.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from jaxtyping import Int64

MIN_AGE_NS = -200_000_000
MAX_AGE_NS = 1_000_000_000
"""The ages that a message on our own clock can have."""
MAX_DELAY_NS = MAX_AGE_NS - MIN_AGE_NS
"""The most by which the ages of two messages on one clock can differ."""
WINDOW_NS = 2 * 10**9

Times = Int64[np.ndarray, " message"]


def is_on_our_clock(age_ns: int) -> bool:
    """Whether a live message of this age was stamped on this computer's clock."""
    return MIN_AGE_NS <= age_ns < MAX_AGE_NS


def is_between_clocks(difference_ns: int, max_delay_ns: int = MAX_DELAY_NS) -> bool:
    """Whether a time difference is too large for a delay, and so must be the difference between two clocks."""
    return abs(difference_ns) > max_delay_ns


def offset_after_retiming_ns(offset_ns: int) -> int:
    """What is left of a sensor's offset in the rig, once its messages are timed by their arrival.

    A small offset corrects a delay, and still applies. A large one was meant to bridge two clocks, and is out of date.
    """
    return 0 if is_between_clocks(offset_ns) else offset_ns


def usual_age_ns(stamps_ns: Times, arrivals_ns: Times) -> int:
    return int(np.median(arrivals_ns - stamps_ns))


def timed_by_arrival(stamps_ns: Times, arrivals_ns: Times) -> Times:
    """A device's stamps, moved to the clock of the arrivals. Both are in the order in which the messages arrived."""
    clock = ArrivalClock()
    offsets_ns = []
    for stamp_ns, arrived_ns in zip(stamps_ns.tolist(), arrivals_ns.tolist(), strict=True):
        clock.add(stamp_ns, arrived_ns)
        offsets_ns.append(clock.offset_ns)
    return stamps_ns + np.array(offsets_ns)


class _Arrival(NamedTuple):
    stamp_ns: int
    arrived_ns: int


class ArrivalClock:
    """Estimates the offset from a device's clock to ours, from when its messages arrive.

    A delay can only make a message later, so the youngest message gives the best estimate.
    Only recent messages count, so that the estimate follows a clock that drifts.
    """

    def __init__(self) -> None:
        self._recent: deque[_Arrival] = deque()

    def add(self, stamp_ns: int, arrived_ns: int) -> None:
        recent = self._recent
        if recent and (stamp_ns <= recent[-1].stamp_ns or arrived_ns < recent[-1].arrived_ns):
            recent.clear()  # the device's clock stood still, or one of the two clocks was set back
        while recent and recent[0].arrived_ns < arrived_ns - WINDOW_NS:
            recent.popleft()
        recent.append(_Arrival(stamp_ns, arrived_ns))

    @property
    def offset_ns(self) -> int:
        """What to add to the device's stamps. At least one message must have been added."""
        return min(arrived_ns - stamp_ns for stamp_ns, arrived_ns in self._recent)
