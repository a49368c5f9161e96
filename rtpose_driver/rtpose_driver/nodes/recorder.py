"""Records the rig's sensors, info, TF and labels."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames import Header, RigFrame
from rtpose_core.nodes.base import Counts, Node
from rtpose_core.nodes.process import run_alone
from rtpose_core.parameters import FRAME_IDS, SOURCE
from rtpose_core.progress import note
from rtpose_core.topics import Topic
from rtpose_core.typestore import deserialized
from rtpose_core.worker import GapCounter
from rtpose_driver.player import Player, named_transforms, source_spec
from rtpose_driver.recorder import Recorder
from rtpose_driver.sources.source import Source

DEPTH = 30


class RecorderNode(Node):
    """Given the rig node's source, it is handed frames in memory. Alone, it subscribes."""

    def __init__(self, overrides: Mapping[str, Any] | None = None, source: Source | None = None) -> None:
        super().__init__("recorder", ("record", "force", *SOURCE, *FRAME_IDS), overrides)
        if not self.settings.record:
            raise InputError("the record parameter must name a bag to write")
        self._alone = source is None
        self._source = source_spec(self.settings).open() if source is None else source
        self._recorder = Recorder(
            Path(self.settings.record), self._source, self.get_namespace(), force=self.settings.force
        )
        self._recorder.check_disk(Player(self._source, self.settings).expected_frames, self.settings.rate)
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

    def _on_bytes(self, topic: Topic, data: bytes) -> None:
        arrived_ns = self.now_ns()
        self._begin(Header(arrived_ns, self.settings.radar_frame))
        self._recorder.put(lambda writer: writer.write_serialized(topic, arrived_ns, data))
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
        if self._gaps.missing:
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
