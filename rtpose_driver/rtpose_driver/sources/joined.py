"""A board's own recording, with the other sensors from a bag that ran on another clock."""

from dataclasses import replace

import numpy as np
from jaxtyping import Int64

from rtpose_core.errors import InputError
from rtpose_core.frames import AdcFrame, Header, Reading
from rtpose_core.progress import note
from rtpose_core.rig import ClockFit, Rig
from rtpose_core.skeleton import Labels
from rtpose_driver.sensors.streams import Stream
from rtpose_driver.sources.source import Source


class Joined(Source):
    """On the other bag's clock. Each radar frame gets each sensor's nearest message, as the sync node would give it."""

    def __init__(self, radar: Source, streams: dict[str, Stream], rig: Rig, clock: ClockFit) -> None:
        self._radar, self.name, self.info = radar, radar.name, radar.info
        self.incomplete, self.transforms = radar.incomplete, rig.transforms()
        offsets_s = tuple((name, rig.sensors()[name].offset_s) for name in streams)
        self.metadata = radar.metadata.model_copy(update={"offsets_s": offsets_s})
        self.stamps_ns = clock.on_other_clock(radar.stamps_ns)
        if self.stamps_ns.min() < 0:
            raise InputError(f"{self.name} begins before the other bag's clock did, which a bag cannot hold")
        self._chosen: list[tuple[Stream, dict[int, int]]] = []
        reach_ns, lenses = self.info.radar.frame_period_ns / 2, rig.cameras.by_side()
        for name, stream in streams.items():
            nearest = stream.nearest(self.stamps_ns)
            (near,) = np.nonzero(np.abs(stream.stamps_ns[nearest] - self.stamps_ns) <= reach_ns)
            indices, first = np.unique(nearest[near], return_index=True)
            with_lens = replace(stream, lens=stream.lens or lenses.get(name))
            self._chosen.append((with_lens, dict(zip(near[first].tolist(), indices.tolist(), strict=True))))
            note(f"{stream.topic}: {len(indices)} of its {len(stream)} messages go with the {len(self)} radar frames.")

    def read(self, number: int) -> AdcFrame:
        frame = self._radar.adc(number)
        return replace(frame, header=Header(int(self.stamps_ns[number])))

    def own_labels(self, number: int) -> Labels | None:
        return self._radar.labels(number)

    def readings(self, number: int) -> tuple[Reading, ...]:
        return tuple(r for stream, chosen in self._chosen if number in chosen for r in stream.readings(chosen[number]))

    def lost_after(self) -> Int64[np.ndarray, " frame-1"]:
        return self._radar.lost_after()
