"""The life of a process that holds nodes."""

import gc
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Sequence

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation as ros
from rclpy.signals import SignalHandlerOptions

from rtpose_core.compute.large_buffers import reuse_large_buffers
from rtpose_core.errors import InputError, exit_on_input_error
from rtpose_core.nodes.base import Node

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
FLUSH_S = 4.0
"""Longer than the 3 s between Fast DDS's heartbeats, where no profile shortens that."""


def spin(build: Callable[[], Iterable[Node]], arguments: Sequence[str]) -> None:
    """Runs until a node finishes or fails, or until Ctrl-C. Frames that are under way are completed."""
    try:
        rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
    except (ros.RCLError, ros.RCLInvalidROSArgsError, ros.UnknownROSArgsError) as error:
        raise InputError(f"ROS refused its arguments or its parameter file: {error}") from None
    reuse_large_buffers()
    nodes: list[Node] = []
    stop = threading.Event()
    try:
        executor = SingleThreadedExecutor()
        for node in build():
            nodes.append(node)
            executor.add_node(node)
        # A full collection over torch's objects would stall a frame for a tenth of a second.
        gc.freeze()
        for node in reversed(nodes):
            node.start()
        for number in STOP_SIGNALS:
            signal.signal(number, lambda *_: stop.set())
        while not stop.is_set() and not any(node.finished.is_set() for node in nodes):
            executor.spin_once(timeout_sec=0.1)
        stopped_ns = time.time_ns()
        while not any(node.error for node in nodes) and any(
            inlet.expects_more(stopped_ns) for node in nodes for inlet in node.inlets.values()
        ):
            executor.spin_once(timeout_sec=0.05)
    finally:
        for number in STOP_SIGNALS:  # under launch, Ctrl-C arrives twice
            signal.signal(number, signal.SIG_IGN)
        for node in nodes:
            node.close()
        deadline_s = time.monotonic() + FLUSH_S
        for node in nodes:
            node.flush(deadline_s)
            node.destroy_node()
        rclpy.try_shutdown()
    if failure := next((node.error for node in nodes if node.error), None):
        raise failure


def run_alone(node: Callable[[], Node]) -> None:
    """The entry point of a process with one node."""
    with exit_on_input_error(interrupted=0):
        spin(lambda: [node()], sys.argv)
