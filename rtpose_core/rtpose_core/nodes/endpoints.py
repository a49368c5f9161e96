"""The two ends of a topic, in bytes. Each knows what can go wrong at its end."""

import importlib
import time
from collections.abc import Callable
from typing import Any

import rclpy.node
from rclpy.duration import Duration
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_policy_name_from_kind
from rclpy.qos_overriding_options import QoSOverridingOptions

from rtpose_core.graph.worker import GapCounter
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import serialized_bytes

DEPTH, RECORDING_DEPTH = 5, 30
"""Topics are reliable: at best effort, nearly every 12 MB frame loses a fragment and vanishes."""
BLOCKED_SHARE = 0.7
IDLE_NS, LINGER_NS = 200_000_000, 3_000_000_000


class Outlet:
    def __init__(self, node: rclpy.node.Node, topic: Topic, depth: int) -> None:
        self.topic = topic
        self._node = node
        options = QoSOverridingOptions.with_default_policies()
        qos = _qos(topic, 1 if topic.latched else depth)
        self._publisher = node.create_publisher(
            ros_class(topic.typename), topic.name, qos, qos_overriding_options=options
        )
        self._sending_s, self._checked = 0.0, (time.monotonic(), 0.0)

    @property
    def subscribers(self) -> int:
        return self._publisher.get_subscription_count()

    def reached_nodes(self) -> list[str]:
        """The names of the subscribers that it has found, unless none of them has a QoS that suits it."""
        if not self.subscribers:
            return []
        found = self._node.get_subscriptions_info_by_topic(self._publisher.topic_name)
        return [subscription.node_name for subscription in found]

    def send(self, message: Any) -> None:
        data, started_s = serialized_bytes(message), time.monotonic()
        self._publisher.publish(data)
        self._sending_s += time.monotonic() - started_s

    def offer(self, build: Callable[[], Any]) -> None:
        """The message is built only if someone listens."""
        if self.subscribers:
            self.send(build())

    def problem(self) -> str:
        """Since the last call. Sending waits for the slowest link, and holds up the whole process meanwhile."""
        (then_s, sent_s), self._checked = self._checked, (time.monotonic(), self._sending_s)
        if self._sending_s - sent_s > BLOCKED_SHARE * max(time.monotonic() - then_s, 1):
            return f"sending {self.topic.name} takes most of the time: the link to a subscriber is too slow for it"
        return ""

    def confirmed(self, deadline_s: float) -> bool:
        """Waits until every subscriber has all that was sent."""
        return self._publisher.wait_for_all_acked(Duration(seconds=max(deadline_s - time.monotonic(), 0.0)))


class Inlet:
    def __init__(self, node: rclpy.node.Node, topic: Topic, callback: Callable[[bytes], None], depth: int) -> None:
        self.topic, self._callback = topic, callback
        self._node = node
        self.sent_before = 0
        """How many messages the publisher had sent before the first one that came here."""
        self.is_numbered = True
        """Cyclone DDS does not number messages, so it leaves `gaps` and `sent_before` at 0."""
        self.gaps = GapCounter()
        """By the middleware's own numbers, so it also serves messages that carry none."""
        self._mismatch, self._received_ns, self._handled_ns = "", 0, 0
        self._subscription = node.create_subscription(
            ros_class(topic.typename),
            topic.name,
            self._on_message,
            _qos(topic, depth),
            event_callbacks=SubscriptionEventCallbacks(incompatible_qos=self._on_mismatch),
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
            raw=True,
        )

    def _on_message(self, data: bytes, info: dict[str, Any]) -> None:
        self._mismatch, self._received_ns = "", info["received_timestamp"]
        number = info["publication_sequence_number"]
        self.is_numbered = bool(number)
        if number:
            self.gaps.saw(number)
            if not self.heard:
                self.sent_before = number - 1
        self._callback(data)
        self._handled_ns = time.time_ns()

    def _on_mismatch(self, event: Any) -> None:
        self._mismatch = qos_mismatch(self.topic.name, event)

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    @property
    def publishers(self) -> int:
        return self._subscription.get_publisher_count()

    @property
    def heard(self) -> bool:
        return self._handled_ns > 0

    def problem(self) -> str:
        return "" if self.publishers else self._mismatch

    def why_silent(self) -> str:
        if self.publishers:
            return "its publisher sends nothing, was killed, or has too slow a link or too little /dev/shm"
        return "no publisher matches" if self._mismatch else "nobody publishes it"

    def expects_more(self, stopped_ns: int) -> bool:
        """After a stop, what is queued is still taken, and what a publisher that is stopping too has left to send."""
        if time.time_ns() < max(self._handled_ns, stopped_ns) + IDLE_NS:
            return self._received_ns < stopped_ns + LINGER_NS
        awaited = not self.topic.latched and self.publishers > 0
        return awaited and time.time_ns() < stopped_ns + LINGER_NS


def qos_mismatch(topic: str, event: Any) -> str:
    return f"{topic} has a QoS mismatch in {qos_policy_name_from_kind(event.last_policy_kind)}"


def _qos(topic: Topic, depth: int) -> QoSProfile:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, durability=durability)


def ros_class(typename: str) -> Any:
    module, _, name = typename.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), name)
