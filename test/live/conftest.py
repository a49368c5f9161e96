"""Real rclpy and Fast DDS, on loopback, in a domain of each test's own."""

import importlib
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from itertools import count

import pytest

from rtpose.live import why_no_ros

PATIENCE_S = 120
DOMAINS = count(os.getpid())


class Graph:
    """Starts our programs, and listens to them as any user's node would: with rclpy's own message classes."""

    def __init__(self):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor
        from rclpy.signals import SignalHandlerOptions

        self._domain, self._processes, self.heard = 1 + next(DOMAINS) % 80, [], defaultdict(list)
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

    def _spin(self):
        while not self._stop.is_set():
            self._executor.spin_once(timeout_sec=0.05)

    def listen(self, *topics):
        from rclpy.qos import DurabilityPolicy, QoSProfile

        for topic in topics:
            module, _, name = topic.typename.replace("/", ".").rpartition(".")
            durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
            self._node.create_subscription(
                getattr(importlib.import_module(module), name),
                topic.name if topic.name.startswith("/") else f"/rtpose/{topic.name}",
                self.heard[topic].append,
                QoSProfile(depth=100, durability=durability),
            )

    def start(self, *arguments, environment=None, **options):
        environment = os.environ | {"ROS_DOMAIN_ID": str(self._domain)} | (environment or {})
        command = [sys.executable, *map(str, arguments)]
        self._processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **options))
        return self._processes[-1]

    def bringup(self, *arguments, **options):
        return self.start("-c", "from rtpose.cli.main import main; main()", "bringup", *arguments, **options)

    def ended(self, process, code=0):
        """What it printed."""
        printed = process.communicate(timeout=PATIENCE_S)[1]
        assert process.returncode == code, printed
        assert "Traceback" not in printed
        return printed

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline
            for process in self._processes:
                assert process.stderr.closed or not process.poll(), process.stderr.read()
            time.sleep(0.02)

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        self._stop.set()
        self._thread.join()
        self._node.destroy_node()
        self._context.try_shutdown()


@pytest.fixture
def graph(rtpose):
    if reason := why_no_ros():
        pytest.skip(reason)
    graph = Graph()
    yield graph
    graph.close()
