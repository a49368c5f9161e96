"""Numbers and stamps a live board's frames by its own counter, since USB delays each packet differently."""

from typing import NamedTuple

from rtpose_driver.sensors.clocks import ArrivalClock
from rtpose_driver.ti.serial.point_stream import frames_between

TOLERANCE_NS = 50_000_000
"""While stamps are this close to our clock, they are exactly a period apart."""
SLEW = 1e-3
"""Further off, they are corrected by this share of each period. Crystals differ by a tenth of that."""
JUMP_NS = 5 * 10**9
"""Further behind than this, they are corrected at once: the computer slept, or its clock was set."""
MAX_QUEUED_NS = 2 * 10**9
"""Packets may have waited in a buffer for this long."""
FRAMES_MEASURED = 50


class Tick(NamedTuple):
    """The number and the stamp that one frame gets."""

    number: int
    stamp_ns: int
    lost: int
    """How many frames just before this one never came."""


class FrameClock:
    """A frame's stamp is its number times the period, plus an offset that slowly follows the arrivals."""

    def __init__(self, period_ns: int) -> None:
        self._period_ns = period_ns
        self._arrivals = ArrivalClock()
        self._offset_ns = 0
        self._last_number = -1
        self._last_counter: int | None = None
        self._last_arrival_ns = 0
        # The first frame since the board's counter last started.
        self._first_number = 0
        self._first_arrival_ns = 0

    def ticks(self, counters: list[int], arrived_ns: int) -> list[Tick]:
        """One tick for each of the frames that were read together. The last waited least, so it times them all."""
        if not counters:
            return []
        numbers_and_losses = []
        has_restarted = False
        for counter in counters:
            step = self._step(counter, arrived_ns)
            if step is None:
                has_restarted = True
                step = 1
            self._last_counter = counter
            self._last_number += step
            numbers_and_losses.append((self._last_number, step - 1))

        self._last_arrival_ns = arrived_ns
        if has_restarted:
            self._arrivals = ArrivalClock()
            self._first_number = self._last_number
            self._first_arrival_ns = arrived_ns
        self._arrivals.add(self._last_number * self._period_ns, arrived_ns)
        self._correct_offset(has_restarted=has_restarted)
        return [Tick(number, number * self._period_ns + self._offset_ns, lost) for number, lost in numbers_and_losses]

    def measured_period_s(self) -> float | None:
        """The period by the arrivals, or None until enough frames have come."""
        frames = self._last_number - self._first_number
        if frames < FRAMES_MEASURED:
            return None
        return (self._last_arrival_ns - self._first_arrival_ns) / 1e9 / frames

    def _step(self, counter: int, arrived_ns: int) -> int | None:
        """The periods since the last frame, or None if the counter started again or is damaged."""
        if self._last_counter is None:
            return None
        step = frames_between(self._last_counter, counter)
        if step is None:
            return None
        time_of_lost_frames_ns = (step - 1) * self._period_ns
        if time_of_lost_frames_ns > arrived_ns - self._last_arrival_ns + MAX_QUEUED_NS:
            return None
        return step

    def _correct_offset(self, *, has_restarted: bool) -> None:
        behind_ns = self._arrivals.offset_ns - self._offset_ns
        jump_above_ns = TOLERANCE_NS if has_restarted else JUMP_NS
        slew_ns = round(SLEW * self._period_ns)
        if behind_ns > jump_above_ns:
            self._offset_ns += behind_ns
        elif behind_ns > TOLERANCE_NS:
            self._offset_ns += slew_ns
        elif behind_ns < -TOLERANCE_NS:
            self._offset_ns -= slew_ns
