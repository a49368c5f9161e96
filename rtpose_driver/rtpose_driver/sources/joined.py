"""A board's own recording, with the other sensors from a bag that ran on another clock."""

from dataclasses import replace

import numpy as np
from jaxtyping import Int64

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, RadarFrame, Reading
from rtpose_core.people.skeleton import Labels
from rtpose_core.progress import note
from rtpose_core.rig.rig import ClockFit, Rig
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source


class Companions:
    """Each radar frame gets each sensor's nearest message, as the sync node would give it."""

    def __init__(
        self, streams: dict[str, Stream], stamps_ns: Int64[np.ndarray, " frame"], period_ns: int, rig: Rig | None
    ) -> None:
        lenses = rig.cameras.by_side() if rig else {}
        self.chosen: list[tuple[Stream, dict[int, int]]] = []
        """Each stream, with its message for each frame that has one."""
        for name, stream in streams.items():
            nearest = stream.nearest(stamps_ns)
            (near,) = np.nonzero(np.abs(stream.stamps_ns[nearest] - stamps_ns) <= period_ns / 2)
            indices, first = np.unique(nearest[near], return_index=True)
            with_lens = replace(stream, lens=stream.lens or lenses.get(name))
            self.chosen.append((with_lens, dict(zip(near[first].tolist(), indices.tolist(), strict=True))))

    def readings(self, number: int) -> tuple[Reading, ...]:
        return tuple(r for stream, chosen in self.chosen if number in chosen for r in stream.readings(chosen[number]))


class Joined(Source):
    """On the other bag's clock. The rig must have the radar where the recording has it."""

    def __init__(self, radar: Source, streams: dict[str, Stream], rig: Rig, clock: ClockFit) -> None:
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
        self._companions = Companions(streams, self.stamps_ns, self.info.radar.frame_period_ns, rig)
        for stream, chosen in self._companions.chosen:
            note(f"{stream.topic}: {len(chosen)} of its {len(stream)} messages go with the {len(self)} radar frames.")
            camera = rig.cameras.by_side().get(stream.sensor)
            if camera and stream.lens and (difference := stream.lens.difference(camera)):
                note(f"{stream.topic} keeps its driver's lens, which is not the rig's: {difference}.")

    def read(self, number: int) -> RadarFrame:
        return replace(self._radar.read(number), header=Header(int(self.stamps_ns[number])))

    def own_labels(self, number: int) -> Labels | None:
        return self._radar.labels(number)

    def readings(self, number: int) -> tuple[Reading, ...]:
        return self._companions.readings(number)

    def lost_after(self) -> Int64[np.ndarray, " frame-1"]:
        return self._radar.lost_after()
