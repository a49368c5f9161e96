"""The recorder node: it writes the rig's sensors, info, TF and labels to a bag. Odometry and estimates are optional."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from rtpose_core import topics
from rtpose_core.bags.writer import BagWriter
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, Reading, RigFrame
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import ParameterValues, RecorderParameters
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.headers import read_header, serialized_stamp_ns
from rtpose_core.messages.radar_frames import frame_topic
from rtpose_core.messages.radar_info import read_info
from rtpose_core.messages.typestore import Buffer, Message, deserialized, serialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import RECORDING_DEPTH, PolledSubscription
from rtpose_core.nodes.odometry_subscription import subscribe_to_odometry
from rtpose_core.nodes.process import run_alone
from rtpose_core.nodes.tf_listener import NO_TF, TfListener
from rtpose_core.progress import note
from rtpose_core.rig.early_info import is_same_radar
from rtpose_core.rig.radar import AnyInfo, RadarInfo
from rtpose_core.rig.tf_tree import TfSample
from rtpose_core.rig.transforms import frame_names
from rtpose_core.topics import Topic
from rtpose_driver.playback.feeds import named_transforms, open_feed, player_for, source_spec
from rtpose_driver.playback.player import Player
from rtpose_driver.recording.recorder import Recorder, log_times_ns
from rtpose_driver.recording.robot_tf import RobotTf
from rtpose_driver.sources.live_source import LiveSource
from rtpose_driver.sources.source import Source

LEAST_ROOM_S = 60.0
"""It warns when the disk will be full within this time."""


class RecorderNode(Node):
    """Records what it is handed in memory, or else what it hears on the rig's topics."""

    def __init__(self, overrides: ParameterValues | None = None, rig_source: Source | LiveSource | None = None) -> None:
        """In the rig's process, pass the rig's source. Without it the node opens the source itself, to describe it."""
        super().__init__(NodeName.RECORDER, overrides)
        self.settings = self.declare_settings(RecorderParameters)
        if not self.settings.record:
            raise InputError("the record parameter must name a bag to write")
        self._reads_topics = rig_source is None
        self._source = open_feed(self.settings) if rig_source is None else rig_source
        self._transforms = named_transforms(self._source, self.settings)
        self._estimate_topics = topics.ESTIMATES if self.settings.record_estimates else ()
        self._tf_listener = TfListener(self, self.submit_tf)
        self._robot_tf: RobotTf | None = None
        if self._wants_tf() or self.settings.odometry_topic:
            self._robot_tf = RobotTf(self._transforms, rig_wins=self.settings.publish_tf)
            self._listen_to_tf()
        self._odometry_topic = topics.odometry(self.settings.odometry_topic)
        self._odometry: deque[Buffer] = deque()
        """The messages that the rig node has handed over since the last frame."""
        self._odometry_subscription: PolledSubscription | None = None
        gets_odometry_in_memory = self.settings.odometry_topic in self._source.odometry and not self._reads_topics
        if self.settings.odometry_topic and not gets_odometry_in_memory:
            self._odometry_subscription = subscribe_to_odometry(self, self._odometry_topic)
        self._recorder = Recorder(
            Path(self.settings.record),
            self._source,
            self.get_namespace(),
            self._writes_per_frame(),
            self.settings.rate,
            force=self.settings.force,
            inputs=source_spec(self.settings).inputs(),
        )
        self._player = player_for(self._source, self.settings)
        """It never plays. It tells what the rig's own player will publish."""
        self._recorder.check_disk(self._player.expected_frames)

        self._info = self._source.info
        self._radar_topic = frame_topic(self._info)
        self._log_times_ns = log_times_ns(self._source) if self._reads_topics else {}
        self._latest_header: Header | None = None
        self._frames = 0
        self._frame_gaps = self.frame_gap_counter()
        self._received = Counter[Topic]()
        self._frame_numbers: list[int] = []
        """These are kept only where the middleware does not number its messages."""

    def _writes_per_frame(self) -> int:
        """A recording's frame comes whole in memory. Otherwise each sensor's message comes by itself."""
        if self._reads_topics:
            return 1 + len(self._source.sensor_topics()) + len(self._estimate_topics)
        if isinstance(self._source, LiveSource):
            return 1 + len(self._source.sensor_topics())
        return 1

    def _wants_tf(self) -> bool:
        needs_tf_for_target = self.settings.target_frame not in {"", *frame_names(self._transforms)}
        return self.settings.record_tf or needs_tf_for_target

    def _listen_to_tf(self) -> None:
        """Unless the rig node hands over the TF that it plays. For odometry, only the fixed transforms matter."""
        if self._source.recorded_tf and not self._reads_topics:
            return
        if self._wants_tf() and not self._tf_listener.can_hear:
            asker = "record_tf" if self.settings.record_tf else f"target_frame {self.settings.target_frame}"
            raise InputError(f"{asker} needs the robot's TF in the recording. {NO_TF}")
        self._tf_listener.listen(to_static=True, to_moving=self._wants_tf())

    def recorded_topics(self) -> list[Topic]:
        """Beside radar/info and TF."""
        return [*self._other_topics(), self._radar_topic]

    def _other_topics(self) -> list[Topic]:
        return [topics.LABELS, *self._source.sensor_topics(), *self._estimate_topics]

    def start(self) -> None:
        self.report_diagnostics()
        if self._reads_topics:
            self.report_readiness()

    # Input in memory

    def set_info(self, info: AnyInfo) -> None:
        """What a live source finds out about its radar goes into the bag too."""
        header = self._latest_header
        if header is not None and info != self._info:
            self._recorder.put(lambda writer: writer.write_info(header, info))
        self._info = info

    def submit(self, frame: RigFrame) -> None:
        self._open_bag_once(frame.radar.header)
        self._recorder.put(lambda writer: writer.write_frame(frame))
        self._write_robot()
        self._frames += 1

    def submit_reading(self, reading: Reading) -> None:
        self._write_serialized(reading.topic, serialized(reading.build(reading.header)))

    def submit_estimate(self, topic: Topic, build: Callable[[], Message]) -> None:
        """The message is built on the recorder's thread, so the pose node waits neither for that nor for the disk."""
        if topic in self._estimate_topics:
            self._recorder.put_small(partial(_write_estimate, topic, build))

    def submit_tf(self, samples: Sequence[TfSample]) -> None:
        if self._robot_tf:
            self._robot_tf.add(samples)

    def submit_odometry(self, messages: Sequence[Message]) -> None:
        if self.settings.odometry_topic:
            self._odometry.extend(map(serialized, messages))

    # Input from topics

    def subscribe_to_inputs(self) -> None:
        """The other topics follow once radar/info has shown that the rig is the expected one."""
        self.listen(topics.INFO, self._on_info)

    def _on_info(self, message: Message) -> None:
        info = read_info(message)
        # The bag describes its rig from this node's parameters, so they must be those of the rig node.
        if not is_same_radar(info, self._info):
            raise InputError(
                f"{topics.INFO.name} is not the radar of {self._source.name}: its {_difference(info, self._info)}. "
                "Give the recorder the same parameters as the rig"
            )
        self.set_info(info)
        if self._awaits_info:
            for topic in self._other_topics():
                self.listen_to_bytes(topic, partial(self._write_serialized, topic), RECORDING_DEPTH)
            self.listen_to_bytes(self._radar_topic, self._on_radar_frame, RECORDING_DEPTH)

    def _on_radar_frame(self, data: bytes) -> None:
        self._write_serialized(self._radar_topic, data)
        self._write_robot()
        number = deserialized(data, self._radar_topic).frame
        self._frame_gaps.add(number)
        if not self.inputs[self._radar_topic].is_numbered:
            self._frame_numbers.append(number)
        self._frames += 1

    @property
    def _awaits_info(self) -> bool:
        return self._reads_topics and self._radar_topic not in self.inputs

    def needed_topics(self) -> list[Topic] | None:
        if self._awaits_info:
            return None
        return [topic for topic in self.inputs if topic != topics.INFO]

    # Writing

    def _write_serialized(self, topic: Topic, data: Buffer) -> None:
        # A bag ties messages to radar frames by their log time. That cannot be the time of arrival, which may be
        # several frames late.
        stamp_ns = serialized_stamp_ns(data)
        log_ns = self._log_times_ns.get((topic, stamp_ns), stamp_ns)
        self._open_bag_once(Header(log_ns, self.settings.radar_frame))
        self._recorder.put(lambda writer: writer.write_serialized(topic, log_ns, data))
        self._received[topic] += 1

    def _write_robot(self) -> None:
        """TF and odometry are logged at the latest frame's time: their stamps may lie ahead, or on another clock."""
        if self._latest_header is None:
            return
        log_ns = self._latest_header.stamp_ns
        if self._robot_tf:
            self._recorder.put_small(partial(self._robot_tf.write_new, log_ns=log_ns))
        if self._odometry_subscription:
            self._odometry.extend(self._odometry_subscription.take_all())
        while self._odometry:
            data = self._odometry.popleft()
            self._recorder.put_small(
                partial(BagWriter.write_serialized, topic=self._odometry_topic, log_ns=log_ns, data=data)
            )

    def _open_bag_once(self, header: Header) -> None:
        """Call this before each write. The bag appears, and replaces an older one, only when it has content."""
        self._latest_header = header
        if not self._recorder.started:
            self._recorder.start(self.fail)
            info = self._info
            self._recorder.put(lambda writer: writer.write_rig(header, info, self._transforms))

    def close(self) -> None:
        self._tf_listener.close()
        self._write_robot()
        self._recorder.close()
        missed = [f"{count} of {topic.name}" for topic, count in self._missed_messages().items() if count > 0]
        if missed:
            self.fail(
                InputError(
                    f"{self.settings.record} lacks messages that never reached the recorder: {', '.join(missed)}. "
                    "Record in the rig's own process, as composed:=true does"
                )
            )
        elif self._frames > 0 and not self.error:
            waited = f" It waited for the disk {self._recorder.stalls} times." if self._recorder.stalls else ""
            note(f"Recorded {self._frames} frames to {self.settings.record}.{waited}")

    def _missed_messages(self) -> Counter[Topic]:
        if not self._frame_numbers:
            return Counter({topic: subscription.gaps.missing for topic, subscription in self.inputs.items()})
        # The middleware gave no numbers, so compare what came with what the source holds.
        if isinstance(self._player, Player):
            return self._player.published(self._frame_numbers[0], self._frame_numbers[-1]) - self._received
        # The sync node sends only what it could match, so nothing tells how many of its messages there were.
        note(
            f"This middleware does not number messages. {self.settings.record} lacks {self._frame_gaps.missing} "
            "radar frames, lost by the radar or on the way; `rtpose info` counts the other sensors' messages."
        )
        return Counter()

    # Diagnostics

    def awaited_input(self) -> str:
        return self.why_silent(topics.INFO if self._awaits_info else self._radar_topic)

    def counts(self) -> Counts:
        other_inputs = [subscription for topic, subscription in self.inputs.items() if topic != self._radar_topic]
        losses = {
            Loss.NEVER_ARRIVED: self._frame_gaps.missing,
            Loss.OTHERS_NEVER_ARRIVED: sum(subscription.gaps.missing for subscription in other_inputs),
        }
        room_s = self._recorder.room_s()
        problem = f"the disk has room for {room_s:.0f} s more" if room_s < LEAST_ROOM_S else ""
        extra = {"backlog": self._recorder.backlog, "room_s": room_s}
        return Counts(self._frames, losses, extra=extra, problem=problem)


def _write_estimate(topic: Topic, build: Callable[[], Message], writer: BagWriter) -> None:
    message = build()
    writer.write(topic, read_header(message).stamp_ns, message)


def _difference(heard: AnyInfo, own: AnyInfo) -> str:
    """How the radar that was heard differs from the node's own, in words that follow "its"."""
    if isinstance(heard, RadarInfo) and isinstance(own, RadarInfo):
        return heard.radar.difference(own.radar) or "calibration differs"
    if isinstance(heard, RadarInfo):
        return "frames are ADC, not points"
    if isinstance(own, RadarInfo):
        return "frames are points, not ADC"
    return heard.radar.mount.difference(own.radar.mount) or "mount differs"


def main() -> None:
    run_alone(RecorderNode)


if __name__ == "__main__":
    main()
