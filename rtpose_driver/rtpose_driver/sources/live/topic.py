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
from rtpose_core.messages.headers import read_header
from rtpose_core.messages.typestore import deserialized
from rtpose_core.progress import note
from rtpose_core.rig.early_info import GUESSED_PERIOD_S, EarlyInfo
from rtpose_core.rig.radar import PointInfo
from rtpose_core.topics import Topic
from rtpose_driver.readers.point_checks import NO_ELEVATION, NO_STRENGTH, check_points, has_elevation
from rtpose_driver.sensors.radar_clouds import has_strength, radar_points
from rtpose_driver.sources.live_source import TICK_S, LiveSource
from rtpose_driver.sources.radar_options import RadarOptions

SCHEME = "topic://"
TOPIC_NAME = re.compile(r"(/[A-Za-z_][A-Za-z0-9_]*)+")
MAX_WAITING = 300
EVEN_STEPS = 10
MAX_STEPS = 100
"""The period is measured over the first `EVEN_STEPS` even steps between stamps, or else over `MAX_STEPS` steps."""
STEP_TOLERANCE = 0.4
MIN_POINTS_JUDGED = 10
MAX_POINTS_JUDGED = 200
"""The points' units, axes and elevation are checked with each frame, while between this many points have come."""
SECOND_MESSAGE_WAIT_S = 1.0
STAMP_BYTES = slice(4, 12)
"""Where a serialized message has its header's stamp."""
NO_POINTS = RadarPoints.of(np.empty((0, len(POINT_COLUMNS))))


class _Received(NamedTuple):
    typename: str
    data: bytes
    arrived_ns: int
    number: int


