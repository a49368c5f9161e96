"""Numbers and stamps a live board's frames by its own counter, since USB delays each packet differently."""

from typing import NamedTuple

from rtpose_driver.sensors.arrival_clock import ArrivalClock
from rtpose_driver.ti.serial.point_stream import frames_between

TOLERANCE_NS = 50_000_000
"""While stamps are this close to our clock, they are exactly a period apart."""
SLEW = 1e-3
"""Further off, they are corrected by this share of each period. Crystals differ by a tenth of that."""
JUMP_NS = 5 * 10**9
"""Further behind than this, they are corrected at once: the computer slept, or its clock was set."""
SLACK_NS = 2 * 10**9
"""Packets may have queued for this long."""
FRAMES_MEASURED = 50


class Tick(NamedTuple):
    number: int
    stamp_ns: int
    lost: int
    """The frames just before this one that never came."""


class FrameClock:
    def __init__(self, period_ns: int) -> None:
        self._period_ns = period_ns
        self._arrivals = ArrivalClock()
        self._offset_ns = 0
        self._number = -1
        self._counter: int | None = None
        self._arrived_ns = 0
        self._run_start = 0, 0
        """The number and the arrival of the first frame since the counter last started."""

    def ticks(self, counters: list[int], arrived_ns: int) -> list[Tick]:
        """For frames that were read together. The last one waited least, so it tells the time of all."""
        steps = []
        has_restarted = False
        for counter in counters:
            step = self._step(counter, arrived_ns)
            has_restarted = has_restarted or step is None
            self._counter = counter
            self._number += step or 1
            steps.append((self._number, (step or 1) - 1))
        if not steps:
            return []
        self._arrived_ns = arrived_ns
        if has_restarted:
            self._arrivals = ArrivalClock()
            self._run_start = self._number, arrived_ns
        self._arrivals.saw(self._number * self._period_ns, arrived_ns)
        self._follow(self._arrivals.offset_ns - self._offset_ns, has_restarted=has_restarted)
        return [Tick(number, number * self._period_ns + self._offset_ns, lost) for number, lost in steps]

    def measured_period_s(self) -> float | None:
        """None until enough frames have come."""
        first_number, first_ns = self._run_start
        frames = self._number - first_number
        return (self._arrived_ns - first_ns) / 1e9 / frames if frames >= FRAMES_MEASURED else None

    def _step(self, counter: int, arrived_ns: int) -> int | None:
        """None at a restart, and for a leap that there was no time for, which is a damaged counter."""
        step = None if self._counter is None else frames_between(self._counter, counter)
        if step is None or (step - 1) * self._period_ns > arrived_ns - self._arrived_ns + SLACK_NS:
            return None
        return step

    def _follow(self, behind_ns: int, *, has_restarted: bool) -> None:
        if behind_ns > (TOLERANCE_NS if has_restarted else JUMP_NS):
            self._offset_ns += behind_ns
        elif abs(behind_ns) > TOLERANCE_NS:
            correction_ns = round(SLEW * self._period_ns)
            self._offset_ns += correction_ns if behind_ns > 0 else -correction_ns
