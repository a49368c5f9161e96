"""Starts rtpose's programs, and listens to them as any user's node would: with rclpy's own message classes.

Everything stays on loopback or among `support.hosts`, in a DDS domain of its own.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from rtpose.graph import launch_processes
from rtpose.graph.dds import RANGE_VARIABLE
from rtpose_core.graph.parameters import ParameterValue
from rtpose_core.messages.typestore import Message, serialized
from rtpose_core.topics import DIAGNOSTICS, Topic
from support import listener
from support.command_line import RTPOSE
from support.hosts import Host
from support.listener import Listener

if TYPE_CHECKING:
    from rclpy.client import Client
    from rclpy.node import Node
    from rclpy.qos import QoSProfile

PATIENCE_S = 120
DOMAINS = count(os.getpid())

Process = subprocess.Popen[str]


class Programs:
    """Starts Python programs in one DDS domain, and kills those that still run when it is closed."""

    def __init__(self) -> None:
        os.environ[RANGE_VARIABLE] = "LOCALHOST"
        self._domain = 1 + next(DOMAINS) % 80
        self._processes: dict[Process, Callable[[], Process]] = {}
        """Each with a function that starts the same program again."""
        self._listeners: list[Listener] = []

    def start(
        self, *arguments: object, environment: Mapping[str, str] = {}, host: Host | None = None, piped: bool = False
    ) -> Process:
        """Start Python with these arguments. Its stderr is captured, and with `piped` so is its stdout."""
        line = [sys.executable, *map(str, arguments)]
        variables = dict(os.environ)
        if host:
            line = host.command(*line)
            variables[RANGE_VARIABLE] = "SUBNET"
        process = subprocess.Popen(
            line,
            env={**variables, **environment, "ROS_DOMAIN_ID": str(self._domain)},
            stdout=subprocess.PIPE if piped else None,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._processes[process] = partial(self.start, *arguments, environment=environment, host=host, piped=piped)
        return process

    def kill(self, process: Process) -> str:
        """Kill it as `kill -9` does, and return what it printed."""
        process.kill()
        return self.ended(process, -signal.SIGKILL)

    def again(self, process: Process) -> Process:
        """Start the same program once more."""
        return self._processes[process]()

    def interrupt(self, process: Process, code: int = 0) -> str:
        """Stop it as Ctrl-C does, and return what it printed."""
        process.send_signal(signal.SIGINT)
        return self.ended(process, code)

    def bringup(self, *arguments: object, host: Host | None = None) -> Process:
        if host:
            arguments = (*arguments, "--network")
        return self.start(*RTPOSE, "bringup", *arguments, host=host)

    def separately(self, folder: Path, **given: ParameterValue) -> dict[str, Process]:
        """Start the processes of `composed:=false`, and return them by node. Their parameter files go in `folder`."""
        nodes = {}
        for planned in launch_processes.processes(given | {"publish_tf": False}, None, composed=False):
            name = str(planned.executable)
            file = folder / f"{name}.yaml"
            file.write_text(json.dumps({"/**": {"ros__parameters": planned.parameters}}))
            arguments = ["-m", f"{planned.package}.nodes.{name}", "--ros-args", "--params-file", file]
            nodes[name] = self.start(*arguments, environment=planned.environment)
        return nodes

    def listener(self, *topics: Topic, host: Host | None = None, environment: Mapping[str, str] = {}) -> Listener:
        """Start a subscriber to these topics and to /diagnostics. Like a user's own node, it has no DDS profile."""
        arguments = ["-P", listener.__file__, json.dumps([DIAGNOSTICS, *topics])]
        started = Listener(self.start(*arguments, environment=environment, host=host, piped=True))
        self._listeners.append(started)
        self.until(lambda: started.ready)
        return started

    def ended(self, process: Process, code: int = 0) -> str:
        """Wait until it ends with this exit code and without a traceback. Returns what it printed."""
        process.stdout = None  # a listener's thread reads that
        printed = process.communicate(timeout=PATIENCE_S)[1]
        assert process.returncode == code, printed
        assert "Traceback" not in printed, printed
        return printed

    def progress(self) -> object:
        """What to show when a wait fails."""
        return [each.summary() for each in self._listeners]

    def until(self, condition: Callable[[], object]) -> None:
        """Wait for the condition. This fails if that takes too long, or if a program fails meanwhile."""
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, self.progress()
            for process in self._processes:
                was_waited_for = process.returncode is not None
                assert was_waited_for or not process.poll(), process.communicate()[1]
            time.sleep(0.02)

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()


