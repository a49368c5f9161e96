"""The rig node: it publishes a source's frames, as the sensors of a rig would."""

import threading
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial

from rtpose_core import topics
from rtpose_core.frames.frames import Header, RadarFrame, Reading, RigFrame
from rtpose_core.graph.node_names import NodeName, parse_node_names
from rtpose_core.graph.outputs import Output
from rtpose_core.graph.parameters import ParameterValues, RigParameters
from rtpose_core.graph.readiness import Readiness, first_obstacle
from rtpose_core.graph.worker import Worker
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.json_strings import json_message, read_json_message
from rtpose_core.messages.markers import markers_message
from rtpose_core.messages.radar_frames import frame_message, frame_topic
from rtpose_core.messages.radar_info import info_message
from rtpose_core.messages.skeletons import skeletons_message
from rtpose_core.messages.typestore import Message, deserialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import DEPTH, RECORDING_DEPTH, Subscription, subscribers_of
from rtpose_core.nodes.process import run_alone
from rtpose_core.rig.radar import AnyInfo
from rtpose_core.rig.tf_tree import TfSample
from rtpose_driver.nodes.driver_topic import DriverTopic
from rtpose_driver.nodes.odometry_playback import OdometryPlayback
from rtpose_driver.nodes.playback_clock import PlaybackClock
from rtpose_driver.nodes.tf_playback import TfPlayback
from rtpose_driver.playback.feeds import open_feed, player_for, rig_description
from rtpose_driver.playback.live_player import LivePlayer
from rtpose_driver.playback.player import Player
from rtpose_driver.sensors.images import decompressed_message
from rtpose_driver.sources.live.topic import TopicStream
from rtpose_driver.sources.live_source import LiveSource
from rtpose_driver.sources.opening import opened

POLL_S = 0.05
LATE_S = 1.0
"""Playback that is further behind than this is reported."""
AWAITABLE = (NodeName.TENSOR, NodeName.POSE, NodeName.RECORDER, NodeName.SYNC)
"""The nodes that report their readiness."""
RAW_IMAGE_OF = {topics.compressed_image(side): topics.image(side) for side in topics.SIDES}