class TopicStream(LiveSource):
    """It does not use ROS itself. The rig node subscribes to `topic`, and hands each message to `receive`."""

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
        """Whether to subscribe yet. A publisher that waits for its subscriber then knows that the graph is ready."""
        self._options = options

        self._waiting: deque[_Received] = deque(maxlen=MAX_WAITING)
        self._waiting_changed = threading.Condition()
        self._next_received_number = 0
        self._next_frame_number = 0

        self._stamper = _Stamper(location)
        self._first_stamps_ns: deque[int] = deque(maxlen=MAX_STEPS + 1)
        self._has_period = False
        self._first_points = NO_POINTS.table

    def receive(self, typename: str, data: bytes, arrived_ns: int, missed: int = 0) -> None:
        """Take a serialized message, from any thread. `missed` counts the messages just before it that never came."""
        with self._waiting_changed:
            number = self._next_received_number + missed
            self._next_received_number = number + 1
            self._waiting.append(_Received(typename, data, arrived_ns, number))
            self._waiting_changed.notify()

    def frames(self) -> Generator[PointFrame | None, None, None]:
        self.is_wanted = True
        while True:
            with self._waiting_changed:
                self._waiting_changed.wait_for(lambda: self._waiting, TICK_S)
                received = self._waiting.popleft() if self._waiting else None
            yield self._frame(received) if received else None

    def _frame(self, received: _Received) -> PointFrame:
        """A message that cannot be read ends the run if no points have come yet. Later, it is an incomplete frame."""
        self.lost += received.number - self._next_frame_number
        self._next_frame_number = received.number + 1
        try:
            message = deserialized(received.data, Topic(self.topic, received.typename))
            points = radar_points(message, self.topic)
        except InputError as error:
            if len(self._first_points) == 0:
                raise
            self.note_once(f"frames that cannot be read are left out, and counted: {error}", key="damage")
            header = Header(self._stamper.by_arrival(received.arrived_ns))
            return PointFrame(header, received.number, NO_POINTS, complete=False)

        driver_ns = read_header(message).stamp_ns
        if driver_ns == 0 and received.number == 0 and not self._next_has_a_stamp():
            stamp_ns = self._stamper.start_by_arrival(received.arrived_ns)
        else:
            stamp_ns = self._stamper.stamp(driver_ns, received.arrived_ns)
        if len(points.xyz_m) > 0:
            if not has_strength(message):
                self.note_once(NO_STRENGTH)
            self._judge_points(points)
        if not self._has_period:
            self._measure_period(stamp_ns)
        return PointFrame(Header(stamp_ns), received.number, points)

    def _next_has_a_stamp(self) -> bool:
        """A first stamp of 0 may be real, but TI's driver leaves every stamp at 0. The second message tells which."""
        with self._waiting_changed:
            has_come = self._waiting_changed.wait_for(lambda: self._waiting, SECOND_MESSAGE_WAIT_S)
            return not has_come or any(self._waiting[0].data[STAMP_BYTES])

    def _judge_points(self, points: RadarPoints) -> None:
        """Refuse points in the wrong units or axes, and learn whether the radar measures elevation."""
        if len(self._first_points) >= MAX_POINTS_JUDGED:
            return
        self._first_points = np.concatenate([self._first_points, points.table])
        if len(self._first_points) < MIN_POINTS_JUDGED:
            return
        check_points(self._first_points, self.topic)
        assert isinstance(self.info, PointInfo)
        measures_elevation = has_elevation(self._first_points)
        if measures_elevation != self.info.radar.measures_elevation:
            radar = self.info.radar.model_copy(update={"measures_elevation": measures_elevation})
            self.info = self.info.model_copy(update={"radar": radar})
        if not measures_elevation:
            self.note_once(NO_ELEVATION)

    def _measure_period(self, stamp_ns: int) -> None:
        """Drivers send nothing for a frame without points, so the first steps may span many frames each."""
        self._first_stamps_ns.append(stamp_ns)
        steps_ns = np.diff(self._first_stamps_ns)
        if len(steps_ns) < EVEN_STEPS:
            return
        latest_steps_ns = steps_ns[-EVEN_STEPS:]
        if np.allclose(latest_steps_ns, np.median(latest_steps_ns), rtol=STEP_TOLERANCE):
            period_s = usual_period_s(latest_steps_ns)
        elif len(steps_ns) >= MAX_STEPS:
            period_s = usual_period_s(steps_ns)
        else:
            return
        if period_s:
            self._has_period = True
            measures_elevation = len(self._first_points) < MIN_POINTS_JUDGED or has_elevation(self._first_points)
            radar = self._options.point_radar(self.name, period_s=period_s, measures_elevation=measures_elevation)
            self.info = PointInfo(radar=radar)


class _Stamper:
    """Gives each frame its driver's own stamp. Where those stand still, time goes on by the messages' arrivals."""

    def __init__(self, origin: str) -> None:
        self._origin = origin
        self._last_driver_ns: int | None = None
        self._last_stamp_ns = 0
        self._last_arrival_ns = 0
        self._has_noted = False

    def start_by_arrival(self, arrived_ns: int) -> int:
        """The stamp of a first message that has none."""
        self._last_driver_ns = 0
        self._last_stamp_ns = arrived_ns
        self._last_arrival_ns = arrived_ns
        return arrived_ns

    def by_arrival(self, arrived_ns: int) -> int:
        """The last stamp, plus the time since its message arrived."""
        return self._last_stamp_ns + max(arrived_ns - self._last_arrival_ns, 1)

    def stamp(self, driver_ns: int, arrived_ns: int) -> int:
        if driver_ns < 0:
            raise InputError(f"{self._origin} has a negative stamp; its driver must stamp with ROS time")
        stands_still = self._last_driver_ns is not None and self._last_driver_ns <= driver_ns <= self._last_stamp_ns
        if stands_still and not self._has_noted:
            self._has_noted = True
            note(f"{self._origin}: its stamps do not advance, so such frames are timed by their arrival.")
        self._last_stamp_ns = self.by_arrival(arrived_ns) if stands_still else driver_ns
        self._last_driver_ns = driver_ns
        self._last_arrival_ns = arrived_ns
        return self._last_stamp_ns
