"""Starts rtpose's programs, and listens to them as any user's node would: with rclpy's own message classes.

Everything stays on loopback or among `support.hosts`, in a DDS domain of its own. The live tests use this too.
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
from typing import Any

from rtpose.graph import plan as launch_plan
from rtpose.graph.dds import RANGE_VARIABLE
from rtpose_core.messages.topics import DIAGNOSTICS, NAMESPACE, Topic
from rtpose_core.messages.typestore import serialized
from support import listener
from support.hosts import Host
from support.listener import Listener
from support.measuring import RTPOSE

PATIENCE_S = 120
DOMAINS = count(os.getpid())
ON_A_HOST = {RANGE_VARIABLE: "SUBNET"}

Process = subprocess.Popen[str]


class Programs:
    def __init__(self) -> None:
        os.environ[RANGE_VARIABLE] = "LOCALHOST"
        self._domain = 1 + next(DOMAINS) % 80
        self._processes: dict[Process, Callable[[], Process]] = {}
        self._listeners: list[Listener] = []

    def start(
        self, *arguments: object, environment: Mapping[str, str] = {}, host: Host | None = None, piped: bool = False
    ) -> Process:
        """Python, with these arguments."""
        line = [sys.executable, *map(str, arguments)]
        process = subprocess.Popen(
            host.command(*line) if host else line,
            env={**os.environ, **(ON_A_HOST if host else {}), **environment, "ROS_DOMAIN_ID": str(self._domain)},
            stdout=subprocess.PIPE if piped else None,
            stderr=subprocess.PIPE,
            text=True,
        )
        self._processes[process] = partial(self.start, *arguments, environment=environment, host=host, piped=piped)
        return process

    def kill(self, process: Process) -> str:
        process.kill()
        return self.ended(process, -signal.SIGKILL)

    def again(self, process: Process) -> Process:
        return self._processes[process]()

    def interrupt(self, process: Process, code: int = 0) -> str:
        process.send_signal(signal.SIGINT)
        return self.ended(process, code)

    def bringup(self, *arguments: object, host: Host | None = None) -> Process:
        return self.start(*RTPOSE, "bringup", *arguments, *["--network"] * bool(host), host=host)

    def separately(self, folder: Path, **given: Any) -> dict[str, Process]:
        """The processes that `composed:=false` starts, by node."""
        nodes = {}
        for package, name, values, environment, _ in launch_plan.processes(
            given | {"publish_tf": False}, None, composed=False
        ):
            (file := folder / f"{name}.yaml").write_text(json.dumps({"/**": {"ros__parameters": values}}))
            arguments = "-m", f"{package}.nodes.{name}", "--ros-args", "--params-file", file
            nodes[name] = self.start(*arguments, environment=environment)
        return nodes

    def listener(self, *topics: Topic, host: Host | None = None, environment: Mapping[str, str] = {}) -> Listener:
        """It also hears /diagnostics. With no `environment` it has no profile, as a user's own node would."""
        arguments = "-P", listener.__file__, json.dumps([DIAGNOSTICS, *topics])
        self._listeners.append(
            started := Listener(self.start(*arguments, environment=environment, host=host, piped=True))
        )
        self.until(lambda: started.ready)
        return started

    def ended(self, process: Process, code: int = 0) -> str:
        """What it printed."""
        process.stdout = None  # a listener's thread reads that
        printed = process.communicate(timeout=PATIENCE_S)[1]
        assert process.returncode == code, printed
        assert "Traceback" not in printed, printed
        return printed

    def progress(self) -> object:
        return [
            {topic.name: len(heard) for topic, heard in each.heard.items()}
            | {node: statuses[-1].message for node, statuses in each.statuses.items() if statuses}
            for each in self._listeners
        ]

    def until(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, self.progress()
            for process in self._processes:
                assert process.returncode is not None or not process.poll(), process.communicate()[1]
            time.sleep(0.02)

    def close(self) -> None:
        for process in self._processes:
            process.kill()
            process.wait()


def _full_name(topic: Topic) -> str:
    return topic.name if topic.name.startswith("/") else f"{NAMESPACE}/{topic.name}"


def _qos(topic: Topic, *, reliable: bool = True) -> Any:
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

    return QoSProfile(
        depth=100,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
    )


class Publisher:
    """Another program's end of a topic, such as a driver's or `ros2 bag play`'s."""

    def __init__(self, node: Any, topic: Topic, *, reliable: bool) -> None:
        from rtpose_core.nodes.ports import ros_class

        self._node = node
        qos = _qos(topic, reliable=reliable)
        self._publisher = node.create_publisher(ros_class(topic.typename), _full_name(topic), qos)
        self.sent = 0

    def is_heard(self) -> bool:
        return self._publisher.get_subscription_count() > 0

    def send(self, message: Any) -> None:
        self._publisher.publish(bytes(serialized(message)))
        self.sent += 1

    def close(self) -> None:
        self._node.destroy_publisher(self._publisher)


class Graph(Programs):
    """With a subscriber in this process, which keeps whole messages."""

    def __init__(self) -> None:
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        super().__init__()
        self.heard: dict[Topic, list[Any]] = defaultdict(list)
        self.arrivals_ns: dict[Topic, list[int]] = defaultdict(list)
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
        from rtpose_core.nodes.ports import ros_class

        for topic in topics:

            def keep(message: Any, topic: Topic = topic) -> None:
                self.arrivals_ns[topic].append(time.time_ns())
                self.heard[topic].append(message)

            self._node.create_subscription(ros_class(topic.typename), _full_name(topic), keep, _qos(topic))

    def publisher(self, topic: Topic, *, reliable: bool = True) -> "Publisher":
        return Publisher(self._node, topic, reliable=reliable)

    def progress(self) -> object:
        return {topic.name: len(heard) for topic, heard in self.heard.items()}

    def close(self) -> None:
        super().close()
        self._stop.set()
        self._thread.join()
        self._node.destroy_node()
        self._context.try_shutdown()
