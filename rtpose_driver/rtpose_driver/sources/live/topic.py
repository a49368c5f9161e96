"""`topic://NAME`: the points that another radar driver publishes, live."""

import re
import threading
from collections import deque
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import POINT_COLUMNS, Header, PointFrame, RadarPoints
from rtpose_core.frames.stamps import usual_period_s
from rtpose_core.messages.conversions import read_header
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import deserialized
from rtpose_core.progress import note
from rtpose_core.rig.early_info import GUESSED_PERIOD_S, EarlyInfo
from rtpose_core.rig.radar import PointInfo
from rtpose_driver.readers.point_checks import NO_ELEVATION, NO_STRENGTH, check_points, has_elevation
from rtpose_driver.sensors.radar_clouds import has_strength, radar_points
from rtpose_driver.sources.live import TICK_S, LiveSource
from rtpose_driver.sources.radar_options import RadarOptions

SCHEME = "topic://"
TOPIC_NAME = re.compile(r"(/[A-Za-z_][A-Za-z0-9_]*)+")
MAX_WAITING = 300
EVEN_STEPS, MOST_STEPS = 10, 100
"""The period is measured over the first run of even steps between stamps, or else over the most."""
UNEVENNESS = 0.4
FEWEST_JUDGED, MOST_JUDGED = 10, 200
"""Points. Their units, axes and elevation are judged from when there are the fewest, until there are the most."""
STAMP_DOUBT_S = 1.0
NO_POINTS = RadarPoints.of(np.empty((0, len(POINT_COLUMNS))))


class Received(NamedTuple):
    typename: str
    data: bytes
    arrived_ns: int
    number: int


