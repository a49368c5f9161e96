"""The page of `bringup --view`, which shows the live scene."""

import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from viser import PointCloudHandle

from rtpose_core.frames.frames import Estimate, Header, RadarPoints, RadarTensor, Reading, RigFrame
from rtpose_core.graph.worker import Worker
from rtpose_core.people.skeleton import Person
from rtpose_core.rig.transforms import Transform
from rtpose_core.topics import SENSORS
from rtpose_driver.sensors.surroundings import Surroundings
from rtpose_driver.sources.source import Feed, Source
from rtpose_viz.pages.scene import SceneView, paragraphs
from rtpose_viz.pages.sensor_data import SensorData
from rtpose_viz.pages.server import address, close_server, open_server

# Clouds and pictures are drawn at most this often, and take at most this share of the time.
SENSORS_EVERY_S = 0.25
SENSORS_TIME_SHARE = 0.15
STATUS_EVERY_S = 0.5
MAX_READING_AGE_NS = 10**9
# Several are kept, so that a late estimate is drawn with its own frame.
FRAMES_KEPT = 8
TENSORS_KEPT = 3
LEGEND = "Estimates are in colour, and labels pale. Radar points are red when receding, and blue when approaching."


class _Result(NamedTuple):
    header: Header
    people: tuple[Person, ...]


class _RadarData(NamedTuple):
    tensor: RadarTensor
    points: RadarPoints | None


class LivePage:
    """The pipeline only leaves its latest results here. A thread draws them, and skips what it has no time for."""

    def __init__(
        self, source: Feed, transforms: list[Transform], radar_frame: str, port: int, summary: Callable[[], str]
    ) -> None:
        """`summary` gives the status line."""
        self._server = open_server("rtpose", port)
        self.address = address(self._server)
        self._view = SceneView(self._server, source.info.radar.mount)
        self._surroundings = Surroundings(transforms, radar_frame)
        if isinstance(source, Source):
            self._warm_up(source)

        self._summary = summary
        self._problems: list[str] = []
        self._status = self._server.gui.add_html("")
        name = f"{source.name}, simulated" if source.info.simulated else source.name
        self._server.gui.add_html(paragraphs(name, LEGEND))
        self._add_switch("LiDAR points", self._view.lidar_points)
        self._add_switch("Radar points", self._view.radar_points)

        # Other threads append to these, so the drawing thread works on copies.
        self._frames: deque[RigFrame] = deque(maxlen=FRAMES_KEPT)
        self._readings: deque[Reading] = deque(maxlen=FRAMES_KEPT * len(SENSORS))
        self._radar: deque[_RadarData] = deque(maxlen=TENSORS_KEPT)
        self._sensors_due_s = 0.0
        self._worker: Worker[_Result] = Worker("view", self._draw, self._on_error, depth=1)
        self._server.get_event_loop().call_soon_threadsafe(self._show_status)

    def _add_switch(self, title: str, cloud: PointCloudHandle) -> None:
        switch = self._server.gui.add_checkbox(title, True)

        def show_or_hide(_event: object) -> None:
            cloud.visible = switch.value

        switch.on_update(show_or_hide)

    def _warm_up(self, source: Source) -> None:
        """The first cloud is slow to make, and the first frame may hold the only camera_info."""
        first = Surroundings(source.transforms, source.radar_frame)
        SensorData.of(first.at(int(source.stamps_ns[0]), source.readings(0)))
        self._surroundings.lenses |= first.lenses

    def add_frame(self, frame: RigFrame) -> None:
        self._frames.append(frame)

    def add_reading(self, reading: Reading) -> None:
        """Take a LiDAR or camera message that arrives apart from its radar frame."""
        self._readings.append(reading)

    def add_radar(self, tensor: RadarTensor, points: RadarPoints | None) -> None:
        self._radar.append(_RadarData(tensor, points))

    def add_result(self, result: Estimate | RadarTensor) -> None:
        """Have a frame drawn. A graph that estimates no poses gives its tensors instead."""
        people = result.people if isinstance(result, Estimate) else ()
        self._worker.submit(_Result(result.header, people))

    def close(self) -> None:
        self._worker.close()
        close_server(self._server)

    def _on_error(self, error: Exception) -> None:
        self._problems = [f"The view has stopped, and the graph runs on: {error}"]

    def _show_status(self) -> None:
        """It runs on a timer, so that the page also tells when the radar falls silent."""
        self._status.content = paragraphs(self._summary(), *self._problems)
        self._server.get_event_loop().call_later(STATUS_EVERY_S, self._show_status)

    def _draw(self, result: _Result) -> None:
        if not self._server.get_clients():
            return
        started_s = time.monotonic()
        frame = next((frame for frame in self._frames.copy() if frame.radar.header == result.header), None)
        with self._server.atomic():
            self._view.show_people(result.people)
            self._view.show_truth(frame.labels.people if frame and frame.labels else ())
        if started_s >= self._sensors_due_s:
            self._draw_sensors(result, frame)
            took_s = time.monotonic() - started_s
            self._sensors_due_s = started_s + max(SENSORS_EVERY_S, took_s / SENSORS_TIME_SHARE)

    def _draw_sensors(self, result: _Result, frame: RigFrame | None) -> None:
        stamp_ns = result.header.stamp_ns
        readings = list(frame.readings) if frame else []
        readings += [one for one in self._readings.copy() if stamp_ns - one.header.stamp_ns < MAX_READING_AGE_NS]
        sensors = SensorData.of(self._surroundings.at(stamp_ns, readings))
        self._problems = sensors.problems
        radar = min(self._radar.copy(), key=lambda kept: abs(kept.tensor.header.stamp_ns - stamp_ns), default=None)
        with self._server.atomic():
            self._view.show_cloud(sensors.cloud)
            self._view.show_cameras(sensors.cameras, result.people)
            if radar is not None:
                self._view.show_radar(radar.tensor, result.people, radar.points)