def _qos(topic: Topic, *, reliable: bool = True) -> "QoSProfile":
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

    return QoSProfile(
        depth=100,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
    )


class Publisher:
    """Another program's end of a topic, such as a driver's or `ros2 bag play`'s."""

    def __init__(self, node: "Node", topic: Topic, *, reliable: bool) -> None:
        from rtpose_core.nodes.endpoints import ros_class

        self._node = node
        qos = _qos(topic, reliable=reliable)
        self._publisher = node.create_publisher(ros_class(topic.typename), topic.full_name(), qos)
        self.sent = 0

    def is_heard(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    def send(self, message: Message) -> None:
        self._publisher.publish(bytes(serialized(message)))
        self.sent += 1

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)


class Graph(Programs):
    """Also has a node in this process, which can publish, and which keeps whole messages in `heard`."""

    def __init__(self) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        super().__init__()
        self.heard: dict[Topic, list[Message]] = defaultdict(list)
        self.arrivals_ns: dict[Topic, list[int]] = defaultdict(list)
        self._clients: dict[str, Client] = {}
        self._context = rclpy.Context()
        rclpy.init(
            args=[], context=self._context, domain_id=self._domain, signal_handler_options=SignalHandlerOptions.NO
        )
        self._node = rclpy.create_node("listener", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self) -> None:
        while not self._stop.is_set():
            self._executor.spin_once(timeout_sec=0.05)

    def listen(self, *topics: Topic) -> None:
        from rtpose_core.nodes.endpoints import ros_class

        for topic in topics:
            keep = partial(self._keep, topic)
            self._node.create_subscription(ros_class(topic.typename), topic.full_name(), keep, _qos(topic))

    def _keep(self, topic: Topic, message: Message) -> None:
        self.arrivals_ns[topic].append(time.time_ns())
        self.heard[topic].append(message)

    def publisher(self, topic: Topic, *, reliable: bool = True) -> Publisher:
        return Publisher(self._node, topic, reliable=reliable)

    def subscriptions_of(self, node: str) -> list[str]:
        """The topics that `ros2 node info` lists as this node's inputs."""
        namespace, _, name = node.rpartition("/")
        return [topic for topic, _types in self._node.get_subscriber_names_and_types_by_node(name, namespace)]

    def set_parameter(self, node: str, name: str, value: ParameterValue) -> bool:
        """Whether the node took the value."""
        from rcl_interfaces.srv import SetParameters
        from rclpy.parameter import Parameter

        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self._call(SetParameters, f"{node}/set_parameters", parameters=parameters).results[0].successful

    def describe_parameter(self, node: str, name: str) -> Message:
        from rcl_interfaces.srv import DescribeParameters

        return self._call(DescribeParameters, f"{node}/describe_parameters", names=[name]).descriptors[0]

    def change_state(self, node: str, transition_id: int) -> bool:
        """Whether the node made this transition of its lifecycle."""
        from lifecycle_msgs.msg import Transition
        from lifecycle_msgs.srv import ChangeState

        return self._call(ChangeState, f"{node}/change_state", transition=Transition(id=transition_id)).success

    def _call(self, service_type: Message, name: str, **request: object) -> Message:
        if name not in self._clients:
            self._clients[name] = self._node.create_client(service_type, name)
        self.until(self._clients[name].service_is_ready)
        response = self._clients[name].call_async(service_type.Request(**request))
        self.until(response.done)
        return response.result()

    def progress(self) -> object:
        return {topic.name: len(heard) for topic, heard in self.heard.items()}

    def close(self) -> None:
        super().close()
        self._stop.set()
        self._thread.join()
        self._node.destroy_node()
        self._context.try_shutdown()
