"""A radar's frames to tracked skeletons."""

from collections.abc import Iterator
from pathlib import Path

from rtpose_core.compute.devices import AUTO
from rtpose_core.errors import WithheldError
from rtpose_core.frames.data_health import HealthLog, described
from rtpose_core.frames.frames import Estimate, RadarFrame, RadarTensor
from rtpose_core.rig.radar import AnyInfo
from rtpose_driver.sources.source import Source
from rtpose_inference.runtime.estimator import Estimator
from rtpose_processing.processor import Processor


class PosePipeline:
    """From tensors to tracked people."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator

    def reset(self) -> None:
        self.estimator.reset()

    def __call__(self, tensor: RadarTensor) -> Estimate:
        return self.estimator(tensor)


class Pipeline:
    """The same two objects that the tensor and pose nodes hold, one after the other."""

    def __init__(self, info: AnyInfo, model: str | Path, device: str = AUTO, threshold: float | None = None) -> None:
        self.estimator = Estimator(model, device, threshold)
        self.pose = PosePipeline(self.estimator)
        card = self.estimator.card
        card.check_radar(info.radar, "this source")
        self.processor = Processor(info, card.grid_for(info.radar), device, stay_on_device=True)
        self._log = HealthLog("this source")

    def __call__(self, frame: RadarFrame) -> Estimate:
        """A frame that cannot be used raises `WithheldError`, and leaves the tracks as they were."""
        if not frame.complete:
            raise WithheldError(f"frame {frame.number} is incomplete; pass only those in the source's complete_numbers")
        products = self.processor(frame)  # check, repair
        if not products.health.trusted:
            raise WithheldError(f"frame {frame.number} cannot be trusted: {described(products.health.findings)}")
        self._log.add_and_tell(products.health)
        tensor = products.tensor  # calibrate, range, Doppler, points or beams, level, resample
        return self.estimator(tensor)  # network, decode, track

    def estimates(self, source: Source) -> Iterator[Estimate]:
        """The same for every frame that can be used, and sooner: the next tensors are made while the network runs."""
        tensors = self.processor.tensors(source.read, source.complete_numbers)
        return map(self.estimator, HealthLog(source.name).trusted(tensors))
