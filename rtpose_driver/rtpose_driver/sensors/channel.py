"""One live sensor beside the radar: its clock, its message for each radar frame, and what is wrong with it."""

from collections import deque
from collections.abc import Iterator
from typing import Generic, NamedTuple, TypeVar

from rtpose_core.messages.diagnostics import SILENCE_S
from rtpose_driver.sensors import clocks

T = TypeVar("T")

WAIT_NS = clocks.MAX_DELAY_NS
"""How long a radar frame waits for the sensor's message."""
MAX_KEPT = 128
SKEWS_KEPT = 20


class Offer(NamedTuple):
    """The type and the reliability with which a topic is being published."""

    typename: str
    reliable: bool


class _Stamped(NamedTuple, Generic[T]):
    stamp_ns: int
    message: T


def info_topic(image_topic: str) -> str:
    """The camera_info topic that belongs to an image topic, by ROS's convention."""
    namespace, _, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{namespace}/camera_info"


class Channel(Generic[T]):
    """Matches one sensor's messages to radar frames. Each sensor has its own, so a silent one holds up no other.

    A radar frame gets the nearest message within half a frame period. message_filters' approximate policy takes
    the first one within its slop instead, which for a 30 Hz camera is seldom the nearest.
    """

    def __init__(self, topic: str, types: tuple[str, ...], offset_s: float, period_s: float, now_ns: int) -> None:
        """`types` are the message types that can be read. `offset_s` is added to the sensor's stamps."""
        self.topic = topic
        self.offer: Offer | None = None
        """None while nobody publishes the topic."""
        self.fault = ""
        """Why its last message could not be used."""
        self._types = types
        self._offset_ns = round(offset_s * 1e9)
        self.set_period(period_s)

        self._messages: deque[_Stamped[T]] = deque(maxlen=MAX_KEPT)
        self._frame_stamps_ns: deque[int] = deque(maxlen=MAX_KEPT)
        self._latest_message_ns = -1
        self._latest_frame_ns = -1

        self._clock = clocks.ArrivalClock()
        self._age_ns = 0
        self._last_arrival_ns = now_ns

        self._skews_ns: deque[int] = deque(maxlen=SKEWS_KEPT)
        self._received = 0
        self._matched = 0
        self._unmatched_frames = 0
        self._unmatched_frames_reported = 0

    def set_period(self, period_s: float) -> None:
        """Set the radar's frame period."""
        self._max_skew_ns = round(period_s * 1e9 / 2)

    @property
    def readable(self) -> bool:
        """Whether the topic is being published with a type that can be read."""
        return self.offer is not None and self.offer.typename in self._types

    def add_frame(self, stamp_ns: int) -> None:
        """Add a radar frame that needs a message."""
        if stamp_ns < self._latest_frame_ns:  # time was set back, so the waiting frames will get no message
            self._unmatched_frames += len(self._frame_stamps_ns)
            self._frame_stamps_ns.clear()
        self._latest_frame_ns = stamp_ns
        self._frame_stamps_ns.append(stamp_ns)

    def add_message(self, stamp_ns: int, now_ns: int, message: T) -> None:
        """Add a message of the sensor, with the stamp that its driver gave it."""
        self._received += 1
        self._last_arrival_ns = now_ns
        self._clock.add(stamp_ns, now_ns)
        clock_offset_ns = self._clock.offset_ns
        self._age_ns = clock_offset_ns - self._offset_ns
        if clocks.is_on_our_clock(self._age_ns):
            stamp_ns += self._offset_ns
        else:
            stamp_ns += clock_offset_ns + clocks.offset_after_retiming_ns(self._offset_ns)

        if stamp_ns < self._latest_message_ns - self._max_skew_ns:  # time was set back
            self._messages.clear()
        self._latest_message_ns = stamp_ns
        self._messages.append(_Stamped(stamp_ns, message))

    def matches(self, now_ns: int, *, closing: bool = False) -> Iterator[tuple[int, T]]:
        """The messages for the frames that need wait no longer, with their stamps on the radar's clock.

        When `closing`, no frame waits for a nearer message.
        """
        while self._frame_stamps_ns and (closing or self._is_decided(self._frame_stamps_ns[0], now_ns)):
            frame_ns = self._frame_stamps_ns.popleft()
            match = self._take_nearest(frame_ns)
            if match is None:
                self._unmatched_frames += 1
            else:
                self._matched += 1
                self._skews_ns.append(match.stamp_ns - frame_ns)
                yield match
        while self._messages and self._messages[0].stamp_ns < now_ns - 2 * WAIT_NS:
            self._messages.popleft()

    def _is_decided(self, frame_ns: int, now_ns: int) -> bool:
        """Whether no message that is still to come can be nearer to this frame."""
        if self._messages and self._messages[-1].stamp_ns >= frame_ns:
            return True
        return now_ns > frame_ns + WAIT_NS

    def _take_nearest(self, frame_ns: int) -> _Stamped[T] | None:
        """Drop the messages before the nearest one, and take that one from the queue if it is near enough."""
        messages = self._messages
        while len(messages) > 1 and abs(messages[1].stamp_ns - frame_ns) <= abs(messages[0].stamp_ns - frame_ns):
            messages.popleft()
        if messages and abs(messages[0].stamp_ns - frame_ns) <= self._max_skew_ns:
            return messages.popleft()
        return None

    def status(self, now_ns: int) -> tuple[str, dict[str, float]]:
        """What has gone wrong since the last call, or an empty string, and the running figures."""
        values: dict[str, float] = {
            "received": self._received,
            "matched": self._matched,
            "unmatched_radar_frames": self._unmatched_frames,
            "age_ms": self._age_ns / 1e6,
            "unused_messages": self._received - self._matched - len(self._messages),
        }
        if self._skews_ns:
            values["skew_ms"] = self._skews_ns[-1] / 1e6
            values["worst_skew_ms"] = max(self._skews_ns, key=abs) / 1e6
        newly_unmatched = self._unmatched_frames - self._unmatched_frames_reported
        self._unmatched_frames_reported = self._unmatched_frames
        return self._problem(now_ns, newly_unmatched), values

    def _problem(self, now_ns: int, newly_unmatched: int) -> str:
        self._last_arrival_ns = min(self._last_arrival_ns, now_ns)  # in case time was set back
        silent_s = (now_ns - self._last_arrival_ns) / 1e9
        if self.offer and not self.readable:
            return f"{self.topic} is a {self.offer.typename}; expected one of {', '.join(self._types)}"
        if silent_s > SILENCE_S:
            return f"{self.topic} has been silent for {silent_s:.0f} s: {self._cause_of_silence()}"
        if self.fault:
            return self.fault
        if not clocks.is_on_our_clock(self._age_ns):
            direction = "behind" if self._age_ns > 0 else "ahead"
            distance = f"{abs(self._age_ns) / 1e9:,.1f} s {direction}"
            return f"{self.topic} is on another clock, {distance}; it is timed by its arrival"
        if newly_unmatched and self._received:
            return f"{self.topic} had no message for {newly_unmatched} radar frames"
        return ""

    def _cause_of_silence(self) -> str:
        if self.fault:
            return self.fault
        if self.offer is None:
            return "nobody publishes it"
        if not self.offer.reliable and self._received == 0:
            return "its publisher's QoS is best effort, at which large messages vanish; make it reliable"
        return "its publisher sends nothing"
