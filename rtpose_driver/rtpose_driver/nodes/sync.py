"""Joins the vendors' own LiDAR and camera drivers to the radar. It needs a full ROS install."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, PointCloud2
from sensor_msgs_py import point_cloud2

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, Reading
from rtpose_core.graph.parameters import FRAME_IDS, SOURCE
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import header_message, read_header, read_info, read_time, serialized_stamp_ns
from rtpose_core.messages.diagnostics import diagnostic
from rtpose_core.messages.sensors import cloud_reading, lens_reading
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import deserialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.ports import qos_mismatch, ros_class
from rtpose_core.nodes.process import run_alone
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.rig.radar import AnyInfo
from rtpose_core.rig.rig import load_rig
from rtpose_core.rig.transforms import LIDAR, SENSOR_FRAMES
from rtpose_driver.nodes.driver_topic import following_qos, offered
from rtpose_driver.playback.feeds import feed
from rtpose_driver.sensors import clouds, images
from rtpose_driver.sensors.channel import Channel, Offer, info_topic
from rtpose_driver.sensors.streams import TYPES

MATCH_EVERY_S, LOOK_EVERY_S = 0.02, 0.25
DEPTH = 10


class SyncNode(Node):
    """Messages stay bytes until they are chosen, so a 30 Hz camera costs little more than a 10 Hz one."""

    def __init__(self, overrides: Mapping[str, Any] | None = None, *, alone: bool = True) -> None:
        super().__init__("sync", SOURCE + FRAME_IDS, overrides)
        rig = load_rig(self.settings.rig) if self.settings.rig else None
        if not (rig and rig.driven_sensors()):
            raise InputError("the sync node needs a rig file that gives its LiDAR or a camera a topic")
        period_s = feed(self.settings).info.radar.frame_period_s
        self._channels: dict[str, Channel[tuple[str, bytes]]] = {
            name: Channel(str(sensor.topic), TYPES[name], sensor.offset_s, period_s, self.now_ns())
            for name, sensor in rig.driven_sensors().items()
        }
        self._outlets = {topic: self.outlet(topic) for name in self._channels for topic in topics.OF_SENSOR[name]}
        if loops := {c.topic for c in self._channels.values()} & {
            self.resolve_topic_name(t.name) for t in self._outlets
        }:
            raise InputError(f"{loops.pop()} is the sync node's own output; the rig's topic must be the driver's")
        self._lenses: dict[str, Lens] = {side: c for side, c in rig.cameras.by_side().items() if c.topic}
        self._inputs: dict[str, Subscription] = {}
        self._stamps_ns: deque[int] = deque()
        self._alone = alone
        self.sinks: list[Callable[[Reading], None]] = []

    def start(self) -> None:
        for side in self._lenses:
            topic, keep = info_topic(self._channels[side].topic), partial(self._on_lens, side)
            self.create_subscription(CameraInfo, topic, keep, qos_profile_sensor_data)
        if self._alone:
            self.listen(topics.INFO, lambda message: self.set_info(read_info(message)))
            self.listen(topics.STAMP, lambda header: self.submit(read_time(header.stamp)))
        self._subscribe()
        self.every(LOOK_EVERY_S, self._subscribe)
        self.every(MATCH_EVERY_S, self._match)
        self.report(self._statuses)
        self.report_readiness()

    def needed_topics(self) -> list[Topic]:
        return [topics.STAMP]

    def set_info(self, info: AnyInfo) -> None:
        """A live radar's period may be measured only after its first frames."""
        for channel in self._channels.values():
            channel.set_period(info.radar.frame_period_s)

    def submit(self, radar_stamp_ns: int) -> None:
        """Any thread may call it, and none waits."""
        self._stamps_ns.append(radar_stamp_ns)

    def close(self) -> None:
        self._match(closing=True)

    def _subscribe(self) -> None:
        """Follow each driver's type and reliability, which are known only once it runs."""
        for name, channel in self._channels.items():
            if (offer := offered(self, channel.topic)) == channel.offer:
                continue
            channel.offer, channel.fault = offer, ""
            if name in self._inputs:
                self.destroy_subscription(self._inputs.pop(name))
            if offer and channel.readable:
                self._listen_to_driver(name, offer)

    def _listen_to_driver(self, name: str, offer: Offer) -> None:
        channel = self._channels[name]
        try:
            kind = ros_class(offer.typename)
        except ImportError:
            channel.fault = f"{offer.typename} is not installed here; source the driver's workspace before starting"
            return

        def on_mismatch(event: Any) -> None:
            channel.fault = qos_mismatch(channel.topic, event)
            self.get_logger().warning(f"{channel.fault}; subscribing again with what its driver offers")

        def on_bytes(data: bytes) -> None:
            channel.add_message(serialized_stamp_ns(data), self.now_ns(), (offer.typename, data))

        self._inputs[name] = self.create_subscription(
            kind,
            channel.topic,
            on_bytes,
            following_qos(offer, DEPTH),
            event_callbacks=SubscriptionEventCallbacks(incompatible_qos=on_mismatch),
            raw=True,
        )

    def _on_lens(self, side: str, message: CameraInfo) -> None:
        topic = info_topic(self._channels[side].topic)
        try:
            lens = read_camera_info(message, topic)
        except InputError as error:
            self.get_logger().warning(str(error), throttle_duration_sec=10)
            return
        if lens:
            if difference := lens.difference(self._lenses[side]):
                note(f"{topic} replaces the {side} camera's lens, for which its place was fitted: {difference}.")
            self._lenses[side] = lens

    def _match(self, *, closing: bool = False) -> None:
        while self._stamps_ns:
            stamp_ns = self._stamps_ns.popleft()
            for channel in self._channels.values():
                channel.add_frame(stamp_ns)
        for name, channel in self._channels.items():
            for stamp_ns, (typename, data) in channel.matches(self.now_ns(), closing=closing):
                header, channel.fault = Header(stamp_ns, self.settings.frame_id(SENSOR_FRAMES[name])), ""
                try:
                    (self._send_cloud if name == LIDAR else self._send_image)(name, header, typename, data)
                except InputError as error:  # a bad message costs its own frame, and not the recording
                    channel.fault = str(error)

    def _send_cloud(self, name: str, header: Header, typename: str, data: bytes) -> None:
        origin = self._channels[name].topic
        try:
            is_plain = typename == clouds.POINT_CLOUD
            records = (
                point_cloud2.read_points(deserialize_message(data, PointCloud2))
                if is_plain
                else clouds.custom_records(data, origin)
            )
        except (AssertionError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"a cloud on {origin} is damaged: {error}") from None
        self._send_reading(cloud_reading(header.stamp_ns, partial(clouds.returns, records, origin)), header)

    def _send_image(self, side: str, header: Header, typename: str, data: bytes) -> None:
        origin, lens, is_raw = self._channels[side].topic, self._lenses[side], typename == images.RAW
        image = replace(deserialized(data, Topic(origin, typename)), header=header_message(header))
        self._send(topics.image(side) if is_raw else topics.compressed_image(side), image)
        if not is_raw:
            self._outlets[topics.image(side)].offer(partial(images.decompressed_message, header, image, origin))
        else:
            lens.check_size(image.width, image.height, origin, "no camera_info is published until they agree")
        self._send_reading(lens_reading(side, header.stamp_ns, lens), header)

    def _send_reading(self, reading: Reading, header: Header) -> None:
        self._send(reading.topic, reading.build(header))

    def _send(self, topic: Topic, message: Any) -> None:
        self._outlets[topic].offer(lambda: message)
        for sink in self.sinks:
            sink(Reading(topic, read_header(message), lambda _: message))

    def _statuses(self) -> list[Any]:
        node = self.get_fully_qualified_name()
        return [
            diagnostic(f"{node}: {name}", *channel.status(self.now_ns())) for name, channel in self._channels.items()
        ]


def main() -> None:
    run_alone(SyncNode)


if __name__ == "__main__":
    main()
