"""Subscribing to another program's topic with the type and reliability that it publishes."""

from rclpy.qos import QoSProfile, ReliabilityPolicy

from rtpose_core.nodes.base import Node
from rtpose_driver.sensors.channel import Offer


def current_offer(node: Node, topic: str) -> Offer | None:
    """How the topic is being published. None until its driver runs."""
    publishers = node.get_publishers_info_by_topic(topic)
    if not publishers:
        return None
    reliable = all(publisher.qos_profile.reliability == ReliabilityPolicy.RELIABLE for publisher in publishers)
    return Offer(publishers[0].topic_type, reliable)


def matching_qos(offer: Offer, depth: int) -> QoSProfile:
    """A reliable subscription would get nothing from a best-effort publisher, so ours is reliable only if it is."""
    reliability = ReliabilityPolicy.RELIABLE if offer.reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=reliability)
