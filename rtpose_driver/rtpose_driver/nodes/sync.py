"""The sync node: it joins the vendors' own LiDAR and camera drivers to a live radar. It needs a full ROS install."""

from collections import deque
from collections.abc import Sequence

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Reading
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.outputs import Output
from rtpose_core.graph.parameters import ParameterValues
from rtpose_core.messages.diagnostics import status_message
from rtpose_core.messages.headers import read_time
from rtpose_core.messages.radar_info import read_info
from rtpose_core.messages.rig_description import RigDescription, SensorDescription, read_rig_description
from rtpose_core.messages.typestore import Message
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.process import run_alone
from rtpose_core.rig.early_info import GUESSED_PERIOD_S
from rtpose_core.rig.radar import AnyInfo
from rtpose_core.topics import Topic
from rtpose_driver.nodes.sensor_relays import CameraRelay, LidarRelay, SensorRelay

MATCH_EVERY_S = 0.02
CHECK_DRIVERS_EVERY_S = 0.25


class SyncNode(Node):
    """Has one relay for each sensor that the rig describes, and tells them the stamps of the radar's frames."""

    def __init__(self, overrides: ParameterValues | None = None) -> None:
        super().__init__(NodeName.SYNC, overrides)
        self.reading_output: Output[Reading] = Output()
        self._relays: list[SensorRelay] = []
        self._radar_period_s: float | None = None
        self._new_stamps_ns: deque[int] = deque()

    def subscribe_to_inputs(self) -> None:
        self.listen(topics.RIG_DESCRIPTION, lambda message: self.set_rig(read_rig_description(message)))
        self.listen(topics.INFO, lambda message: self.set_info(read_info(message)))
        self.listen(topics.STAMP, lambda header: self.submit(read_time(header.stamp)))

    def set_rig(self, rig: RigDescription) -> None:
        """Follow this rig's sensors. A rig that was restarted may have other ones."""
        if not rig.driven_sensors:
            raise InputError("the sync node needs a live radar, whose rig file gives its LiDAR or a camera a topic")
        if rig.driven_sensors == tuple(relay.sensor for relay in self._relays):
            return
        self._refuse_loops(rig.driven_sensors)
        for relay in self._relays:
            relay.close()
        self._relays = [self._relay_for(sensor) for sensor in rig.driven_sensors]
        self._follow_drivers()

    def set_info(self, info: AnyInfo) -> None:
        """Take the radar's period, which a live source may measure only after its first frames."""
        self._radar_period_s = info.radar.frame_period_s
        for relay in self._relays:
            relay.channel.set_period(info.radar.frame_period_s)

    def submit(self, radar_stamp_ns: int) -> None:
        """Queue the stamp of a radar frame. Any thread may call this, and it never waits."""
        self._new_stamps_ns.append(radar_stamp_ns)

    def start(self) -> None:
        self.every(CHECK_DRIVERS_EVERY_S, self._follow_drivers)
        self.every(MATCH_EVERY_S, self._publish_matches)
        self.report_diagnostics()
        self.report_readiness()

    def close(self) -> None:
        self._pass_on_stamps()
        for relay in self._relays:
            relay.close()

    def _refuse_loops(self, sensors: Sequence[SensorDescription]) -> None:
        own_topics: set[str] = set()
        for sensor in sensors:
            own_topics.update(self.resolve_topic_name(topic.name) for topic in topics.OF_SENSOR[sensor.name])
        for sensor in sensors:
            if sensor.topic in own_topics:
                raise InputError(f"{sensor.topic} is the sync node's own output; the rig's topic must be the driver's")

    def _relay_for(self, sensor: SensorDescription) -> SensorRelay:
        period_s = self._radar_period_s or GUESSED_PERIOD_S  # radar/info may come a moment after the description
        if sensor.lens is None:
            return LidarRelay(self, sensor, period_s, self.reading_output)
        return CameraRelay(self, sensor, period_s, self.reading_output, sensor.lens)

    def _follow_drivers(self) -> None:
        for relay in self._relays:
            relay.follow_driver()

    def _publish_matches(self) -> None:
        self._pass_on_stamps()
        for relay in self._relays:
            relay.publish_matches()

    def _pass_on_stamps(self) -> None:
        while self._new_stamps_ns:
            stamp_ns = self._new_stamps_ns.popleft()
            for relay in self._relays:
                relay.channel.add_frame(stamp_ns)

    def needed_topics(self) -> list[Topic] | None:
        knows_rig = bool(self._relays) and self._radar_period_s is not None
        return [topics.STAMP] if knows_rig else None

    def awaited_input(self) -> str:
        return self.why_silent(topics.RIG_DESCRIPTION)

    def statuses(self) -> list[Message]:
        """A line for each sensor. Until the sensors are known, one line says what the node waits for."""
        if not self._relays:
            return super().statuses()
        statuses = []
        for relay in self._relays:
            problem, values = relay.channel.status(self.now_ns())
            statuses.append(status_message(f"{self.get_fully_qualified_name()}: {relay.sensor.name}", problem, values))
        return statuses


def main() -> None:
    run_alone(SyncNode)


if __name__ == "__main__":
    main()
