"""One live sensor beside the radar: its clock, its message for each radar frame, and what is wrong with it."""

from collections import deque
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from rtpose_core.messages.diagnostics import SILENCE_S
from rtpose_driver.sensors.arrival_clock import ArrivalClock

T = TypeVar("T")

PLAUSIBLE_AGE_NS = range(-200_000_000, 1_000_000_000)
"""From a message's stamp to its arrival. Anything else is stamped on another clock."""
WAIT_NS = PLAUSIBLE_AGE_NS.stop + 200_000_000
MAX_KEPT = 128
SKEWS_KEPT = 20


class Offer(NamedTuple):
    """How a topic is being published."""

    typename: str
    reliable: bool


def info_topic(image_topic: str) -> str:
    return image_topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info"


class Channel(Generic[T]):
    """Each sensor is matched by itself, so a silent one holds up no other.

    A radar frame gets the nearest message within half a frame period. message_filters' approximate policy takes
    the first one within its slop instead, which for a 30 Hz camera is seldom the nearest.
    """

    def __init__(self, topic: str, types: tuple[str, ...], offset_s: float, period_s: float, now_ns: int) -> None:
        self.topic, self._types = topic, types
        self._offset_ns = round(offset_s * 1e9)
        self.set_period(period_s)
        self._messages: deque[tuple[int, T]] = deque(maxlen=MAX_KEPT)
        self._frames: deque[int] = deque(maxlen=MAX_KEPT)
        self._clock, self._skews_ns = ArrivalClock(), deque[int](maxlen=SKEWS_KEPT)
        self._heard_ns, self._age_ns, self._foreign = now_ns, 0, False
        self._latest_ns = self._latest_frame_ns = -1
        self._received = self._matched = self._unmatched = self._unmatched_told = 0
        self.offer: Offer | None = None
        self.fault = ""
        """Why its last message could not be used."""

    def set_period(self, period_s: float) -> None:
        self._reach_ns = round(period_s * 1e9 / 2)

    @property
    def readable(self) -> bool:
        return self.offer is not None and self.offer.typename in self._types

    def add_frame(self, stamp_ns: int) -> None:
        if stamp_ns < self._latest_frame_ns:
            self._unmatched += len(self._frames)
            self._frames.clear()
        self._latest_frame_ns = stamp_ns
        self._frames.append(stamp_ns)

    def add_message(self, stamp_ns: int, now_ns: int, message: T) -> None:
        self._clock.saw(stamp_ns, now_ns)
        self._age_ns, self._heard_ns = self._clock.offset_ns - self._offset_ns, now_ns
        self._foreign = self._age_ns not in PLAUSIBLE_AGE_NS
        if self._foreign:  # an offset that was meant to bridge the two clocks is out of date
            stamp_ns += self._clock.offset_ns - self._offset_ns * (abs(self._offset_ns) > WAIT_NS)
        stamp_ns += self._offset_ns
        if stamp_ns < self._latest_ns - self._reach_ns:
            self._messages.clear()
        self._latest_ns, self._received = stamp_ns, self._received + 1
        self._messages.append((stamp_ns, message))

    def matches(self, now_ns: int, *, closing: bool = False) -> Iterator[tuple[int, T]]:
        """The messages that have become certain, with their stamps on the radar's clock."""
        messages, frames = self._messages, self._frames
        while frames and (closing or (messages and messages[-1][0] >= frames[0]) or now_ns > frames[0] + WAIT_NS):
            frame_ns = frames.popleft()
            while len(messages) > 1 and abs(messages[1][0] - frame_ns) <= abs(messages[0][0] - frame_ns):
                messages.popleft()
            if messages and abs(skew_ns := messages[0][0] - frame_ns) <= self._reach_ns:
                self._matched += 1
                self._skews_ns.append(skew_ns)
                yield messages.popleft()
            else:
                self._unmatched += 1
        while messages and messages[0][0] < now_ns - 2 * WAIT_NS:
            messages.popleft()

    def status(self, now_ns: int) -> tuple[str, dict[str, float]]:
        """What has gone wrong since the last call, if anything, and the running figures."""
        values: dict[str, float] = {"received": self._received, "matched": self._matched}
        values |= {"unmatched_radar_frames": self._unmatched, "age_ms": self._age_ns / 1e6}
        values["unused_messages"] = self._received - self._matched - len(self._messages)
        if self._skews_ns:
            values |= {"skew_ms": self._skews_ns[-1] / 1e6, "worst_skew_ms": max(self._skews_ns, key=abs) / 1e6}
        unmatched, self._unmatched_told = self._unmatched - self._unmatched_told, self._unmatched
        return self._problem(now_ns, unmatched), values

    def _problem(self, now_ns: int, unmatched: int) -> str:
        self._heard_ns = min(self._heard_ns, now_ns)
        if self.offer and not self.readable:
            return f"{self.topic} is a {self.offer.typename}; expected one of {', '.join(self._types)}"
        if (silent_s := (now_ns - self._heard_ns) / 1e9) > SILENCE_S:
            cause = self.fault or ("its publisher sends nothing" if self.offer else "nobody publishes it")
            if self.offer and not (self.offer.reliable or self.fault or self._received):
                cause = "its publisher's QoS is best effort, at which large messages vanish; make it reliable"
            return f"{self.topic} has been silent for {silent_s:.0f} s: {cause}"
        if self.fault:
            return self.fault
        if self._foreign:
            way = "behind" if self._age_ns > 0 else "ahead"
            return (
                f"{self.topic} is on another clock, {abs(self._age_ns) / 1e9:,.1f} s {way}; it is timed by its arrival"
            )
        return f"{self.topic} had no message for {unmatched} radar frames" if unmatched and self._received else ""
