"""Records the rig's sensors, info, TF and labels."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames import Header, Reading, RigFrame
from rtpose_core.messages import serialized_stamp_ns
from rtpose_core.nodes.base import Counts, Node
from rtpose_core.nodes.process import run_alone
from rtpose_core.parameters import FRAME_IDS, SOURCE
from rtpose_core.progress import note
from rtpose_core.topics import Topic
from rtpose_core.typestore import Buffer, deserialized, serialized
from rtpose_core.worker import GapCounter
from rtpose_driver.player import feed, named_transforms, player
from rtpose_driver.recorder import Recorder
from rtpose_driver.sources.live import LiveSource
from rtpose_driver.sources.source import Source

DEPTH = 30


class RecorderNode(Node):
    """Given the rig node's source, it is handed frames in memory. Alone, it subscribes."""

    def __init__(self, overrides: Mapping[str, Any] | None = None, source: Source | LiveSource | None = None) -> None:
        super().__init__("recorder", ("record", "force", *SOURCE, *FRAME_IDS), overrides)
        if not self.settings.record:
            raise InputError("the record parameter must name a bag to write")
        self._alone = source is None
        self._source = feed(self.settings) if source is None else source
        self._live = isinstance(self._source, LiveSource)
        jobs = 1 + len(self._source.sensor_topics()) if self._alone or self._live else 1
        self._recorder = Recorder(
            Path(self.settings.record), self._source, self.get_namespace(), jobs, force=self.settings.force
        )
        self._recorder.check_disk(player(self._source, self.settings).expected_frames, self.settings.rate)
        self._frames, self._gaps = 0, GapCounter()

    def start(self) -> None:
        self.report_health(topics.ADC.name, self._counts)
        if self._alone:
            # A compressed image's raw twin exists only for viewers.
            for topic in (topics.LABELS, *self._source.sensor_topics(), topics.ADC):
                self.listen_to_bytes(topic, partial(self._on_bytes, topic), DEPTH)

    def submit(self, frame: RigFrame) -> None:
        self._begin(frame.adc.header)
        self._recorder.put(lambda writer: writer.write_frame(frame))
        self._frames += 1

    def submit_reading(self, reading: Reading) -> None:
        self._on_bytes(reading.topic, serialized(reading.build(reading.header)))

    def _on_bytes(self, topic: Topic, data: Buffer) -> None:
        # The sync node holds messages back, and a bag ties them to radar frames by the time of logging.
        log_ns = serialized_stamp_ns(data) if self._live else self.now_ns()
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
        if self._gaps.missing and self._live:
            note(f"{self._gaps.missing} radar frames are missing from {self.settings.record}.")
        elif self._gaps.missing:
            self.fail(
                InputError(f"{self._gaps.missing} radar frames never reached the recorder; record with composed:=true")
            )
        elif self._frames and not self.error:
            waited = f" Playback waited for the disk {self._recorder.stalls} times." if self._recorder.stalls else ""
            note(f"Recorded {self._frames} frames to {self.settings.record}.{waited}")

    def _counts(self) -> Counts:
        return Counts(self._frames, self._gaps.missing, [], {"backlog": self._recorder.backlog})


def main() -> None:
    run_alone(RecorderNode)


if __name__ == "__main__":
    main()
