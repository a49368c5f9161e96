"""A node's subscriptions to a robot's TF. They need tf2_msgs, which PyPI's ROS wheels lack."""

import threading
from collections.abc import Callable, Sequence

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.messages.transforms import read_samples
from rtpose_core.messages.typestore import deserialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import PolledSubscription, is_installed, topic_qos
from rtpose_core.rig.tf_tree import TfSample
from rtpose_core.topics import Topic

NO_TF = "TF cannot be heard without the package tf2_msgs, which a full ROS 2 install has"
POLL_EVERY_S = 0.01
DEPTH = 1000


class TfListener:
    """Passes on new samples from a thread of its own. Where tf2_msgs is not installed, it hears nothing.

    /tf may have hundreds of messages a second, and waking rclpy's executor would cost over a millisecond for each.
    """

    def __init__(self, node: Node, on_samples: Callable[[Sequence[TfSample]], None]) -> None:
        self.can_hear = is_installed(topics.TF)
        self._node = node
        self._on_samples = on_samples
        self._subscriptions: dict[Topic, PolledSubscription] = {}
        self._lock = threading.Lock()
        """For the subscriptions."""
        self._stop = threading.Event()
        self._thread: threading.Thread | None = None

    def listen(self, *, to_static: bool, to_moving: bool) -> None:
        """Subscribe to each of the two topics, or unsubscribe."""
        with self._lock:
            for topic, is_wanted in ((topics.TF_STATIC, to_static), (topics.TF, to_moving)):
                if not is_wanted and topic in self._subscriptions:
                    self._subscriptions.pop(topic).close()
                elif is_wanted and self.can_hear and topic not in self._subscriptions:
                    self._subscriptions[topic] = PolledSubscription(self._node, topic, topic_qos(topic, DEPTH))
        if self._subscriptions and self._thread is None:
            self._thread = threading.Thread(target=self._run, name="tf", daemon=True)
            self._thread.start()

    def close(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        try:
            while not self._stop.wait(POLL_EVERY_S):
                samples = self._new_samples()
                if samples:
                    self._on_samples(samples)
        except Exception as error:
            self._node.fail(error)

    def _new_samples(self) -> list[TfSample]:
        with self._lock:
            arrivals = [(topic, data) for topic, each in self._subscriptions.items() for data in each.take_all()]
        samples = []
        for topic, data in arrivals:
            try:
                samples += read_samples(deserialized(data, topic), is_static=topic == topics.TF_STATIC)
            except InputError as error:  # any program of the robot may have sent it
                self._node.get_logger().warning(str(error), throttle_duration_sec=10)
        return samples
