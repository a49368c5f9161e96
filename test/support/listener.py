"""A plain subscriber in a process of its own, so that it can run on another host, be stalled, or listen for hours."""

import json
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from rtpose_core.messages import topics
from rtpose_core.messages.conversions import serialized_stamp_ns
from rtpose_core.messages.topics import NAMESPACE, Topic
from rtpose_core.messages.typestore import deserialized

HEAD_BYTES, WHOLE_BYTES = 64, 2**14
READY = "listening\n"


class Heard(NamedTuple):
    arrived_ns: int
    size: int
    data: bytes
    """Of a large message, only its head."""

    @property
    def stamp_ns(self) -> int:
        return serialized_stamp_ns(self.data)


class Listener:
    """The starting process's view of it."""

    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process, self.ready = process, False
        self.heard: dict[Topic, list[Heard]] = defaultdict(list)
        self.statuses: dict[str, list[Any]] = defaultdict(list)
        """From /diagnostics, by node."""
        threading.Thread(target=self._read, args=[process.stdout], daemon=True).start()

    def _read(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.ready = self.ready or line == READY
            if line.startswith("[[") and line.endswith("\n"):  # Fast DDS prints here too
                fields, arrived_ns, size, text = json.loads(line)
                topic, heard = Topic(*fields), Heard(arrived_ns, size, bytes.fromhex(text))
                for status in deserialized(heard.data, topic).status if topic == topics.DIAGNOSTICS else ():
                    self.statuses[status.name.removeprefix(f"{NAMESPACE}/")].append(status)
                self.heard[topic].append(heard)

    def stamps_ns(self, topic: Topic) -> list[int]:
        return [heard.stamp_ns for heard in self.heard[topic][:]]

    def warned(self, node: str, text: str) -> bool:
        return any(status.level and text in status.message for status in self.statuses[node][:])

    def value(self, node: str, key: str) -> float:
        """The latest."""
        found = [pair.value for status in self.statuses[node][-1:] for pair in status.values if pair.key == key]
        return float(found[0]) if found else 0.0


def listen(wanted: Sequence[Topic]) -> None:
    import rclpy
    from rclpy.executors import ExternalShutdownException
    from rclpy.qos import DurabilityPolicy, QoSProfile

    from rtpose_core.graph.shared_memory import remove_segments_after_exit
    from rtpose_core.nodes.ports import ros_class

    def tell(topic: Topic, data: bytes) -> None:
        kept = data if len(data) <= WHOLE_BYTES else data[:HEAD_BYTES]
        print(json.dumps([topic, time.time_ns(), len(data), kept.hex()]), flush=True)

    rclpy.init(args=[])
    node = rclpy.create_node("listener", namespace=NAMESPACE)
    remove_segments_after_exit()
    for topic in wanted:
        durability = DurabilityPolicy.TRANSIENT_LOCAL if topic.latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=20, durability=durability)
        node.create_subscription(ros_class(topic.typename), topic.name, partial(tell, topic), qos, raw=True)
    print(READY, end="", flush=True)
    try:
        rclpy.spin(node)
    except (KeyboardInterrupt, ExternalShutdownException):
        node.destroy_node()


if __name__ == "__main__":
    listen([Topic(*fields) for fields in json.loads(sys.argv[1])])
