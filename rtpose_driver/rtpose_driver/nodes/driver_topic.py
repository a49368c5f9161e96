"""The rig node's subscription to another radar driver."""

import time
from functools import partial
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy

from rtpose_core.errors import InputError
from rtpose_core.graph.worker import GapCounter
from rtpose_core.messages import topics
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.ports import ros_class
from rtpose_driver.sensors.channel import Offer
from rtpose_driver.sensors.clouds import POINT_CLOUD
from rtpose_driver.sensors.radar_clouds import RADAR_TYPES, wrong_type
from rtpose_driver.sources.topic_live import MAX_WAITING, TopicStream

LOOK_EVERY_S = 0.1


def offered(node: Node, topic: str) -> Offer | None:
    """A driver's type and reliability, which are known only once it runs."""
    found = node.get_publishers_info_by_topic(topic)
    reliable = all(info.qos_profile.reliability == ReliabilityPolicy.RELIABLE for info in found)
    return Offer(found[0].topic_type, reliable) if found else None


def following_qos(offer: Offer, depth: int) -> QoSProfile:
    reliability = ReliabilityPolicy.RELIABLE if offer.reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=reliability)


class DriverTopic:
    def __init__(self, node: Node, stream: TopicStream) -> None:
        if stream.topic in {node.resolve_topic_name(topic.name) for topic in (topics.POINTS, topics.LIDAR)}:
            raise InputError(f"{stream.topic} is this graph's own output; remap the driver's topic to another name")
        self._node = node
        self._stream = stream
        self._offer = Offer(POINT_CLOUD, reliable=True)
        self._subscription: Any = None
        self._gaps = GapCounter()
        node.every(LOOK_EVERY_S, self._follow_driver)

    def _follow_driver(self) -> None:
        offer = offered(self._node, self._stream.topic) or self._offer
        if offer.typename not in RADAR_TYPES:
            raise wrong_type(self._stream.topic, offer.typename)
        has_changed = offer != self._offer
        self._offer = offer
        if self._subscription is None:
            if self._stream.is_wanted:
                self._subscribe(offer)
        elif has_changed:
            # The next one is made at the next call. Until this one is gone, DDS allows its topic no other type.
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _subscribe(self, offer: Offer) -> None:
        try:
            kind = ros_class(offer.typename)
        except ImportError:
            raise InputError(
                f"{self._stream.topic} is a {offer.typename}, which is not installed here; "
                "source its driver's workspace before starting"
            ) from None
        self._gaps = GapCounter()
        callback = partial(self._on_message, offer.typename)
        qos = following_qos(offer, MAX_WAITING)
        self._subscription = self._node.create_subscription(kind, self._stream.topic, callback, qos, raw=True)

    def _on_message(self, typename: str, data: bytes, info: dict[str, Any]) -> None:
        missing_before = self._gaps.missing
        self._gaps.saw(info["publication_sequence_number"] or 0)
        arrived_ns = info["received_timestamp"] or time.time_ns()
        self._stream.receive(typename, data, arrived_ns, self._gaps.missing - missing_before)
