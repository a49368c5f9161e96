"""Starting, running and stopping the nodes of one process."""

import gc
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.signals import SignalHandlerOptions

from rtpose_core.compute.large_buffers import reuse_large_buffers
from rtpose_core.errors import InputError, exit_on_input_error
from rtpose_core.nodes.base import Node

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
FLUSH_S = 4.0
"""How long subscribers get to confirm the last messages. By default, Fast DDS asks them only every 3 s."""
ARGUMENT_ERRORS = (
    rclpy_implementation.RCLError,
    rclpy_implementation.RCLInvalidROSArgsError,
    rclpy_implementation.UnknownROSArgsError,
)


def run_alone(make_node: Callable[[], Node]) -> None:
    """The `main` of a process with one node."""
    with exit_on_input_error(interrupted=0), ros_context(sys.argv):
        node = make_node()
        node.subscribe_to_inputs()
        spin([node])


@contextmanager
def ros_context(arguments: Sequence[str]) -> Iterator[None]:
    """Nodes are made and run inside this. `arguments` is a command line, which may have `--ros-args`."""
    try:
        rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
    except ARGUMENT_ERRORS as error:
        raise InputError(f"ROS refused its arguments or its parameter file: {error}") from None
    reuse_large_buffers()
    try:
        yield
    finally:
        _ignore_stop_signals()
        rclpy.try_shutdown()


def spin(nodes: Sequence[Node]) -> None:
    """Run until a node finishes or fails, or until Ctrl-C. Frames that are under way are completed.

    The nodes must be in the order in which data flows. They are started from the last, and closed from the first.
    """
    executor = SingleThreadedExecutor()
    try:
        for node in nodes:
            executor.add_node(node)
        # A full garbage collection over torch's objects would stall a frame for a tenth of a second.
        gc.freeze()
        for node in reversed(nodes):
            node.start()
        _spin_until_stopped(executor, nodes)
        _handle_last_messages(executor, nodes)
    finally:
        _ignore_stop_signals()
        _close(nodes)
    for node in nodes:
        if node.error:
            raise node.error


def _spin_until_stopped(executor: SingleThreadedExecutor, nodes: Sequence[Node]) -> None:
    stop = threading.Event()
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: stop.set())
    while not stop.is_set() and not any(node.finished.is_set() for node in nodes):
        executor.spin_once(timeout_sec=0.1)


def _handle_last_messages(executor: SingleThreadedExecutor, nodes: Sequence[Node]) -> None:
    stopped_ns = time.time_ns()

    def expects_more(node: Node) -> bool:
        return any(subscription.expects_more(stopped_ns) for subscription in node.inputs.values())

    while not any(node.error for node in nodes) and any(expects_more(node) for node in nodes):
        executor.spin_once(timeout_sec=0.05)


def _close(nodes: Sequence[Node]) -> None:
    for node in nodes:
        node.close()
    deadline_s = time.monotonic() + FLUSH_S
    for node in nodes:
        node.flush(deadline_s)
        node.destroy_node()


def _ignore_stop_signals() -> None:
    """Under `ros2 launch`, Ctrl-C arrives twice, and the second must not interrupt the closing."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
