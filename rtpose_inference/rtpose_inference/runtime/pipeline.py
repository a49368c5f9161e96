"""The way from a radar's frames to tracked skeletons.

    frame --> Processor --> tensor --> Estimator --> people --> Tracker --> people with lasting ids

`Pipeline` is the whole way. `PosePipeline` is its second half, for callers that have the tensors already: the pose
node, scoring and the benchmark.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from numpy.typing import ArrayLike

from rtpose_core.compute.devices import AUTO, check_device
from rtpose_core.compute.first_run import compiling_beside
from rtpose_core.errors import WithheldError
from rtpose_core.frames.data_health import HealthLog, described
from rtpose_core.frames.frames import Estimate, RadarFrame, RadarTensor
from rtpose_core.frames.odometry import checked_twist, radar_twist
from rtpose_core.frames.twist import RadarTwist
from rtpose_core.people.skeleton import Person
from rtpose_core.people.tracker import Tracker
from rtpose_core.progress import note
from rtpose_core.rig.radar import AnyInfo
from rtpose_driver.sources.source import Source
from rtpose_inference.models.card import check_threshold, read_any_card
from rtpose_inference.models.general_card import GeneralCard
from rtpose_inference.models.general_file import load_general
from rtpose_inference.models.odometry_use import check_uses_odometry
from rtpose_inference.runtime import compile_general
from rtpose_inference.runtime.general_estimator import GeneralEstimator
from rtpose_inference.runtime.warning_log import WarningLog
from rtpose_processing.processor import Processor

if TYPE_CHECKING:
    from rtpose_inference.runtime.estimator import Estimator

FRAMES_BETWEEN_WARNINGS = 10

AnyEstimator: TypeAlias = "Estimator | GeneralEstimator"


def open_estimator(model: str | Path, device: str = AUTO) -> AnyEstimator:
    if isinstance(read_any_card(model), GeneralCard):
        check_device(device)  # it needs no GPU, but a device that does not exist is refused as for any model
        return GeneralEstimator(*load_general(model))
    from rtpose_inference.runtime.estimator import Estimator  # it imports torch, which general does without

    return Estimator(model, device)


class Pipeline:
    """From frames to tracked people, with the same objects that the tensor node and the pose node hold."""

    def __init__(self, info: AnyInfo, model: str | Path, device: str = AUTO, threshold: float | None = None) -> None:
        self.estimator = open_estimator(model, device)
        card = self.estimator.card
        card.check_radar(info.radar, "this source")
        self.processor = Processor(info, card.grid_for(info.radar), device, stay_on_device=True)
        self.pose = PosePipeline(self.estimator, threshold)
        self._model = model
        self._device = device
        self._mount = info.radar.mount
        self._frames = 0
        self._warning_log = WarningLog(note)
        self._health_log = HealthLog("this source")

    def __call__(self, frame: RadarFrame, odometry: ArrayLike | None = None) -> Estimate:
        """`odometry` is the linear and the angular velocity of base_link at the frame's stamp, along its own axes.

        A frame that cannot be used raises `WithheldError`, and leaves the tracks as they were.
        """
        twist = None
        if odometry is not None:
            check_uses_odometry(self.estimator.card, self._model)
            twist = radar_twist(checked_twist(odometry), self._mount.matrix)
        if not frame.complete:
            raise WithheldError(f"frame {frame.number} is incomplete; pass only those in the source's complete_numbers")
        products = self.processor(frame)  # check, repair
        if not products.health.trusted:
            raise WithheldError(f"frame {frame.number} cannot be trusted: {described(products.health.findings)}")
        self._health_log.add_and_report(products.health)
        tensor = products.tensor  # calibrate, range, Doppler, points or beams, level, resample
        return self._estimate(tensor, twist)

    def estimates(self, source: Source, twists: Mapping[int, RadarTwist] = {}) -> Iterator[Estimate]:
        """The estimate of every frame that can be used. Tensors are made ahead, on all cores.

        `twists` are what odometry says, by frame number.
        """
        tensors = self.processor.tensors(source.read, source.complete_numbers)
        return (estimate for _, estimate in self._results(source, tensors, twists))

    def tensors_and_estimates(
        self, source: Source, numbers: Iterable[int], twists: Mapping[int, RadarTwist]
    ) -> Iterator[tuple[RadarTensor, Estimate]]:
        """Like `estimates`, for pictures of these frames: each tensor has its points, and is not left on a GPU."""
        processor = Processor(source.info, self.processor.grid, self._device)
        return self._results(source, processor.tensors(source.read, numbers, with_points=True), twists)

    def _results(
        self, source: Source, tensors: Iterable[RadarTensor], twists: Mapping[int, RadarTwist]
    ) -> Iterator[tuple[RadarTensor, Estimate]]:
        if isinstance(self.estimator, GeneralEstimator):
            tensors = _while_general_compiles(iter(tensors))
        for tensor in HealthLog(source.name).trusted(tensors):
            yield tensor, self._estimate(tensor, twists.get(tensor.number))
        self._warning_log.finish(self.pose.warnings())

    def _estimate(self, tensor: RadarTensor, twist: RadarTwist | None) -> Estimate:
        estimate = self.pose(tensor, twist)  # estimate, track
        self._frames += 1
        if self._frames % FRAMES_BETWEEN_WARNINGS == 0:
            self._warning_log.add(self.pose.warnings())
        return estimate


def _while_general_compiles(tensors: Iterator[RadarTensor]) -> Iterator[RadarTensor]:
    """The same tensors. If the first has to wait for its kernels, another core compiles general's meanwhile."""
    with compiling_beside(compile_general.__name__):
        first = list(islice(tensors, 1))
    yield from first
    yield from tensors


