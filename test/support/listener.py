"""A plain subscriber in a process of its own, so that it can run on another host, be stalled, or listen for hours."""

import json
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from rtpose_core import topics
from rtpose_core.messages.headers import serialized_stamp_ns
from rtpose_core.messages.typestore import Message, deserialized
from rtpose_core.topics import NAMESPACE, Topic

WHOLE_BYTES = 2**14
HEAD_BYTES = 64
"""Of a message that is larger than `WHOLE_BYTES`, only this much is passed on."""
READY = "listening\n"


class Heard(NamedTuple):
    """One message, serialized."""

    arrived_ns: int
    size: int
    data: bytes
    """Of a large message, only its head."""

    @property
    def stamp_ns(self) -> int:
        return serialized_stamp_ns(self.data)


class Listener:
    """Collects what such a subscriber prints. A thread goes on appending to its lists, so iterate over copies."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process
        self.ready = False
        self.heard: dict[Topic, list[Heard]] = defaultdict(list)
        self.statuses: dict[str, list[Message]] = defaultdict(list)
        """From /diagnostics, by node."""
        threading.Thread(target=self._read, args=[process.stdout], daemon=True).start()

    def _read(self, lines: Iterable[str]) -> None:
        for line in lines:
            if line == READY:
                self.ready = True
            elif line.startswith("[[") and line.endswith("\n"):  # Fast DDS prints here too
                topic_fields, arrived_ns, size, hex_data = json.loads(line)
                self._add(Topic(*topic_fields), Heard(arrived_ns, size, bytes.fromhex(hex_data)))

    def _add(self, topic: Topic, heard: Heard) -> None:
        if topic == topics.DIAGNOSTICS:
            for status in deserialized(heard.data, topic).status:
                self.statuses[status.name.removeprefix(f"{NAMESPACE}/")].append(status)
        self.heard[topic].append(heard)

    def stamps_ns(self, topic: Topic) -> list[int]:
        return [heard.stamp_ns for heard in self.heard[topic].copy()]

    def warned(self, node: str, text: str) -> bool:
        """Whether any of the node's warnings on /diagnostics held this text."""
        return any(status.level and text in status.message for status in self.statuses[node].copy())

    def value(self, node: str, key: str) -> float:
        """A value of the node's latest status, or 0 if there is none."""
        if not self.statuses[node]:
            return 0.0
        values = {pair.key: pair.value for pair in self.statuses[node][-1].values}
        return float(values.get(key, 0.0))

    def summary(self) -> dict[str, object]:
        """How many messages came on each topic, and each node's latest status."""
        counts = {topic.name: len(heard) for topic, heard in self.heard.items()}
        latest = {node: statuses[-1].message for node, statuses in self.statuses.items() if statuses}
        return {**counts, **latest}


def listen(wanted: Sequence[Topic]) -> None:
    """The subscriber's own process. It prints a line of JSON for each message."""
    import rclpy
    from rclpy.executors import ExternalShutdownException
    from rclpy.qos import DurabilityPolicy, QoSProfile

    from rtpose_core.graph.shared_memory import remove_segments_after_exit
    from rtpose_core.nodes.endpoints import ros_class

    def print_line(topic: Topic, data: bytes) -> None:
        kept = data if len(data) <= WHOLE_BYTES else data[:HEAD_BYTES]
        print(json.dumps([topic, time.time_ns(), len(data), kept.hex()]), flush=True)

    rclpy.init(args=[])
    node = rclpy.create_node("listener", namespace=NAMESPACE)
    remove_segments_after_exit()
    for topic in wanted:
        durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=20, durability=durability)
        node.create_subscription(ros_class(topic.typename), topic.name, partial(print_line, topic), qos, raw=True)
    print(READY, end="", flush=True)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        node.destroy_node()


if __name__ == "__main__":
    listen([Topic(*fields) for fields in json.loads(sys.argv[1])])
