"""Turns tensors into skeletons and markers."""

from collections.abc import Callable, Mapping
from typing import Any

from rtpose_core import topics
from rtpose_core.frames import Estimate, RadarTensor
from rtpose_core.health import Counts, Loss
from rtpose_core.markers import Markers
from rtpose_core.messages import read_info, skeletons_message
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.process import run_alone
from rtpose_core.radar import RadarInfo
from rtpose_core.skeleton import Labels
from rtpose_core.tensor_messages import read_tensor
from rtpose_core.worker import Worker
from rtpose_inference.card import HOW_TO_TRAIN, default_model
from rtpose_inference.estimator import Estimator


class PoseNode(Node):
    """Given the radar's info, it is handed tensors in memory. Alone, it subscribes."""

    def __init__(self, overrides: Mapping[str, Any] | None = None, info: RadarInfo | None = None) -> None:
        super().__init__("pose", ("model", "device"), overrides)
        self.sinks: list[Callable[[Estimate], None]] = []
        self._skeletons, self._marker_outlet = self.outlet(topics.SKELETONS), self.outlet(topics.SKELETON_MARKERS)
        self._markers, self._gaps = Markers(truth=False), self.frame_gaps()
        self._estimator: Estimator | None = None
        self._worker: Worker[tuple[Estimator, RadarTensor]] = Worker("pose", self._estimate, self.fail)
        self._listening = info is not None
        self._info: RadarInfo | None = None
        if info:
            self._configure(info)
        else:
            self.listen(topics.INFO, lambda message: self._configure(read_info(message)))

    def start(self) -> None:
        self.report_health(topics.TENSOR, self._counts)

    def _configure(self, info: RadarInfo) -> None:
        if info == self._info:  # a restarted rig says it again, and ids should not start anew for that
            return
        self._info, self._estimator = info, None
        if (model := default_model(self.settings.model, simulated=info.simulated)) is None:
            return
        estimator = Estimator(model, self.settings.device)
        estimator.card.check_radar(info.radar, topics.INFO.name)
        estimator.warm_up()
        self._estimator = estimator
        if not self._listening:
            self._listening = True
            self.listen(topics.TENSOR, lambda message: self.submit(read_tensor(message)))

    def submit(self, tensor: RadarTensor) -> None:
        self._gaps.saw(tensor.number)
        if self._estimator:
            self._worker.submit((self._estimator, tensor))

    def _estimate(self, job: tuple[Estimator, RadarTensor]) -> None:
        estimator, tensor = job
        estimate = estimator(tensor)
        self._skeletons.send(skeletons_message(estimate.header, Labels(estimate.people)))
        self._marker_outlet.send(self._markers.message(estimate.header, estimate.people))
        for sink in self.sinks:
            sink(estimate)

    def close(self) -> None:
        self._worker.close()

    def _counts(self) -> Counts:
        losses = {Loss.TOO_SLOW: self._worker.dropped, Loss.NEVER_ARRIVED: self._gaps.missing}
        problem = HOW_TO_TRAIN if self._info and not self._estimator else ""
        return Counts(self._worker.done, losses, self._worker.latencies_s.copy(), problem=problem)


def main() -> None:
    run_alone(PoseNode)


if __name__ == "__main__":
    main()