class PosePipeline:
    """From tensors to tracked people. It serves one stream, in order."""

    def __init__(self, estimator: AnyEstimator, threshold: float | None = None) -> None:
        self.estimator = estimator
        self.decoding = estimator.card.decoding
        self.tracker = self._new_tracker()
        self.set_threshold(threshold)

    def set_threshold(self, threshold: float | None) -> None:
        """Replaces the score that a new person needs, or with None restores the model's. The tracks go on."""
        check_threshold(threshold)
        self.decoding = self.estimator.card.decoding
        if threshold is not None:
            self.decoding = self.decoding.model_copy(update={"threshold": threshold})

    def __call__(self, tensor: RadarTensor, odometry: RadarTwist | None = None) -> Estimate:
        """`odometry` is how the robot says that the radar moved at that time. Only `general` can use it."""
        people = self.estimator.detections(tensor, self.decoding.least_score, odometry=odometry)
        return self.track(tensor, people)  # give lasting ids, smooth the joints

    def track(self, tensor: RadarTensor, people: Sequence[Person]) -> Estimate:
        """The tracker's step alone, for a caller that also wants the people whom the estimator found."""
        likely = [person for person in people if person.score >= self.decoding.least_score]
        if self.decoding.threshold >= 1:  # that means nobody, although a score can round to exactly 1
            likely = []
        move = self.estimator.radar_move()
        if move.before_to_now is not None:
            self.tracker.carry(move.before_to_now)
        self.tracker.birth_score = self.decoding.threshold if move.is_known else math.inf
        return Estimate(tensor.header, tensor.number, self.tracker.tracked(likely, tensor.header.stamp_ns))

    def warnings(self) -> list[str]:
        """What seems wrong with the stream so far, such as the radar's mount, in sentences."""
        return self.estimator.warnings()

    def reset(self) -> None:
        """Forgets the recent frames and the tracks, so that another stream can follow."""
        self.estimator.reset()
        self.tracker = self._new_tracker()

    def _new_tracker(self) -> Tracker:
        return Tracker(self.decoding.threshold, smoothing=self.decoding.smoothing)
