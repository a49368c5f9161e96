"""A publisher and a subscription that carry serialized messages, and can say what is wrong at their end."""

import importlib
import time
from collections import Counter
from collections.abc import Callable
from typing import TypedDict

import rclpy.node
from rclpy.callback_groups import CallbackGroup
from rclpy.duration import Duration
from rclpy.event_handler import QoSRequestedIncompatibleQoSInfo, SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_policy_name_from_kind
from rclpy.qos_overriding_options import QoSOverridingOptions

from rtpose_core.graph.gaps import GapCounter
from rtpose_core.messages.typestore import Message, serialized_bytes
from rtpose_core.topics import Topic

DEPTH = 5
RECORDING_DEPTH = 30
"""A recorder in another process may fall this many messages behind."""
TF_DEPTH = 100
"""As in tf2. A robot has many publishers of TF, and their messages may all come at once."""
BLOCKED_SHARE = 0.7
"""A publisher reports its link as too slow if sending takes more than this share of the time."""
IDLE_NS = 200_000_000
"""After a stop, a subscription that has had no message for this long has emptied its queue."""
LINGER_NS = 3_000_000_000
"""After a stop, messages that arrive within this time are still handled."""

_in_memory_links = Counter[str]()
"""For each topic's full name, how many subscriptions of this process only stand for a link in memory."""


class MessageInfo(TypedDict):
    """What we use of the dictionary that rclpy passes with each message."""

    received_timestamp: int
    publication_sequence_number: int | None
    """The publisher counts its messages from 1. Cyclone DDS gives no number."""


class Publisher:
    """Publishes the messages of `rtpose_core.messages` on one topic."""

    def __init__(self, node: rclpy.node.Node, topic: Topic, depth: int) -> None:
        self.topic = topic
        self._node = node
        self._publisher = node.create_publisher(
            ros_class(topic.typename),
            topic.name,
            topic_qos(topic, 1 if topic.latched else depth),
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
        )
        self._sending_s = 0.0
        """All the time that has been spent in sending."""
        self._checked_at_s = time.monotonic()
        self._sending_at_check_s = 0.0

    @property
    def subscribers(self) -> int:
        """How many subscriptions want the messages."""
        return self._publisher.get_subscription_count() - _in_memory_links[self._publisher.topic_name]

    def reached_nodes(self) -> list[str]:
        """The names of the nodes that subscribe. Empty if no subscription has a QoS that suits this publisher."""
        if self.subscribers == 0:
            return []
        subscriptions = self._node.get_subscriptions_info_by_topic(self._publisher.topic_name)
        return [subscription.node_name for subscription in subscriptions]

    def publish(self, message: Message) -> None:
        data = serialized_bytes(message)
        started_s = time.monotonic()
        self._publisher.publish(data)
        self._sending_s += time.monotonic() - started_s

    def publish_if_subscribed(self, build: Callable[[], Message]) -> None:
        """Build the message and publish it, but only if someone listens."""
        if self.subscribers > 0:
            self.publish(build())

    def problem(self) -> str:
        """What has gone wrong since the last call. Sending waits for the slowest link, and holds up the process."""
        now_s = time.monotonic()
        elapsed_s = now_s - self._checked_at_s
        sending_s = self._sending_s - self._sending_at_check_s
        self._checked_at_s = now_s
        self._sending_at_check_s += sending_s
        if sending_s > BLOCKED_SHARE * max(elapsed_s, 1.0):
            return f"sending {self.topic.name} takes most of the time: the link to a subscriber is too slow for it"
        return ""

    def wait_until_delivered(self, deadline_s: float) -> bool:
        """Wait until every subscriber has all that was published. False if the monotonic deadline passes first."""
        timeout_s = max(deadline_s - time.monotonic(), 0.0)
        return self._publisher.wait_for_all_acked(Duration(seconds=timeout_s))