class RigNode(Node):
    """Waits until the other nodes listen, and then plays the source.

    The radar has a thread of its own. A second thread publishes the LiDAR and cameras, so that they do not hold it up.
    """

    def __init__(self, overrides: ParameterValues | None = None) -> None:
        super().__init__(NodeName.RIG, overrides)
        self.settings = self.declare_settings(RigParameters)
        self._awaited_nodes = parse_node_names(self.settings.wait_for_nodes, AWAITABLE, "wait_for_nodes")
        self.source = open_feed(self.settings, opened)
        self.description = rig_description(self.source, self.settings)
        self._player = player_for(self.source, self.settings)
        self._is_live = isinstance(self.source, LiveSource)
        self._is_recorded_from_topics = bool(self.settings.record)

        self.frame_output: Output[RigFrame] = Output()
        self.info_output: Output[AnyInfo] = Output()
        """It sends when a live source has found out more about its radar."""
        self.tf_output: Output[Sequence[TfSample]] = Output()
        """It sends the TF that the source holds."""
        self.odometry_output: Output[Sequence[Message]] = Output()
        """It sends the odometry that the source holds."""

        depth = RECORDING_DEPTH if self.settings.record else DEPTH
        self._radar = self.advertise(frame_topic(self.source.info), depth)
        self._stamps = self.advertise(topics.STAMP)
        self._labels = self.advertise(topics.LABELS, depth)
        self._label_markers = self.advertise(topics.LABEL_MARKERS)
        sensor_topics = () if self._is_live else topics.SENSORS  # beside a live radar, the sync node publishes them
        self._sensors = {topic: self.advertise(topic, depth) for topic in sensor_topics}
        self._playback_clock: PlaybackClock | None = None
        if self.settings.publish_clock:
            self._playback_clock = PlaybackClock(self, self.settings.rate, self._player.period_ns)
        self._tf_playback: TfPlayback | None = None
        if self.source.recorded_tf:
            own_frames = {transform.child for transform in self.description.transforms}
            self._tf_playback = TfPlayback(self, self.source.recorded_tf, self.settings, own_frames, self.tf_output)
        self._odometry_playback = OdometryPlayback(self, self.source, self.settings, self.odometry_output)
        self.advertise(topics.RIG_DESCRIPTION).publish(json_message(self.description))
        self._publish_info()
        if isinstance(self.source, TopicStream):
            DriverTopic(self, self.source)

        self._readiness_of: dict[str, Readiness] = {}
        self._readiness_subscription: Subscription | None = None
        self._awaited_event: tuple[str, threading.Event] | None = None
        self._is_playing = False
        self._frames = 0
        self._incomplete_frames = 0
        self._skew_ns = 0
        self._sensor_worker = Worker("sensors", self._publish_sensors, self.fail)
        self._radar_thread = threading.Thread(target=self._play, name="radar", daemon=True)

    def join_graph(self, *, awaited: Collection[NodeName], in_memory: Collection[NodeName]) -> None:
        """Tell the rig which nodes it must wait for, and which get its frames in memory."""
        self._awaited_nodes = self._awaited_nodes.union(awaited)
        if NodeName.RECORDER in in_memory:
            self._is_recorded_from_topics = False

    def wait_for(self, what: str, event: threading.Event) -> None:
        """Do not start to play until the event is set. `what` names it to the user."""
        self._awaited_event = (what, event)

    @property
    def is_playing(self) -> bool:
        return self._is_playing

    def slow_down_while(self, is_busy: Callable[[], bool]) -> None:
        """A live source that has a backlog works it off no faster than the later stages can follow."""
        if isinstance(self._player, LivePlayer):
            self._player.is_downstream_busy = is_busy

    def start(self) -> None:
        self.source.prepare_to_play()
        self.report_diagnostics()
        if self._awaited_nodes:
            self._readiness_subscription = Subscription(self, topics.READY, self._on_readiness, RECORDING_DEPTH)
        self._radar_thread.start()

    def close(self) -> None:
        self._player.stop.set()
        if self._radar_thread.is_alive():
            self._radar_thread.join()
        self._sensor_worker.close()

    def _play(self) -> None:
        try:
            self._wait_for_listeners()
            self._is_playing = True
            self.get_logger().info(f"playing {self.source.name}")
            # If this node publishes /clock, ROS time stands still until its first frame.
            now_ns = time.time_ns if self._playback_clock else self.now_ns
            for frame in self._player.frames(now_ns):
                self._publish_frame(frame)
        except Exception as error:
            self.fail(error)
        self.finished.set()

    # Before the first frame

    def _wait_for_listeners(self) -> None:
        stop = self._player.stop
        while not self.has_found_others and not stop.is_set():
            stop.wait(POLL_S)
        missing = self._missing_listeners()
        if missing:
            self.get_logger().info(f"waiting for {missing}")
        while self._missing_listeners() and not stop.is_set():
            stop.wait(POLL_S)

    def _missing_listeners(self) -> str:
        """Who is still waited for, in words. Nodes are known by name, so that a viewer cannot take the place of one."""
        if self._awaited_nodes:
            reports = self._readiness_of | {NodeName.RIG: self.readiness()}
            obstacle = first_obstacle(self._awaited_nodes, reports)
            if obstacle:
                return obstacle
        subscribers = self._radar.subscribers + self._stamps.subscribers
        subscribers += subscribers_of(self, topics.TENSOR) + subscribers_of(self, topics.SPARSE_TENSOR)
        if subscribers < self.settings.wait_for_subscribers:
            return f"{self.settings.wait_for_subscribers} subscribers"
        if self._awaited_event:
            what, event = self._awaited_event
            if not event.is_set():
                return what
        return ""

    def _on_readiness(self, data: bytes) -> None:
        report = read_json_message(Readiness, deserialized(data, topics.READY), topics.READY)
        self._readiness_of[report.node] = report
        if self._is_playing and self._readiness_subscription:
            self._readiness_subscription.close()
            self._readiness_subscription = None

    # Each frame

    def _publish_frame(self, frame: RigFrame) -> None:
        header = frame.radar.header
        if self._playback_clock:
            self._playback_clock.set_time(header.stamp_ns)
        # Comparing two infos is slow, and nearly always they are the same object.
        if self.source.info is not self._published_info and self.source.info != self._published_info:
            self._publish_info()
        if isinstance(self._player, Player):
            self._play_robot(self._player, frame.radar)
        self.frame_output.send(frame)
        self._stamps.publish_if_subscribed(partial(header_message, header))
        self._radar.publish_if_subscribed(partial(frame_message, frame.radar))
        if frame.labels is not None:
            self._labels.publish(skeletons_message(header, frame.labels))
        if not self._is_live:
            # A recording must not lose images or clouds, so playback waits for them.
            self._sensor_worker.submit(frame, wait=self._is_recorded_from_topics)
        self._frames += 1
        if not frame.radar.complete:
            self._incomplete_frames += 1

    def _play_robot(self, player: Player, played: RadarFrame) -> None:
        """Play the TF and the odometry that go with this frame."""
        stored_number = player.stored_number(played.number)
        shift_ns = player.shift_ns(played)
        if self._tf_playback:
            self._tf_playback.play(stored_number, shift_ns)
        self._odometry_playback.play(stored_number, shift_ns)

    def _publish_info(self) -> None:
        self._published_info = self.source.info
        header = Header(self.now_ns(), self.settings.radar_frame)
        self.advertise(topics.INFO).publish(info_message(header, self._published_info))
        self.info_output.send(self._published_info)

    def _publish_sensors(self, frame: RigFrame) -> None:
        """Publish the LiDAR, the cameras and the labels' markers."""
        header = frame.radar.header
        people = frame.labels.people if frame.labels else ()
        self._label_markers.publish_if_subscribed(partial(markers_message, header, people, truth=True))
        for reading in frame.readings:
            self._sensors[reading.topic].publish_if_subscribed(partial(reading.build, reading.header))
            if reading.topic in RAW_IMAGE_OF:
                self._sensors[RAW_IMAGE_OF[reading.topic]].publish_if_subscribed(partial(_decompressed, reading))
        skews_ns = [abs(reading.header.stamp_ns - header.stamp_ns) for reading in frame.readings]
        self._skew_ns = max(skews_ns, default=0)

    # Diagnostics

    @property
    def lost_frames(self) -> int:
        """How many frames a live radar took and never delivered."""
        return self.source.lost if isinstance(self.source, LiveSource) else 0

    def awaited_input(self) -> str:
        missing = "" if self._is_playing else self._missing_listeners()
        if missing:
            return f"{self.source.name}, which waits for {missing}"
        return self.source.name

    def counts(self) -> Counts:
        losses = {
            Loss.INCOMPLETE: self._incomplete_frames,
            Loss.LOST: self.lost_frames,
            Loss.SENSORS_SKIPPED: self._sensor_worker.dropped,
        }
        late_s = self._player.late_s
        problem = f"playback is {late_s:.0f} s behind" if late_s > LATE_S else ""
        return Counts(self._frames, losses, extra={"skew_ms": self._skew_ns / 1e6}, problem=problem)


def _decompressed(reading: Reading) -> Message:
    return decompressed_message(reading.header, reading.build(reading.header), reading.topic.name)


def main() -> None:
    run_alone(RigNode)


if __name__ == "__main__":
    main()
