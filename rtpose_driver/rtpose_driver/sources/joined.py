"""A board's own recording, joined with the other sensors from a bag that ran on another clock."""

from dataclasses import replace

import numpy as np
from jaxtyping import Int64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, RadarFrame, Reading
from rtpose_core.people.skeleton import Labels
from rtpose_core.progress import note
from rtpose_core.rig.rig import ClockFit, Rig
from rtpose_driver.sensors.matched_streams import match_streams, matched_readings
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source


class Joined(Source):
    """The radar's frames, stamped on the bag's clock, each with the sensors' nearest messages."""

    def __init__(self, radar: Source, streams: dict[str, Stream], rig: Rig, clock: ClockFit) -> None:
        """The rig must have the radar on the same mount as the recording does."""
        self._radar = radar
        self.name = radar.name
        self.info = radar.info
        self.incomplete = radar.incomplete
        self.transforms = rig.transforms()
        offsets_s = tuple((name, rig.sensors()[name].offset_s) for name in streams)
        self.metadata = radar.metadata.model_copy(update={"offsets_s": offsets_s})
        self.stamps_ns = clock.on_other_clock(radar.stamps_ns)
        if self.stamps_ns.min() < 0:
            raise InputError(f"{self.name} begins before the other bag's clock did, which a bag cannot hold")

        self._matched = match_streams(streams, self.stamps_ns, self.info.radar.frame_period_ns, rig)
        for stream, message_of_frame in self._matched:
            used = len(message_of_frame)
            note(f"{stream.topic}: {used} of its {len(stream)} messages go with the {len(self)} radar frames.")
            _note_other_lens(stream, rig)

    def read(self, number: int) -> RadarFrame:
        return replace(self._radar.read(number), header=Header(int(self.stamps_ns[number])))

    def own_labels(self, number: int) -> Labels | None:
        return self._radar.labels(number)

    def readings(self, number: int) -> tuple[Reading, ...]:
        return matched_readings(self._matched, number)

    def lost_after(self) -> Int64[np.ndarray, " frame-1"]:
        return self._radar.lost_after()


def _note_other_lens(stream: Stream, rig: Rig) -> None:
    camera = rig.cameras.by_side().get(stream.sensor)
    if camera is None or stream.lens is None:
        return
    difference = stream.lens.difference(camera)
    if difference:
        note(f"{stream.topic} keeps its driver's lens, which is not the rig's: {difference}.")
