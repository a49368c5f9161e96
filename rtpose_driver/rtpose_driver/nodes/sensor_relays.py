"""The sync node's work for one LiDAR or camera. It needs sensor_msgs_py, from a full ROS install."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial

from rclpy.event_handler import QoSRequestedIncompatibleQoSInfo, SubscriptionEventCallbacks
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from sensor_msgs.msg import CameraInfo, PointCloud2
from sensor_msgs_py import point_cloud2

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, Reading
from rtpose_core.graph.outputs import Output
from rtpose_core.messages.headers import header_message, read_header, serialized_stamp_ns
from rtpose_core.messages.rig_description import SensorDescription
from rtpose_core.messages.sensors import camera_info_message, lidar_message
from rtpose_core.messages.typestore import Message, deserialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import qos_mismatch, ros_class
from rtpose_core.progress import note
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.topics import Topic
from rtpose_driver.nodes.driver_qos import current_offer, matching_qos
from rtpose_driver.sensors import clouds, images
from rtpose_driver.sensors.channel import Channel, Offer, info_topic
from rtpose_driver.sensors.topic_choice import TYPES

DEPTH = 10


class SensorRelay(ABC):
    """Subscribes to a sensor's own driver, and republishes on our topics the message nearest to each radar frame.

    Messages stay bytes until they are chosen, so a 30 Hz camera costs little more than a 10 Hz one.
    """

    def __init__(self, node: Node, sensor: SensorDescription, radar_period_s: float, output: Output[Reading]) -> None:
        """Whatever is republished also goes to `output`."""
        self.sensor = sensor
        self.channel: Channel[tuple[str, bytes]] = Channel(
            sensor.topic, TYPES[sensor.name], sensor.offset_s, radar_period_s, node.now_ns()
        )
        """It keeps the type and the bytes of each message, and matches them to the radar's frames."""
        self._node = node
        self._output = output
        self._publishers = {topic: node.advertise(topic) for topic in topics.OF_SENSOR[sensor.name]}
        self._subscription: Subscription | None = None

    @abstractmethod
    def _republish(self, header: Header, typename: str, data: bytes) -> None:
        """Publish one of the driver's messages under a new header. `InputError` if it cannot be used."""

    def follow_driver(self) -> None:
        """Subscribe anew if the driver has started, stopped, or changed its type or reliability."""
        offer = current_offer(self._node, self.sensor.topic)
        if offer == self.channel.offer:
            return
        self.channel.offer = offer
        self.channel.fault = ""
        self._unsubscribe()
        if offer and self.channel.readable:
            self._subscribe(offer)

    def publish_matches(self, *, closing: bool = False) -> None:
        """Publish the messages whose radar frame has become certain. When `closing`, nothing more is waited for."""
        for stamp_ns, (typename, data) in self.channel.matches(self._node.now_ns(), closing=closing):
            self.channel.fault = ""
            try:
                self._republish(Header(stamp_ns, self.sensor.frame_id), typename, data)
            except InputError as error:  # a bad message costs its own frame, and not the whole run
                self.channel.fault = str(error)

    def close(self) -> None:
        self.publish_matches(closing=True)
        self._unsubscribe()

    def _subscribe(self, offer: Offer) -> None:
        try:
            message_class = ros_class(offer.typename)
        except ImportError:
            self.channel.fault = (
                f"{offer.typename} is not installed here; source the driver's workspace before starting"
            )
            return

        def on_bytes(data: bytes) -> None:
            self.channel.add_message(serialized_stamp_ns(data), self._node.now_ns(), (offer.typename, data))

        self._subscription = self._node.create_subscription(
            message_class,
            self.sensor.topic,
            on_bytes,
            matching_qos(offer, DEPTH),
            event_callbacks=SubscriptionEventCallbacks(incompatible_qos=self._on_mismatch),
            raw=True,
        )

    def _unsubscribe(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _on_mismatch(self, event: QoSRequestedIncompatibleQoSInfo) -> None:
        self.channel.fault = qos_mismatch(self.sensor.topic, event)
        self._node.get_logger().warning(f"{self.channel.fault}; subscribing again with what its driver offers")

    def _publish(self, topic: Topic, message: Message) -> None:
        self._publishers[topic].publish_if_subscribed(lambda: message)
        self._output.send(Reading(topic, read_header(message), lambda _: message))


class LidarRelay(SensorRelay):
    """Republishes any `PointCloud2` or Livox `CustomMsg` as a plain cloud, without the shots that hit nothing."""

    def _republish(self, header: Header, typename: str, data: bytes) -> None:
        origin = self.sensor.topic
        try:
            if typename == clouds.POINT_CLOUD:
                records = point_cloud2.read_points(deserialize_message(data, PointCloud2))
            else:
                records = clouds.custom_records(data, origin)
        except (AssertionError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"a cloud on {origin} is damaged: {error}") from None
        self._publish(topics.LIDAR, lidar_message(header, clouds.returns(records, origin)))


class CameraRelay(SensorRelay):
    """Republishes raw or compressed images, each with a camera_info.

    The lens is that of the driver's own camera_info. While the driver has no calibration, it is the rig file's.
    """

    def __init__(
        self, node: Node, sensor: SensorDescription, radar_period_s: float, output: Output[Reading], lens: Lens
    ) -> None:
        super().__init__(node, sensor, radar_period_s, output)
        self._lens = lens
        self._lens_topic = info_topic(sensor.topic)
        self._lens_subscription = node.create_subscription(
            CameraInfo, self._lens_topic, self._on_camera_info, qos_profile_sensor_data
        )

    def close(self) -> None:
        super().close()
        self._node.destroy_subscription(self._lens_subscription)

    def _on_camera_info(self, message: CameraInfo) -> None:
        try:
            lens = read_camera_info(message, self._lens_topic)
        except InputError as error:
            self._node.get_logger().warning(str(error), throttle_duration_sec=10)
            return
        if lens is None:
            return
        difference = lens.difference(self._lens)
        if difference:
            note(
                f"{self._lens_topic} replaces the {self.sensor.name} camera's lens, "
                f"for which its place was fitted: {difference}."
            )
        self._lens = lens

    def _republish(self, header: Header, typename: str, data: bytes) -> None:
        side = self.sensor.name
        origin = self.sensor.topic
        image = replace(deserialized(data, Topic(origin, typename)), header=header_message(header))
        if typename == images.RAW:
            self._publish(topics.image(side), image)
            self._lens.check_size(image.width, image.height, origin, "no camera_info is published until they agree")
        else:
            self._publish(topics.compressed_image(side), image)
            decompress = partial(images.decompressed_message, header, image, origin)
            self._publishers[topics.image(side)].publish_if_subscribed(decompress)
        self._publish(topics.camera_info(side), camera_info_message(header, self._lens))
