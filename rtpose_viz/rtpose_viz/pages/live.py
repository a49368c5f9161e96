"""`bringup --view`: the live scene."""

import time
from collections import deque
from collections.abc import Callable

from viser import PointCloudHandle

from rtpose_core.frames.frames import Estimate, Header, RadarPoints, RadarTensor, Reading, RigFrame
from rtpose_core.graph.worker import Worker
from rtpose_core.messages.topics import SENSORS
from rtpose_core.people.skeleton import Person
from rtpose_core.rig.transforms import Transform
from rtpose_driver.sensors.surroundings import Surroundings
from rtpose_driver.sources.source import Feed, Source
from rtpose_viz.pages.sensor_data import Scenery
from rtpose_viz.pages.server import address, close_server, open_server
from rtpose_viz.pages.scene import Stage, paragraphs

SCENERY_EVERY_S, SCENERY_SHARE = 0.25, 0.15
"""Clouds and pictures come at most this often, and take at most this share of the time."""
STATUS_EVERY_S, STALE_NS = 0.5, 10**9
FRAMES_KEPT, TENSORS_KEPT = 8, 3
"""So that a late estimate is drawn on its own frame."""
LEGEND = "Estimates are in colour, and labels pale. Radar points are red when receding, and blue when approaching."


class LivePage:
    """The pipeline only leaves its latest results here. A thread draws them, and skips what it has no time for."""

    def __init__(
        self, source: Feed, transforms: list[Transform], radar_frame: str, port: int, summary: Callable[[], str]
    ) -> None:
        self._server = open_server("rtpose", port)
        self._stage = Stage(self._server, source.info.radar.mount)
        self._surroundings = Surroundings(transforms, radar_frame)
        if isinstance(source, Source):
            self._warm_up(source)
        self._status, self._summary = self._server.gui.add_html(""), summary
        self._server.gui.add_html(paragraphs(source.name + ", simulated" * source.info.simulated, LEGEND))
        self._add_switch("LiDAR points", self._stage.cloud)
        self._add_switch("Radar points", self._stage.echoes)
        self.address = address(self._server)
        self._frames: deque[RigFrame] = deque(maxlen=FRAMES_KEPT)
        self._synchronized: deque[Reading] = deque(maxlen=FRAMES_KEPT * len(SENSORS))
        self._radar: deque[tuple[RadarTensor, RadarPoints | None]] = deque(maxlen=TENSORS_KEPT)
        self._due_s = 0.0
        self._notes: list[str] = []
        self._worker: Worker[tuple[Header, tuple[Person, ...]]] = Worker("view", self._draw, self._on_error, depth=1)
        self._server.get_event_loop().call_soon_threadsafe(self._show_status)

    def _add_switch(self, title: str, cloud: PointCloudHandle) -> None:
        switch = self._server.gui.add_checkbox(title, True)
        switch.on_update(lambda _: setattr(cloud, "visible", switch.value))

    def _warm_up(self, source: Source) -> None:
        """The first cloud is slow to make, and the first frame may hold the only camera_info."""
        first = Surroundings(source.transforms, source.radar_frame)
        Scenery.of(first.at(int(source.stamps_ns[0]), source.readings(0)))
        self._surroundings.lenses |= first.lenses

    def add_frame(self, frame: RigFrame) -> None:
        self._frames.append(frame)

    def add_reading(self, reading: Reading) -> None:
        self._synchronized.append(reading)

    def add_radar(self, tensor: RadarTensor, points: RadarPoints | None) -> None:
        self._radar.append((tensor, points))

    def add_result(self, result: Estimate | RadarTensor) -> None:
        self._worker.submit((result.header, result.people if isinstance(result, Estimate) else ()))

    def close(self) -> None:
        self._worker.close()
        close_server(self._server)

    def _on_error(self, error: Exception) -> None:
        self._notes = [f"The view has stopped, and the graph runs on: {error}"]

    def _show_status(self) -> None:
        """By the clock, so that a radar that falls silent shows as that."""
        self._status.content = paragraphs(self._summary(), *self._notes)
        self._server.get_event_loop().call_later(STATUS_EVERY_S, self._show_status)

    def _draw(self, result: tuple[Header, tuple[Person, ...]]) -> None:
        if not self._server.get_clients():
            return
        (header, people), started_s = result, time.monotonic()
        frame = next((frame for frame in self._frames.copy() if frame.radar.header == header), None)
        with self._server.atomic():
            self._stage.show_people(people)
            self._stage.show_people(frame.labels.people if frame and frame.labels else (), truth=True)
        if started_s < self._due_s:
            return
        fresh = (one for one in self._synchronized.copy() if header.stamp_ns - one.header.stamp_ns < STALE_NS)
        readings = (*(frame.readings if frame else ()), *fresh)
        scenery = Scenery.of(self._surroundings.at(header.stamp_ns, readings))
        self._notes = scenery.gaps
        with self._server.atomic():
            self._stage.show_cloud(scenery.cloud)
            self._stage.show_cameras(scenery.cameras, people)
            if kept := self._radar.copy():
                tensor, points = min(kept, key=lambda radar: abs(radar[0].header.stamp_ns - header.stamp_ns))
                self._stage.show_radar(tensor, people, points)
        self._due_s = started_s + max(SCENERY_EVERY_S, (time.monotonic() - started_s) / SCENERY_SHARE)
