"""A node with validated parameters, byte-level topics and diagnostics."""

import importlib
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import rclpy.node
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.qos_overriding_options import QoSOverridingOptions

from rtpose_core import topics
from rtpose_core.frames import Header
from rtpose_core.health import Health
from rtpose_core.messages import header_message
from rtpose_core.parameters import Parameters, own_parameters
from rtpose_core.topics import Topic
from rtpose_core.typestore import deserialized, make, serialized

LOG_EVERY_S = 10.0
DEPTH = 5
"""Topics are reliable: at best effort, nearly every 12 MB frame loses a fragment and vanishes."""


class Counts(NamedTuple):
    frames: int
    dropped: int
    latencies_s: list[float]
    extra: Mapping[str, float]


class Outlet:
    def __init__(self, publisher: Any) -> None:
        self._publisher = publisher

    @property
    def subscribers(self) -> int:
        return self._publisher.get_subscription_count()

    def send(self, message: Any) -> None:
        self._publisher.publish(bytes(serialized(message)))

    def offer(self, build: Callable[[], Any]) -> None:
        """The message is built only if someone listens."""
        if self.subscribers:
            self.send(build())


class Node(rclpy.node.Node):
    def __init__(self, name: str, used: tuple[str, ...], overrides: Mapping[str, Any] | None = None) -> None:
        given = [Parameter(key, value=value) for key, value in (overrides or {}).items()]
        super().__init__(name, namespace=topics.NAMESPACE, parameter_overrides=given)
        # Read before they are declared, so that a misspelt name is an error and 30 can stand for 30.0.
        self.settings = own_parameters({key: given.value for key, given in self._parameter_overrides.items()})
        for key in used:
            descriptor = ParameterDescriptor(description=Parameters.model_fields[key].description, read_only=True)
            self.declare_parameter(key, getattr(self.settings, key), descriptor, ignore_override=True)
        self.finished = threading.Event()
        self.error: Exception | None = None

    def outlet(self, topic: Topic) -> Outlet:
        options = QoSOverridingOptions.with_default_policies()
        return Outlet(
            self.create_publisher(
                ros_class(topic.typename), topic.name, _qos(topic, DEPTH), qos_overriding_options=options
            )
        )

    def listen_to_bytes(self, topic: Topic, callback: Callable[[bytes], None], depth: int = DEPTH) -> None:
        options = QoSOverridingOptions.with_default_policies()
        self.create_subscription(
            ros_class(topic.typename),
            topic.name,
            callback,
            _qos(topic, depth),
            qos_overriding_options=options,
            raw=True,
        )

    def listen(self, topic: Topic, callback: Callable[[Any], None]) -> None:
        self.listen_to_bytes(topic, lambda data: callback(deserialized(data, topic)))

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """In wall time, so that it also runs while simulated time stands still."""
        self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def report_health(self, awaited: str, counts: Callable[[], Counts]) -> None:
        health = Health(self.get_fully_qualified_name(), awaited)
        self.report(lambda: [health.status(*counts())])

    def report(self, statuses: Callable[[], list[Any]]) -> None:
        """On /diagnostics each second. Problems also go to the log, less often."""
        outlet, logged_s = self.outlet(topics.DIAGNOSTICS), dict[str, float]()

        def send() -> None:
            header, found = header_message(Header(self.now_ns(), "")), statuses()
            for status in found:
                if status.level and time.monotonic() > logged_s.get(status.name, -LOG_EVERY_S) + LOG_EVERY_S:
                    logged_s[status.name] = time.monotonic()
                    self.get_logger().warning(status.message)
            outlet.send(make(topics.DIAGNOSTICS.typename, header=header, status=found))

        self.every(1.0, send)

    def now_ns(self) -> int:
        return self.get_clock().now().nanoseconds

    def fail(self, error: Exception) -> None:
        """Ends the process with this error. Any thread may call it."""
        self.error = self.error or error
        self.finished.set()

    def start(self) -> None:
        """Called once every node of the process exists."""

    def close(self) -> None:
        """Finish the work in hand. Nodes are closed in the order in which data flows."""

    def flush(self) -> None:
        for publisher in self.publishers:
            publisher.wait_for_all_acked(Duration(seconds=0.25))


def _qos(topic: Topic, depth: int) -> QoSProfile:
    if topic.latched:
        return QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    return QoSProfile(depth=depth)


def ros_class(typename: str) -> Any:
    module, _, name = typename.replace("/", ".").rpartition(".")
    return getattr(importlib.import_module(module), name)
