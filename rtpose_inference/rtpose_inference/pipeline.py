"""A radar's frames to tracked skeletons."""

from collections.abc import Iterator
from pathlib import Path

from rtpose_core.devices import AUTO
from rtpose_core.errors import InputError
from rtpose_core.frames import Estimate, RadarFrame
from rtpose_core.radar import AnyInfo
from rtpose_driver.sources.source import Source
from rtpose_inference.estimator import Estimator
from rtpose_processing.processor import Processor


class Pipeline:
    """The same two objects that the tensor and pose nodes hold, one after the other."""

    def __init__(self, info: AnyInfo, model: str | Path, device: str = AUTO, threshold: float | None = None) -> None:
        self.estimator = Estimator(model, device, threshold)
        card = self.estimator.card
        card.check_radar(info.radar, "this source")
        self.processor = Processor(info, card.grid_for(info.radar), device, stay_on_device=True)

    def __call__(self, frame: RadarFrame) -> Estimate:
        if not frame.complete:
            raise InputError(f"frame {frame.number} is incomplete; pass only those in the source's complete_numbers")
        tensor = self.processor(frame).tensor  # calibrate, range, Doppler, points or beams, level, resample
        return self.estimator(tensor)  # network, decode, track

    def estimates(self, source: Source) -> Iterator[Estimate]:
        """The same for every complete frame, and sooner: the next tensors are made while the network runs."""
        return map(self.estimator, self.processor.tensors(source.read, source.complete_numbers))
