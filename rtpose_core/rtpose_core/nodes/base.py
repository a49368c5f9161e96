"""The base of all our nodes: checked parameters, topics as bytes, diagnostics and readiness."""

import threading
import time
from collections.abc import Callable
from functools import cache

import rclpy.node
from rclpy.clock import Clock, ClockType
from rclpy.parameter import Parameter

from rtpose_core import topics
from rtpose_core.graph.gaps import GapCounter
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import ParameterValues, check_parameter_names
from rtpose_core.graph.readiness import Readiness
from rtpose_core.graph.shared_memory import remove_segments_after_exit
from rtpose_core.messages.diagnostics import OK, Counts, StatusMonitor, described_losses, diagnostics_message
from rtpose_core.messages.json_strings import json_message
from rtpose_core.messages.typestore import Message, deserialized
from rtpose_core.nodes.endpoints import DEPTH, Publisher, Subscription, show_in_memory_link
from rtpose_core.nodes.parameters import Settings, declare
from rtpose_core.topics import Topic

DIAGNOSTICS_EVERY_S = 1.0
LOG_EVERY_S = 10.0
READY_EVERY_S = 0.1
HOUSEKEEPING = (topics.DIAGNOSTICS, topics.CLOCK, topics.READY, topics.TF)
"""Nobody needs every message of these topics."""
DISCOVERY_S = 3.5
"""How long a new process may take to find the subscribers that were there before it.

Fast DDS announces a process before it listens, and so often misses the others' answers. It then learns of each of them
only from their own next announcement, which comes every 3 s.
"""


@cache
def _first_node_made_s() -> float:
    """When this process joined DDS."""
    return time.monotonic()


