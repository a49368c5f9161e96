"""A node's subscription to a robot's odometry."""

from rclpy.qos import QoSProfile, ReliabilityPolicy

from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import PolledSubscription
from rtpose_core.topics import Topic

ODOMETRY_DEPTH = 500


def subscribe_to_odometry(node: Node, topic: Topic) -> PolledSubscription:
    """Its messages are taken once for each radar frame. Best effort is the QoS that suits every publisher."""
    return PolledSubscription(node, topic, QoSProfile(depth=ODOMETRY_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT))


def why_odometry_is_silent(node: Node, topic: Topic) -> str:
    typenames = {publisher.topic_type for publisher in node.get_publishers_info_by_topic(topic.name)}
    if not typenames:
        return "nobody publishes it"
    if topic.typename not in typenames:
        return f"its type is {' and '.join(sorted(typenames))}, not {topic.typename}"
    return "its publisher sends nothing"
