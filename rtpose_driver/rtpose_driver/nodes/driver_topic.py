"""The rig node's subscription to another radar driver, for a topic:// source."""

import time
from functools import partial

from rclpy.subscription import Subscription

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.graph.gaps import GapCounter
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import MessageInfo, ros_class
from rtpose_driver.nodes.driver_qos import current_offer, matching_qos
from rtpose_driver.sensors.channel import Offer
from rtpose_driver.sensors.clouds import POINT_CLOUD
from rtpose_driver.sensors.radar_clouds import RADAR_TYPES, wrong_type
from rtpose_driver.sources.live.topic import MAX_WAITING, TopicStream

CHECK_EVERY_S = 0.1


class DriverTopic:
    """Feeds a `TopicStream` with the driver's messages. It subscribes again if the driver's type or QoS changes."""

    def __init__(self, node: Node, stream: TopicStream) -> None:
        own_clouds = {node.resolve_topic_name(topic.name) for topic in (topics.POINTS, topics.LIDAR)}
        if stream.topic in own_clouds:
            raise InputError(f"{stream.topic} is this graph's own output; remap the driver's topic to another name")
        self._node = node
        self._stream = stream
        self._offer = Offer(POINT_CLOUD, reliable=True)
        """A guess, until the driver runs."""
        self._subscription: Subscription | None = None
        self._gaps = GapCounter()
        node.every(CHECK_EVERY_S, self._follow_driver)

    def _follow_driver(self) -> None:
        offer = current_offer(self._node, self._stream.topic) or self._offer
        if offer.typename not in RADAR_TYPES:
            raise wrong_type(self._stream.topic, offer.typename)
        has_changed = offer != self._offer
        self._offer = offer
        if self._subscription is None:
            if self._stream.is_wanted:
                self._subscribe(offer)
        elif has_changed:
            # DDS allows the topic no other type until this subscription is gone, so the next call makes the new one.
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _subscribe(self, offer: Offer) -> None:
        try:
            message_class = ros_class(offer.typename)
        except ImportError:
            raise InputError(
                f"{self._stream.topic} is a {offer.typename}, which is not installed here; "
                "source its driver's workspace before starting"
            ) from None
        self._gaps = GapCounter()
        self._subscription = self._node.create_subscription(
            message_class,
            self._stream.topic,
            partial(self._on_message, offer.typename),
            matching_qos(offer, MAX_WAITING),
            raw=True,
        )

    def _on_message(self, typename: str, data: bytes, info: MessageInfo) -> None:
        missing_before = self._gaps.missing
        self._gaps.add(info["publication_sequence_number"] or 0)
        arrived_ns = info["received_timestamp"] or time.time_ns()
        self._stream.receive(typename, data, arrived_ns, self._gaps.missing - missing_before)