class Node(rclpy.node.Node):
    """A node's life has four steps, of which a subclass overrides those that it needs.

    1. The constructor reads the parameters and makes the publishers.
    2. `subscribe_to_inputs` is called, unless the node gets its input in memory from another node of the process.
    3. `start` is called when all nodes of the process exist.
    4. `close` is called when the process ends.
    """

    def __init__(self, name: NodeName, overrides: ParameterValues | None = None) -> None:
        """`overrides` are parameters that take precedence over those of the command line."""
        ros_overrides = [Parameter(key, value=value) for key, value in (overrides or {}).items()]
        super().__init__(name.value, namespace=topics.NAMESPACE, parameter_overrides=ros_overrides)
        remove_segments_after_exit()
        self.given_parameters: ParameterValues = {key: given.value for key, given in self._parameter_overrides.items()}
        """All that this node was given, including those for other nodes. ROS itself would ignore a misspelt one."""
        check_parameter_names(self.given_parameters)
        self.finished = threading.Event()
        """Setting this ends the process."""
        self.error: Exception | None = None
        self.inputs: dict[Topic, Subscription] = {}
        self.has_reported_ready = False
        """Whether it has told a waiting rig that it is ready."""
        self._publisher_of: dict[Topic, Publisher] = {}
        self._discovery_ends_s = _first_node_made_s() + DISCOVERY_S
        self._status_monitor = StatusMonitor(self.get_fully_qualified_name())
        self._logged_at_s: dict[str, float] = {}
        self._caveat = ""

    def subscribe_to_inputs(self) -> None:
        """Take the node's input from topics."""

    def start(self) -> None:
        """Start the node's timers and threads."""

    def close(self) -> None:
        """Finish the work in hand. Nodes are closed in the order in which data flows."""

    def fail(self, error: Exception) -> None:
        """End the process with this error. Any thread may call it."""
        if self.error is None:
            self.error = error
        self.finished.set()

    def flush(self, deadline_s: float) -> None:
        """After `close`, log the total losses, and wait until subscribers have the last messages."""
        losses = described_losses(self.counts().losses)
        if losses:
            self.get_logger().warning(f"in all, {losses}")
        undelivered = [each.topic.name for each in self._data_publishers() if not each.wait_until_delivered(deadline_s)]
        if undelivered:
            self.get_logger().warning(f"a stalled or killed subscriber may lack the end of {', '.join(undelivered)}")

    # Parameters, topics and time

    def declare_settings(self, parameter_class: type[Settings]) -> Settings:
        """Read and check the node's parameters, and declare them to ROS.

        They are read before they are declared, because ROS would refuse 30 where the default is 30.0.
        """
        settings = parameter_class.of(self.given_parameters)
        declare(self, settings)
        return settings

    def advertise(self, topic: Topic, depth: int = DEPTH) -> Publisher:
        """The node's publisher for this topic, which is made at the first call."""
        if topic not in self._publisher_of:
            self._publisher_of[topic] = Publisher(self, topic, depth)
        return self._publisher_of[topic]

    def listen(self, topic: Topic, callback: Callable[[Message], None], depth: int = DEPTH) -> None:
        self.listen_to_bytes(topic, lambda data: callback(deserialized(data, topic)), depth)

    def listen_to_bytes(self, topic: Topic, callback: Callable[[bytes], None], depth: int = DEPTH) -> None:
        self.inputs[topic] = Subscription(self, topic, callback, depth)

    def show_in_memory_inputs(self, *inputs: Topic) -> None:
        """Have `ros2 node info` and rqt_graph list these topics, whose data another node hands over in memory."""
        for topic in inputs:
            show_in_memory_link(self, topic)

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """Start a timer. It counts wall time, so it also runs while simulated time stands still."""
        self.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def now_ns(self) -> int:
        """ROS time, which is that of /clock if `use_sim_time` is set."""
        return self.get_clock().now().nanoseconds

    def _data_publishers(self) -> list[Publisher]:
        return [publisher for topic, publisher in self._publisher_of.items() if topic not in HOUSEKEEPING]

    # Diagnostics

    def report_diagnostics(self) -> None:
        """From now on, publish `statuses` on /diagnostics each second. Warnings also go to the log, less often."""
        publisher = self.advertise(topics.DIAGNOSTICS)

        def publish() -> None:
            statuses = self.statuses()
            for status in statuses:
                self._log_if_warning(status)
            publisher.publish(diagnostics_message(self.now_ns(), statuses))

        self.every(DIAGNOSTICS_EVERY_S, publish)

    def statuses(self) -> list[Message]:
        """The node's lines on /diagnostics. By default there is one, made from `counts` and `awaited_input`."""
        problems = [subscription.problem() for subscription in self.inputs.values()]
        problems += [publisher.problem() for publisher in self._publisher_of.values()]
        counts = self.counts()
        self._caveat = counts.caveat
        return [self._status_monitor.status(counts, self.awaited_input(), problems)]

    def counts(self) -> Counts:
        return Counts(frames=0, losses={})

    def awaited_input(self) -> str:
        """What to name when no frames come."""
        return "its input"

    def why_silent(self, topic: Topic) -> str:
        """The topic's name, with the likely cause of its silence if this node subscribes to it."""
        if topic not in self.inputs:
            return topic.name
        return f"{topic.name}: {self.inputs[topic].why_silent()}"

    def frame_gap_counter(self) -> GapCounter:
        """A counter of missing radar frames, which writes what it cannot count to the node's log."""
        return GapCounter(lambda text: self.get_logger().warning(text, throttle_duration_sec=1))

    def _log_if_warning(self, status: Message) -> None:
        now_s = time.monotonic()
        logged_at_s = self._logged_at_s.get(status.name)
        is_news = status.level != OK and status.message != self._caveat
        if is_news and (logged_at_s is None or now_s - logged_at_s > LOG_EVERY_S):
            self._logged_at_s[status.name] = now_s
            self.get_logger().warning(status.message)

    # Readiness for the first frame: see `rtpose_core.graph.readiness`

    def report_readiness(self) -> None:
        """From now on, publish `readiness` while a rig listens for it, which it does until its first frame."""
        publisher = self.advertise(topics.READY)

        def message() -> Message:
            readiness = self.readiness()
            self.has_reported_ready = readiness.needs is not None
            return json_message(readiness)

        self.every(READY_EVERY_S, lambda: publisher.publish_if_subscribed(message))

    def readiness(self) -> Readiness:
        needed = self.needed_topics() if self.has_found_others else None
        return Readiness(
            node=self.get_name(),
            needs=None if needed is None else [topic.name for topic in needed],
            hears=[topic.name for topic, subscription in self.inputs.copy().items() if subscription.publishers > 0],
            reaches={publisher.topic.name: publisher.reached_nodes() for publisher in self._data_publishers()},
        )

    def needed_topics(self) -> list[Topic] | None:
        """The inputs whose first message the node must not miss. None while it is not ready for them."""
        return []

    @property
    def has_found_others(self) -> bool:
        """Whether DDS has had the time to find the processes that were there before this one."""
        return time.monotonic() >= self._discovery_ends_s
