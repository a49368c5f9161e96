"""The pose node's odometry: from the robot's topic, or in memory from a rig node that plays it."""

import threading
from collections.abc import Callable, Sequence

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.frames.odometry import OdometryHistory
from rtpose_core.frames.twist import RadarTwist
from rtpose_core.messages.odometry import read_odometry
from rtpose_core.messages.typestore import Message, deserialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import PolledSubscription
from rtpose_core.nodes.odometry_subscription import subscribe_to_odometry, why_odometry_is_silent
from rtpose_core.rig.tf_tree import Matrix
from rtpose_core.topics import Topic


class OdometryInput:
    """Gives each frame the best twist that has arrived by then. Any thread may call its methods."""

    def __init__(self, node: Node, topic: Topic, fixed_pose: Callable[[str, str], Matrix]) -> None:
        self.topic = topic
        self.frames_without = 0
        """How many frames got no twist."""
        self._node = node
        self._history = OdometryHistory(fixed_pose)
        self._lock = threading.Lock()
        """For the history."""
        self._subscription: PolledSubscription | None = None

    def subscribe(self) -> None:
        self._subscription = subscribe_to_odometry(self._node, self.topic)

    def add(self, messages: Sequence[Message]) -> None:
        with self._lock:
            self._history.add(map(read_odometry, messages))

    def twist_at(self, header: Header) -> RadarTwist | None:
        """This never waits for a message."""
        self.add(self._new_messages())
        with self._lock:
            twist = self._history.twist_at(header)
        if twist is None:
            self.frames_without += 1
        return twist

    def _new_messages(self) -> list[Message]:
        if self._subscription is None:
            return []
        messages = []
        for data in self._subscription.take_all():
            try:
                messages.append(deserialized(data, self.topic))
            except InputError as error:  # any program of the robot may have sent it
                self._node.get_logger().warning(str(error), throttle_duration_sec=10)
        return messages

    def problem(self) -> str:
        """Why the latest frame got no twist."""
        fault = self._history.fault
        if not fault:
            return ""
        if self._history.is_empty and self._subscription:
            fault += f": {why_odometry_is_silent(self._node, self.topic)}"
        return f"the odometry on {self.topic.name} is not used, because {fault}"
