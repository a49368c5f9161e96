"""Records the rig's sensors, info, TF and labels."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames import Header, Reading, RigFrame
from rtpose_core.health import Counts, Loss
from rtpose_core.messages import read_info, serialized_stamp_ns
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.ports import RECORDING_DEPTH
from rtpose_core.nodes.process import run_alone
from rtpose_core.parameters import FRAME_IDS, SOURCE
from rtpose_core.progress import note
from rtpose_core.topics import Topic
from rtpose_core.typestore import Buffer, deserialized, serialized
from rtpose_driver.feeds import feed, named_transforms, player
from rtpose_driver.recorder import Recorder, log_times_ns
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
        self._recorder = Recorder(path, self._source, self.get_namespace(), jobs, rate, force=self.settings.force)
        self._recorder.check_disk(player(self._source, self.settings).expected_frames)
        self._log_times_ns = log_times_ns(self._source) if self._alone else {}
        self._frames, self._gaps = 0, self.frame_gaps()

    def start(self) -> None:
        self.report_health(topics.ADC, self._counts)
        if self._alone:
            self.listen(topics.INFO, self._on_info)

    def _on_info(self, message: Any) -> None:
        """The bag describes its radar from this node's parameters, so they must be the rig node's."""
        info, own = read_info(message), self._source.info
        if info != own:
            difference = info.radar.difference(own.radar) or "calibration differs"
            raise InputError(
                f"{topics.INFO.name} is not the radar of {self._source.name}: its {difference}. "
                "Give the recorder the same parameters as the rig"
            )
        if topics.ADC not in self.inlets:
            # A compressed image's raw twin exists only for viewers. The ADC is last, since the rig waits for it.
            for topic in (topics.LABELS, *self._source.sensor_topics(), topics.ADC):
                self.listen_to_bytes(topic, partial(self._on_bytes, topic), RECORDING_DEPTH)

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
        if topic == topics.ADC:
            self._gaps.saw(deserialized(data, topic).frame)
            self._frames += 1

    def _begin(self, header: Header) -> None:
        """The bag appears, and replaces an older one, only once there is something to put in it."""
        if not self._recorder.started:
            self._recorder.start(self.fail)
            transforms = named_transforms(self._source, self.settings)
            self._recorder.put(lambda writer: writer.write_rig(header, self._source.info, transforms))

    def close(self) -> None:
        self._recorder.close()
        if missed := [f"{inlet.gaps.missing} of {t.name}" for t, inlet in self.inlets.items() if inlet.gaps.missing]:
            self.fail(
                InputError(
                    f"{self.settings.record} lacks messages that never reached the recorder: {', '.join(missed)}. "
                    "Record in the rig's own process, as composed:=true does"
                )
            )
        elif self._frames and not self.error:
            waited = f" It waited for the disk {self._recorder.stalls} times." if self._recorder.stalls else ""
            note(f"Recorded {self._frames} frames to {self.settings.record}.{waited}")

    def _counts(self) -> Counts:
        others = sum(inlet.gaps.missing for topic, inlet in self.inlets.items() if topic != topics.ADC)
        losses, room_s = (
            {Loss.NEVER_ARRIVED: self._gaps.missing, Loss.OTHERS_NEVER_ARRIVED: others},
            self._recorder.room_s(),
        )
        problem = f"the disk has room for {room_s:.0f} s more" if room_s < LEAST_ROOM_S else ""
        return Counts(
            self._frames, losses, extra={"backlog": self._recorder.backlog, "room_s": room_s}, problem=problem
        )


def main() -> None:
    run_alone(RecorderNode)


if __name__ == "__main__":
    main()
