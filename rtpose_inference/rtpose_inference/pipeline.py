"""ADC to tracked skeletons."""

from collections.abc import Iterator
from pathlib import Path

from rtpose_core.devices import AUTO
from rtpose_core.frames import AdcFrame, Estimate
from rtpose_core.radar import RadarInfo
from rtpose_driver.sources.source import Source
from rtpose_inference.estimator import Estimator
from rtpose_processing.processor import Processor


class Pipeline:
    """The same two objects that the tensor and pose nodes hold, one after the other."""

    def __init__(self, info: RadarInfo, model: str | Path, device: str = AUTO) -> None:
        self.estimator = Estimator(model, device)
        self.estimator.card.check_radar(info.radar, "this source")
        self.processor = Processor(info, self.estimator.card.config.grid, device, stay_on_device=True)

    def __call__(self, frame: AdcFrame) -> Estimate:
        tensor = self.processor(frame).tensor  # calibrate, range, Doppler, beamform, resample
        return self.estimator(tensor)  # network, decode, track

    def estimates(self, source: Source) -> Iterator[Estimate]:
        """The same for every complete frame, and sooner: the next tensors are made while the network runs."""
        return map(self.estimator, self.processor.tensors(source.adc, source.complete_numbers))
