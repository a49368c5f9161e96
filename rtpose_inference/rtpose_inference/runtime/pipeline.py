"""The way from a radar's frames to tracked skeletons.

    frame --> Processor --> tensor --> Estimator --> people --> Tracker --> people with lasting ids

`Pipeline` is the whole way. `PosePipeline` is its second half, for callers that have the tensors already: the pose
node, scoring and the benchmark.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from rtpose_core.compute.devices import AUTO
from rtpose_core.errors import WithheldError
from rtpose_core.frames.data_health import HealthLog, described
from rtpose_core.frames.frames import Estimate, RadarFrame, RadarTensor
from rtpose_core.people.skeleton import Person
from rtpose_core.people.tracker import Tracker
from rtpose_core.rig.radar import AnyInfo
from rtpose_driver.sources.source import Source
from rtpose_inference.runtime.estimator import Estimator
from rtpose_inference.settings import Decoding
from rtpose_processing.processor import Processor


class Pipeline:
    """From frames to tracked people, with the same objects that the tensor node and the pose node hold."""

    def __init__(self, info: AnyInfo, model: str | Path, device: str = AUTO, threshold: float | None = None) -> None:
        self.estimator = Estimator(model, device, threshold)
        card = self.estimator.card
        card.check_radar(info.radar, "this source")
        self.processor = Processor(info, card.grid_for(info.radar), device, stay_on_device=True)
        self.pose = PosePipeline(self.estimator)
        self._health_log = HealthLog("this source")

    def __call__(self, frame: RadarFrame) -> Estimate:
        """A frame that cannot be used raises `WithheldError`, and leaves the tracks as they were."""
        if not frame.complete:
            raise WithheldError(f"frame {frame.number} is incomplete; pass only those in the source's complete_numbers")
        products = self.processor(frame)  # check, repair
        if not products.health.trusted:
            raise WithheldError(f"frame {frame.number} cannot be trusted: {described(products.health.findings)}")
        self._health_log.add_and_report(products.health)
        tensor = products.tensor  # calibrate, range, Doppler, points or beams, level, resample
        return self.pose(tensor)  # estimate, track

    def estimates(self, source: Source) -> Iterator[Estimate]:
        """The estimate of every frame that can be used. The next tensors are made while the network runs."""
        tensors = self.processor.tensors(source.read, source.complete_numbers)
        return map(self.pose, HealthLog(source.name).trusted(tensors))


class PosePipeline:
    """From tensors to tracked people. It serves one stream, in order."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.tracker = _new_tracker(estimator.decoding)

    def __call__(self, tensor: RadarTensor) -> Estimate:
        people = self.estimator(tensor)  # encode the recent frames, run the network, suppress duplicates
        return self.track(tensor, people)  # give lasting ids, smooth the joints

    def track(self, tensor: RadarTensor, people: Sequence[Person]) -> Estimate:
        """The tracker's step alone, for a caller that also wants the people whom the estimator found."""
        likely = [person for person in people if person.score >= self.estimator.decoding.least_score]
        return Estimate(tensor.header, tensor.number, self.tracker.tracked(likely, tensor.header.stamp_ns))

    def reset(self) -> None:
        """Forgets the recent frames and the tracks, so that another stream can follow."""
        self.estimator.reset()
        self.tracker = _new_tracker(self.estimator.decoding)


def _new_tracker(decoding: Decoding) -> Tracker:
    # A threshold of 1 means that nobody is reported, although a score can round to exactly 1.
    birth_score = decoding.threshold if decoding.threshold < 1 else math.inf
    return Tracker(birth_score, smoothing=decoding.smoothing)
