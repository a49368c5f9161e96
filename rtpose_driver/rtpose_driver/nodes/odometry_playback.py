"""Plays the odometry that a source holds, beside its radar frames."""

from collections.abc import Sequence

from rtpose_core import topics
from rtpose_core.graph.outputs import Output
from rtpose_core.graph.parameters import RigParameters
from rtpose_core.messages.odometry import renamed_odometry
from rtpose_core.messages.typestore import Message
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.odometry_subscription import ODOMETRY_DEPTH
from rtpose_driver.sources.recorded_odometry import OdometryReader
from rtpose_driver.sources.source import Feed


class OdometryPlayback:
    """Hands the messages to the nodes of this process, and publishes them."""

    def __init__(self, node: Node, source: Feed, settings: RigParameters, output: Output[Sequence[Message]]) -> None:
        """It plays the topic that `odometry_topic` names. With no name it plays all, unless `publish_tf` is false."""
        self._settings = settings
        self._output = output
        self._played = [
            (OdometryReader(recorded), node.advertise(topics.odometry(name), ODOMETRY_DEPTH))
            for name, recorded in source.odometry.items()
            if name == settings.odometry_topic or (settings.publish_tf and not settings.odometry_topic)
        ]
        if settings.odometry_topic and source.odometry and not self._played:
            lack = source.lacks_odometry(settings.odometry_topic)
            node.get_logger().warning(f"{lack}. So another node must publish it")

    def play(self, stored_number: int, shift_ns: int) -> None:
        """Call this before that radar frame is published, whose stamp has been moved by `shift_ns`."""
        for reader, publisher in self._played:
            if not self._settings.odometry_topic and publisher.subscribers == 0:
                continue
            messages = [
                renamed_odometry(each, self._settings.frame_id, shift_ns) for each in reader.read(stored_number)
            ]
            self._output.send(messages)
            for message in messages:
                publisher.publish(message)
