"""Records the rig's sensors, info, TF and labels."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, Reading, RigFrame
from rtpose_core.graph.parameters import FRAME_IDS, SOURCE
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import frame_topic, read_info, serialized_stamp_ns
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import Buffer, deserialized, serialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.ports import RECORDING_DEPTH
from rtpose_core.nodes.process import run_alone
from rtpose_core.progress import note
from rtpose_core.rig.early_info import is_same_radar
from rtpose_core.rig.radar import AnyInfo, RadarInfo
from rtpose_driver.playback.feeds import feed, named_transforms, player, source_spec
from rtpose_driver.playback.player import Player
from rtpose_driver.recording.recorder import Recorder, log_times_ns
from rtpose_driver.sources.live import LiveSource
from rtpose_driver.sources.source import Source

LEAST_ROOM_S = 60.0


class RecorderNode(Node):
    """Given the rig node's source, it is handed frames in memory. Alone, it subscribes."""

    def __init__(self, overrides: Mapping[str, Any] | None = None, source: Source | LiveSource | None = None) -> None:
        super().__init__("recorder", ("record", "force", *SOURCE, *FRAME_IDS), overrides)
        if not self.settings.record:
            raise InputError("the record parameter must name a bag to write")
        self._alone = source is None
        self._source = feed(self.settings) if source is None else source
        live = isinstance(self._source, LiveSource)
        jobs = 1 + len(self._source.sensor_topics()) if self._alone or live else 1
        path, rate = Path(self.settings.record), self.settings.rate
        inputs = source_spec(self.settings).inputs()
        self._recorder = Recorder(
            path, self._source, self.get_namespace(), jobs, rate, force=self.settings.force, inputs=inputs
        )
        self._player = player(self._source, self.settings)
        self._recorder.check_disk(self._player.expected_frames)
        self._log_times_ns = log_times_ns(self._source) if self._alone else {}
        self._frames = 0
        self._gaps = self.frame_gaps()
        self._info = self._source.info
        self._topic = frame_topic(self._info)
        self._received = Counter[Topic]()
        self._numbers: list[int] = []
        """Of the frames, where the middleware does not number messages."""
        self._latest: Header | None = None

    def start(self) -> None:
        self.report_health(lambda: self.why_silent(self._topic if self._is_listening else topics.INFO), self._counts)
        if self._alone:
            self.listen(topics.INFO, self._on_info)
            self.report_readiness()

    @property
    def _is_listening(self) -> bool:
        return not self._alone or self._topic in self.inlets

    def needed_topics(self) -> list[Topic] | None:
        return [topic for topic in self.inlets if topic != topics.INFO] if self._is_listening else None

    def _on_info(self, message: Any) -> None:
        """The bag describes its rig from this node's parameters, so they must be the rig node's."""
        info = read_info(message)
        if not is_same_radar(info, self._info):
            raise InputError(
                f"{topics.INFO.name} is not the radar of {self._source.name}: its {_difference(info, self._info)}. "
                "Give the recorder the same parameters as the rig"
            )
        self.set_info(info)
        if not self._is_listening:
            # A compressed image's raw twin exists only for viewers.
            for topic in (topics.LABELS, *self._source.sensor_topics(), self._topic):
                self.listen_to_bytes(topic, partial(self._on_bytes, topic), RECORDING_DEPTH)

    def set_info(self, info: AnyInfo) -> None:
        """What a live source finds out about its radar goes into the bag too."""
        if info != self._info and (header := self._latest):
            self._recorder.put(lambda writer: writer.write_info(header, info))
        self._info = info

    def submit(self, frame: RigFrame) -> None:
        self._begin(frame.radar.header)
        self._recorder.put(lambda writer: writer.write_frame(frame))
        self._frames += 1

    def submit_reading(self, reading: Reading) -> None:
        self._on_bytes(reading.topic, serialized(reading.build(reading.header)))

    def _on_bytes(self, topic: Topic, data: Buffer) -> None:
        # A bag ties messages to radar frames by the time of logging, and they can arrive several frames late.
        stamp_ns = serialized_stamp_ns(data)
        log_ns = self._log_times_ns.get((topic, stamp_ns), stamp_ns)
        self._begin(Header(log_ns, self.settings.radar_frame))
        self._recorder.put(lambda writer: writer.write_serialized(topic, log_ns, data))
        self._received[topic] += 1
        if topic == self._topic:
            number = deserialized(data, topic).frame
            self._gaps.saw(number)
            if not self.inlets[topic].is_numbered:
                self._numbers.append(number)
            self._frames += 1

    def _begin(self, header: Header) -> None:
        """The bag appears, and replaces an older one, only once there is something to put in it."""
        self._latest = header
        if not self._recorder.started:
            self._recorder.start(self.fail)
            transforms = named_transforms(self._source, self.settings)
            info = self._info
            self._recorder.put(lambda writer: writer.write_rig(header, info, transforms))

    def close(self) -> None:
        self._recorder.close()
        if missed := [f"{count} of {topic.name}" for topic, count in self._missed().items() if count]:
            self.fail(
                InputError(
                    f"{self.settings.record} lacks messages that never reached the recorder: {', '.join(missed)}. "
                    "Record in the rig's own process, as composed:=true does"
                )
            )
        elif self._frames and not self.error:
            waited = f" It waited for the disk {self._recorder.stalls} times." if self._recorder.stalls else ""
            note(f"Recorded {self._frames} frames to {self.settings.record}.{waited}")

    def _missed(self) -> Counter[Topic]:
        if not self._numbers:
            return Counter({topic: inlet.gaps.missing for topic, inlet in self.inlets.items()})
        if isinstance(self._player, Player):
            return self._player.published(self._numbers[0], self._numbers[-1]) - self._received
        # The sync node sends only what it could match, so nothing tells how many of its messages there were.
        note(
            f"This middleware does not number messages. {self.settings.record} lacks {self._gaps.missing} "
            "radar frames, lost by the radar or on the way; `rtpose info` counts the other sensors' messages."
        )
        return Counter()

    def _counts(self) -> Counts:
        others = sum(inlet.gaps.missing for topic, inlet in self.inlets.items() if topic != self._topic)
        losses, room_s = (
            {Loss.NEVER_ARRIVED: self._gaps.missing, Loss.OTHERS_NEVER_ARRIVED: others},
            self._recorder.room_s(),
        )
        problem = f"the disk has room for {room_s:.0f} s more" if room_s < LEAST_ROOM_S else ""
        return Counts(
            self._frames, losses, extra={"backlog": self._recorder.backlog, "room_s": room_s}, problem=problem
        )


def _difference(heard: AnyInfo, own: AnyInfo) -> str:
    if isinstance(heard, RadarInfo) and isinstance(own, RadarInfo):
        return heard.radar.difference(own.radar) or "calibration differs"
    if isinstance(heard, RadarInfo) or isinstance(own, RadarInfo):
        return "frames are ADC, not points" if isinstance(heard, RadarInfo) else "frames are points, not ADC"
    return heard.radar.mount.difference(own.radar.mount) or "mount differs"


def main() -> None:
    run_alone(RecorderNode)


if __name__ == "__main__":
    main()
