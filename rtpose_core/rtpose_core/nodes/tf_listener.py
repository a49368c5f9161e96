"""A node's subscriptions to a robot's TF. They need tf2_msgs, which PyPI's ROS wheels lack."""

from collections.abc import Callable, Sequence
from functools import partial

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.messages.transforms import read_samples
from rtpose_core.messages.typestore import deserialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import TF_DEPTH, Subscription, is_installed
from rtpose_core.rig.tf_tree import TfSample
from rtpose_core.topics import Topic

NO_TF = "TF cannot be heard without the package tf2_msgs, which a full ROS 2 install has"


class TfListener:
    """Passes on the samples of each message. Where tf2_msgs is not installed, it hears nothing.

    Its topics are not among the node's `inputs`: they have many publishers, and nobody waits for their end.
    """

    def __init__(self, node: Node, on_samples: Callable[[Sequence[TfSample]], None]) -> None:
        self.can_hear = is_installed(topics.TF)
        self._node = node
        self._on_samples = on_samples
        self._subscriptions: dict[Topic, Subscription] = {}

    def listen(self, *, to_static: bool, to_moving: bool) -> None:
        """Subscribe or unsubscribe. /tf may have hundreds of messages a second, so take it only while it is needed."""
        for topic, is_wanted in ((topics.TF_STATIC, to_static), (topics.TF, to_moving)):
            if not is_wanted and topic in self._subscriptions:
                self._subscriptions.pop(topic).close()
            elif is_wanted and self.can_hear and topic not in self._subscriptions:
                self._subscriptions[topic] = Subscription(self._node, topic, partial(self._on_bytes, topic), TF_DEPTH)

    def _on_bytes(self, topic: Topic, data: bytes) -> None:
        try:
            message = deserialized(data, topic)
        except InputError as error:  # any program of the robot may have sent it
            self._node.get_logger().warning(str(error), throttle_duration_sec=10)
            return
        self._on_samples(read_samples(message, is_static=topic == topics.TF_STATIC))
