"""Publishes a source as a rig's sensors."""

import threading
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from rtpose_core.frames.frames import Header, Reading, RigFrame
from rtpose_core.graph.parameters import FRAME_IDS, PLAYBACK, SOURCE, node_names
from rtpose_core.graph.readiness import Readiness, first_obstacle
from rtpose_core.graph.worker import Worker
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import (
    frame_message,
    frame_topic,
    header_message,
    info_message,
    skeletons_message,
    time_message,
)
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.markers import Markers
from rtpose_core.messages.typestore import deserialized, make
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.ports import DEPTH, RECORDING_DEPTH, Inlet
from rtpose_core.nodes.process import run_alone
from rtpose_core.rig.radar import AnyInfo
from rtpose_core.schema import parse_json, validated
from rtpose_driver.nodes.driver_topic import DriverTopic
from rtpose_driver.playback.feeds import feed, player
from rtpose_driver.sensors.images import decompressed_message
from rtpose_driver.sources.live import LiveSource
from rtpose_driver.sources.opening import opened
from rtpose_driver.sources.topic_live import TopicStream

CLOCK_PERIOD_S = 0.02
LATE_S = 1.0
AWAITABLE = ("tensor", "pose", "recorder", "sync")
RAW_IMAGE_OF = {topics.compressed_image(side): topics.image(side) for side in topics.SIDES}


