"""A node with validated parameters, byte-level topics and diagnostics."""

import threading
import time
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import rclpy.node
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.parameter import Parameter

from rtpose_core.frames.frames import Header
from rtpose_core.graph.parameters import Parameters, own_parameters
from rtpose_core.graph.readiness import Readiness
from rtpose_core.graph.shared_memory import remove_segments_after_exit
from rtpose_core.graph.worker import GapCounter
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import header_message
from rtpose_core.messages.diagnostics import Counts, Health, described
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import deserialized, make
from rtpose_core.nodes.ports import DEPTH, Inlet, Outlet

LOG_EVERY_S = 10.0
READY_EVERY_S = 0.1
HOUSEKEEPING = (topics.DIAGNOSTICS, topics.CLOCK, topics.READY)
DISCOVERY_S = 3.5
"""How long a new process may take to find the subscribers that were there before it.

Fast DDS announces a process before it listens, and so often misses the others' answers. It then learns of each of them
only from their own next announcement, which comes every 3 s.
"""


@cache
def _joined_s() -> float:
    """When this process made its first node."""
    return time.monotonic()


class Node(rclpy.node.Node):
    def __init__(self, name: str, used: tuple[str, ...], overrides: Mapping[str, Any] | None = None) -> None:
        given = [Parameter(key, value=value) for key, value in (overrides or {}).items()]
        super().__init__(name, namespace=topics.NAMESPACE, parameter_overrides=given)
        self._discovered_s = _joined_s() + DISCOVERY_S
        remove_segments_after_exit()
        # Read before they are declared, so that a misspelt name is an error and 30 can stand for 30.0.
        self.settings = own_parameters({key: given.value for key, given in self._parameter_overrides.items()})
        for key in used:
            descriptor = ParameterDescriptor(description=Parameters.model_fields[key].description, read_only=True)
            self.declare_parameter(key, getattr(self.settings, key), descriptor, ignore_override=True)
        self.was_awaited = False
        """Whether it has told a waiting rig that it is ready."""
        self.finished = threading.Event()
        self.error: Exception | None = None
        self.inlets: dict[Topic, Inlet] = {}
        self._all_outlets: list[Outlet] = []
        self._totals: Callable[[], Counts] = lambda: Counts(0, {})

    def outlet(self, topic: Topic, depth: int = DEPTH) -> Outlet:
        self._all_outlets.append(Outlet(self, topic, depth))
        return self._all_outlets[-1]

    def listen_to_bytes(self, topic: Topic, callback: Callable[[bytes], None], depth: int = DEPTH) -> None:
        self.inlets[topic] = Inlet(self, topic, callback, depth)

    def listen(self, topic: Topic, callback: Callable[[Any], None]) -> None:
        self.listen_to_bytes(topic, lambda data: callback(deserialized(data, topic)))

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """In wall time, so that it also runs while simulated time stands still."""
        self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def frame_gaps(self) -> GapCounter:
        return GapCounter(lambda text: self.get_logger().warning(text, throttle_duration_sec=1))

    def report_health(self, awaited: Callable[[], str], counts: Callable[[], Counts]) -> None:
        """`awaited` says what the node's main input is."""
        health, self._totals = Health(self.get_fully_qualified_name()), counts

        def status() -> Any:
            problems = [inlet.problem() for inlet in self.inlets.values()] + [o.problem() for o in self._all_outlets]
            return health.status(counts(), awaited(), problems)

        self.report(lambda: [status()])

    def why_silent(self, topic: Topic) -> str:
        """The topic's name, with the likely cause if this node subscribes to it."""
        return f"{topic.name}: {self.inlets[topic].why_silent()}" if topic in self.inlets else topic.name

    @property
    def has_found_others(self) -> bool:
        return time.monotonic() >= self._discovered_s

    def needed_topics(self) -> list[Topic] | None:
        """The inputs of which it must not miss the first message. None while it is not ready for them."""
        return []

    def readiness(self) -> Readiness:
        needed = self.needed_topics() if self.has_found_others else None
        return Readiness(
            node=self.get_name(),
            needs=None if needed is None else [topic.name for topic in needed],
            hears=[topic.name for topic, inlet in self.inlets.copy().items() if inlet.publishers],
            reaches={one.topic.name: one.reached_nodes() for one in self._all_outlets if one.topic not in HOUSEKEEPING},
        )

    def report_readiness(self) -> None:
        """For as long as a rig listens, which is until its first frame."""
        outlet = self.outlet(topics.READY)

        def message() -> Any:
            readiness = self.readiness()
            self.was_awaited = readiness.needs is not None
            return make(topics.READY.typename, data=readiness.model_dump_json())

        self.every(READY_EVERY_S, lambda: outlet.offer(message))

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

    def flush(self, deadline_s: float) -> None:
        """The last word, since the log is throttled and /diagnostics ends up to a second early."""
        if losses := described(self._totals().losses):
            self.get_logger().warning(f"in all, {losses}")
        data = [outlet for outlet in self._all_outlets if outlet.topic not in HOUSEKEEPING]
        if names := [outlet.topic.name for outlet in data if not outlet.confirmed(deadline_s)]:
            self.get_logger().warning(f"a stalled or killed subscriber may lack the end of {', '.join(names)}")