class TopicStream(LiveSource):
    """The rig node subscribes, and hands each message to `receive`."""

    can_wait = True

    def __init__(self, location: str, options: RadarOptions) -> None:
        self.topic = "/" + location.removeprefix(SCHEME).lstrip("/")
        if not TOPIC_NAME.fullmatch(self.topic):
            raise InputError(f"{location} must name a topic, as in {SCHEME}/ti_mmwave/radar_scan_pcl")
        if options.profile:
            info = PointInfo(radar=options.point_radar(location, period_s=None, measures_elevation=True))
        else:
            info = EarlyInfo(radar=options.point_radar(location, period_s=GUESSED_PERIOD_S, measures_elevation=True))
        super().__init__(location, options.rig_file, info)
        self.transforms = options.transforms(info.radar.mount)
        self.advice = f"start the driver that publishes {self.topic}, on this machine unless --network is given"
        self.is_wanted = False
        """Whether to subscribe yet. Whoever waits for that to publish knows that the whole graph is ready."""
        self._options = options
        self._waiting: deque[Received] = deque(maxlen=MAX_WAITING)
        self._changed = threading.Condition()
        self._received = 0
        self._next_number = 0
        self._stamps = _Stamps(location)
        self._stamps_ns: deque[int] = deque(maxlen=MOST_STEPS + 1)
        self._has_period = False
        self._first_points = NO_POINTS.table
        self._has_read = False
        self._said: set[str] = set()

    def receive(self, typename: str, data: bytes, arrived_ns: int, missed: int = 0) -> None:
        """`missed` counts the messages just before this one that never came. Any thread may call it."""
        with self._changed:
            self._received += missed
            self._waiting.append(Received(typename, data, arrived_ns, self._received))
            self._received += 1
            self._changed.notify()

    def frames(self) -> Generator[PointFrame | None, None, None]:
        self.is_wanted = True
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting, TICK_S)
                received = self._waiting.popleft() if self._waiting else None
            yield self._frame(received) if received else None

    def _frame(self, received: Received) -> PointFrame:
        """A first message that cannot be read ends the run. A later one is a damaged frame."""
        self.lost += received.number - self._next_number
        self._next_number = received.number + 1
        try:
            message = deserialized(received.data, Topic(self.topic, received.typename))
            points = radar_points(message, self.topic)
        except InputError as error:
            if not self._has_read:
                raise
            self._say_once(f"frames that cannot be read are left out, and counted: {error}", kind="damage")
            return PointFrame(Header(self._stamps.by_arrival(received.arrived_ns)), received.number, NO_POINTS, False)
        stamp_ns = read_header(message).stamp_ns
        if stamp_ns == 0 and received.number == 0 and not self._next_has_a_stamp():
            stamp_ns = self._stamps.start_at(received.arrived_ns)
        else:
            stamp_ns = self._stamps.of(stamp_ns, received.arrived_ns)
        if len(points.xyz_m):
            self._has_read = True
            if not has_strength(message):
                self._say_once(NO_STRENGTH)
            self._judge_points(points)
        self._measure_period(stamp_ns)
        return PointFrame(Header(stamp_ns), received.number, points)

    def _next_has_a_stamp(self) -> bool:
        """Time may start at 0, and TI's driver leaves every stamp at 0. Only the second message tells which it is."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._waiting, STAMP_DOUBT_S):
                return True
            return any(self._waiting[0].data[4:12])

    def _judge_points(self, points: RadarPoints) -> None:
        if len(self._first_points) >= MOST_JUDGED:
            return
        self._first_points = np.concatenate([self._first_points, points.table])
        if len(self._first_points) < FEWEST_JUDGED:
            return
        check_points(self._first_points, self.topic)
        assert isinstance(self.info, PointInfo)
        measures_elevation = has_elevation(self._first_points)
        if measures_elevation != self.info.radar.measures_elevation:
            radar = self.info.radar.model_copy(update={"measures_elevation": measures_elevation})
            self.info = self.info.model_copy(update={"radar": radar})
        if not measures_elevation:
            self._say_once(NO_ELEVATION)

    def _measure_period(self, stamp_ns: int) -> None:
        """Drivers send nothing for a frame without points, so the first steps may span many frames each."""
        if self._has_period:
            return
        self._stamps_ns.append(stamp_ns)
        steps_ns = np.diff(self._stamps_ns)
        if len(steps_ns) < EVEN_STEPS:
            return
        latest_ns = steps_ns[-EVEN_STEPS:]
        if np.allclose(latest_ns, np.median(latest_ns), rtol=UNEVENNESS):
            steps_ns = latest_ns
        elif len(steps_ns) < MOST_STEPS:
            return
        if period_s := usual_period_s(steps_ns):
            self._has_period = True
            measures_elevation = len(self._first_points) < FEWEST_JUDGED or has_elevation(self._first_points)
            radar = self._options.point_radar(self.name, period_s=period_s, measures_elevation=measures_elevation)
            self.info = PointInfo(radar=radar)

    def _say_once(self, remark: str, kind: str = "") -> None:
        if (kind or remark) not in self._said:
            self._said.add(kind or remark)
            note(f"{self.name}: {remark}.")


class _Stamps:
    """The driver's own stamps. Where they stand still, time goes on by the messages' arrivals."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._driver_ns: int | None = None
        self._given_ns = 0
        self._arrived_ns = 0
        self._has_said = False

    def start_at(self, arrived_ns: int) -> int:
        """For a first message that has no stamp."""
        self._driver_ns = 0
        self._given_ns = self._arrived_ns = arrived_ns
        return arrived_ns

    def by_arrival(self, arrived_ns: int) -> int:
        return self._given_ns + max(arrived_ns - self._arrived_ns, 1)

    def of(self, driver_ns: int, arrived_ns: int) -> int:
        if driver_ns < 0:
            raise InputError(f"{self._origin} has a negative stamp; its driver must stamp with ROS time")
        stands_still = self._driver_ns is not None and self._driver_ns <= driver_ns <= self._given_ns
        if stands_still and not self._has_said:
            self._has_said = True
            note(f"{self._origin}: its stamps do not advance, so such frames are timed by their arrival.")
        self._given_ns = self.by_arrival(arrived_ns) if stands_still else driver_ns
        self._driver_ns = driver_ns
        self._arrived_ns = arrived_ns
        return self._given_ns