class RigNode(Node):
    """A recorder in another process gets longer queues, and playback waits for LiDAR and cameras on its account."""

    def __init__(self, overrides: Mapping[str, Any] | None = None) -> None:
        super().__init__("rig", (*SOURCE, *PLAYBACK, *FRAME_IDS, "record"), overrides)
        self.audience = node_names(self.settings.wait_for_nodes, AWAITABLE, "wait_for_nodes")
        self.recorded_elsewhere = bool(self.settings.record)
        depth = RECORDING_DEPTH if self.settings.record else DEPTH
        self.source = feed(self.settings, opened)
        self.player = player(self.source, self.settings)
        self._live = self.source if isinstance(self.source, LiveSource) else None
        self.sinks: list[Callable[[RigFrame], None]] = []
        """Nodes of the same process, which get each frame in memory."""
        self.info_sinks: list[Callable[[AnyInfo], None]] = []
        """They are told when a live source has found out more about its radar."""
        self._radar = self.outlet(frame_topic(self.source.info), depth)
        self._labels = self.outlet(topics.LABELS, depth)
        self._stamps = self.outlet(topics.STAMP)
        self._label_markers, self._markers = self.outlet(topics.LABEL_MARKERS), Markers(truth=True)
        self._sensors = {topic: self.outlet(topic, depth) for topic in topics.SENSORS if not self._live}
        self._clock_outlet = self.outlet(topics.CLOCK) if self.settings.publish_clock else None
        self._info_outlet = self.outlet(topics.INFO)
        self._publish_info()
        self._reports: dict[str, Readiness] = {}
        self._report_inlet: Inlet | None = None
        self._is_playing = False
        if isinstance(self.source, TopicStream):
            DriverTopic(self, self.source)

        # The radar never waits for a camera.
        self._others = Worker("sensors", self._publish_others, self.fail)
        self._thread = threading.Thread(target=self._play, name="radar", daemon=True)
        self._frames = self._incomplete = self._skew_ns = 0
        self._tick: tuple[int, float] | None = None
        self._clock_lock = threading.Lock()

    def start(self) -> None:
        self.source.prepare_to_play()
        self.report_health(self._awaited, self._counts)
        if self._clock_outlet:
            self.every(CLOCK_PERIOD_S, self._publish_clock)
        if self.audience:
            self._report_inlet = Inlet(self, topics.READY, self._on_report, RECORDING_DEPTH)
        self._thread.start()

    def close(self) -> None:
        self.player.stop.set()
        if self._thread.is_alive():
            self._thread.join()
        self._others.close()

    def _play(self) -> None:
        try:
            while not self.has_found_others and not self.player.stop.wait(0.05):
                pass
            if absent := self._absent():
                self.get_logger().info(f"waiting for {absent}")
            while self._absent() and not self.player.stop.wait(0.05):
                pass
            self._is_playing = True
            self.get_logger().info(f"playing {self.source.name}")
            for frame in self.player.frames(time.time_ns if self._clock_outlet else self.now_ns):
                self._publish(frame)
        except Exception as error:
            self.fail(error)
        self.finished.set()

    def _on_report(self, data: bytes) -> None:
        name = topics.READY.name
        report = validated(Readiness, parse_json(deserialized(data, topics.READY).data, name), name)
        self._reports[report.node] = report
        if self._is_playing and self._report_inlet:
            self._report_inlet.close()
            self._report_inlet = None

    def _absent(self) -> str:
        """Who is still waited for. Nodes are known by name, so that a viewer cannot take the place of one."""
        if self.audience and (obstacle := first_obstacle(self.audience, self._reports | {"rig": self.readiness()})):
            return obstacle
        listening = self._radar.subscribers + self._stamps.subscribers
        listening += sum(self.count_subscribers(topic.name) for topic in (topics.TENSOR, topics.SPARSE_TENSOR))
        wanted = self.settings.wait_for_subscribers
        return f"{wanted} subscribers" if listening < wanted else ""

    def _publish_info(self) -> None:
        info = self._published_info = self.source.info
        self._info_outlet.send(info_message(Header(self.now_ns(), self.settings.radar_frame), info))
        for sink in self.info_sinks:
            sink(info)

    def _awaited(self) -> str:
        absent = "" if self._is_playing else self._absent()
        return f"{self.source.name}, which waits for {absent}" if absent else self.source.name

    def _publish(self, frame: RigFrame) -> None:
        self._tick = frame.radar.header.stamp_ns, time.monotonic()
        self._publish_clock()
        if self.source.info is not self._published_info and self.source.info != self._published_info:
            self._publish_info()
        for sink in self.sinks:
            sink(frame)
        self._stamps.offer(partial(header_message, frame.radar.header))
        self._radar.offer(partial(frame_message, frame.radar))
        if frame.labels is not None:
            self._labels.send(skeletons_message(frame.radar.header, frame.labels))
        self._others.submit(frame, wait=self.recorded_elsewhere and not self._live)
        self._frames += 1
        self._incomplete += not frame.radar.complete

    def _publish_others(self, frame: RigFrame) -> None:
        header = frame.radar.header
        self._label_markers.offer(partial(self._markers.message, header, frame.labels.people if frame.labels else ()))
        for reading in frame.readings:
            self._sensors[reading.topic].offer(partial(reading.build, reading.header))
            if raw := RAW_IMAGE_OF.get(reading.topic):
                self._sensors[raw].offer(partial(_decompressed, reading))
        self._skew_ns = max((abs(reading.header.stamp_ns - header.stamp_ns) for reading in frame.readings), default=0)

    def _publish_clock(self) -> None:
        with self._clock_lock:
            if self._clock_outlet and self._tick:
                stamp_ns, at_s = self._tick
                # It stops short of the next frame, which may come a little early: time must not step back.
                ahead_ns = min((time.monotonic() - at_s) * self.settings.rate * 1e9, 0.8 * self.player.period_ns)
                self._clock_outlet.send(make(topics.CLOCK.typename, clock=time_message(stamp_ns + int(ahead_ns))))

    @property
    def lost(self) -> int:
        return self._live.lost if self._live else 0

    def _counts(self) -> Counts:
        losses = {Loss.INCOMPLETE: self._incomplete, Loss.LOST: self.lost, Loss.SENSORS_SKIPPED: self._others.dropped}
        late_s = self.player.late_s
        problem = f"playback is {late_s:.0f} s behind" if late_s > LATE_S else ""
        return Counts(self._frames, losses, extra={"skew_ms": self._skew_ns / 1e6}, problem=problem)


def _decompressed(reading: Reading) -> Any:
    return decompressed_message(reading.header, reading.build(reading.header), reading.topic.name)


def main() -> None:
    run_alone(RigNode)


if __name__ == "__main__":
    main()