class Subscription:
    """Hands the bytes of each message on one topic to a callback, and counts the messages that it missed."""

    def __init__(self, node: rclpy.node.Node, topic: Topic, callback: Callable[[bytes], None], depth: int) -> None:
        self.topic = topic
        self.sent_before = 0
        """How many messages the publisher had sent before the first one that came here."""
        self.gaps = GapCounter()
        """This counts by the middleware's numbers, so it also serves messages that have no number of their own."""
        self.is_numbered = True
        """Cyclone DDS does not number messages, and so leaves `gaps` and `sent_before` at 0."""
        self._node = node
        self._callback = callback
        self._mismatch = ""
        self._received_ns = 0
        """When the middleware received the latest message."""
        self._handled_ns = 0
        """When the callback had finished with it."""
        self._subscription = node.create_subscription(
            ros_class(topic.typename),
            topic.name,
            self._on_message,
            topic_qos(topic, depth),
            event_callbacks=SubscriptionEventCallbacks(incompatible_qos=self._on_mismatch),
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
            raw=True,
        )

    def _on_message(self, data: bytes, info: MessageInfo) -> None:
        self._mismatch = ""
        self._received_ns = info["received_timestamp"]
        number = info["publication_sequence_number"]
        self.is_numbered = bool(number)
        if number:
            self.gaps.add(number)
            is_first = self._handled_ns == 0
            if is_first:
                self.sent_before = number - 1
        self._callback(data)
        self._handled_ns = time.time_ns()

    def _on_mismatch(self, event: QoSRequestedIncompatibleQoSInfo) -> None:
        self._mismatch = qos_mismatch(self.topic.name, event)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    @property
    def publishers(self) -> int:
        return self._subscription.get_publisher_count()

    def problem(self) -> str:
        """A QoS mismatch, unless another publisher does match."""
        return self._mismatch if self.publishers == 0 else ""

    def why_silent(self) -> str:
        if self.publishers > 0:
            return "its publisher sends nothing, was killed, or has too slow a link or too little /dev/shm"
        if self._mismatch:
            return "no publisher matches"
        return "nobody publishes it"

    def expects_more(self, stopped_ns: int) -> bool:
        """Whether a process that was told to stop at this time should still wait for messages.

        It empties its queue, and gives a publisher that is stopping too some time to send its last messages.
        """
        now_ns = time.time_ns()
        cut_off_ns = stopped_ns + LINGER_NS
        may_have_queue = now_ns < max(self._handled_ns, stopped_ns) + IDLE_NS
        if may_have_queue:
            return self._received_ns < cut_off_ns
        return not self.topic.latched and self.publishers > 0 and now_ns < cut_off_ns


class PolledSubscription:
    """A subscription that never wakes the executor. Its messages wait until `take_all`, which any thread may call."""

    def __init__(self, node: rclpy.node.Node, topic: Topic, qos: QoSProfile) -> None:
        self._node = node
        self._depth = qos.depth
        self._subscription = node.create_subscription(
            ros_class(topic.typename),
            topic.name,
            lambda _data: None,
            qos,
            callback_group=_NeverRun(),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
            raw=True,
        )

    def take_all(self) -> list[bytes]:
        """The waiting messages. It takes no more than its depth, so that a flood cannot keep it from returning."""
        messages: list[bytes] = []
        subscription = self._subscription
        with subscription.handle:
            while len(messages) < self._depth:
                taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
                if taken is None:
                    break
                data, _info = taken
                messages.append(data)
        return messages

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)


class _NeverRun(CallbackGroup):
    def can_execute(self, entity: object) -> bool:  # noqa: ARG002
        return False


def show_in_memory_link(node: rclpy.node.Node, topic: Topic) -> None:
    """Let ROS's tools see that the node gets this topic's data, although that comes in memory.

    The subscription that shows it is never read, and no publisher of this process builds a message for it.
    """
    PolledSubscription(node, topic, QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT))
    _in_memory_links[node.resolve_topic_name(topic.name)] += 1


def subscribers_of(node: rclpy.node.Node, topic: Topic) -> int:
    """How many subscriptions want the messages of a topic that any node may publish."""
    return node.count_subscribers(topic.name) - _in_memory_links[node.resolve_topic_name(topic.name)]


def qos_mismatch(topic: str, event: QoSRequestedIncompatibleQoSInfo) -> str:
    return f"{topic} has a QoS mismatch in {qos_policy_name_from_kind(event.last_policy_kind)}"


def ros_class(typename: str) -> type:
    """rclpy's own class for a type such as "std_msgs/msg/Header". `ImportError` if its package is not installed."""
    module, _, name = typename.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), name)


def is_installed(topic: Topic) -> bool:
    """Whether the package that defines the topic's type is there."""
    try:
        ros_class(topic.typename)
    except ImportError:
        return False
    return True


def topic_qos(topic: Topic, depth: int) -> QoSProfile:
    """Topics are reliable, as is the default. At best effort, nearly every 12 MB frame loses a fragment."""
    durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, durability=durability)
