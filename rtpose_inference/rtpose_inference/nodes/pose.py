"""Turns tensors into skeletons and markers."""

from collections.abc import Callable, Mapping
from typing import Any

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Estimate, RadarTensor
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import skeletons_message
from rtpose_core.messages.markers import Markers
from rtpose_core.messages.tensors import read_tensor, tensor_topic
from rtpose_core.messages.topics import Topic
from rtpose_core.nodes.process import run_alone
from rtpose_core.nodes.stage import StageNode
from rtpose_core.people.skeleton import Labels
from rtpose_core.progress import note
from rtpose_core.rig.early_info import can_be_judged, is_same_radar
from rtpose_core.rig.radar import AnyInfo
from rtpose_inference.models.card import DEMO, HOW_TO_TRAIN, default_model, read_card
from rtpose_inference.runtime.estimator import Estimator


class PoseNode(StageNode[RadarTensor]):
    """Given the radar's info, it is handed tensors in memory. Alone, it subscribes."""

    def __init__(self, overrides: Mapping[str, Any] | None = None, info: AnyInfo | None = None) -> None:
        super().__init__("pose", ("model", "device", "threshold"), overrides)
        self.sinks: list[Callable[[Estimate], None]] = []
        self._skeletons = self.outlet(topics.SKELETONS)
        self._marker_outlet = self.outlet(topics.SKELETON_MARKERS)
        self._markers = Markers(truth=False)
        self._grid = read_card(self.settings.model or DEMO).config.grid
        self._topic = tensor_topic(self._grid)
        self._estimator: Estimator | None = None
        self._serves: AnyInfo | None = None
        self._caveats: set[str] = set()
        if info:
            self.feed_in_memory(info)
        else:
            self.subscribe(self._topic)

    def input_topic(self, info: AnyInfo) -> Topic:  # noqa: ARG002
        return self._topic

    def read(self, message: Any) -> RadarTensor:
        return read_tensor(message)

    def configure(self, info: AnyInfo) -> None:
        """While the radar stays the same, so do the remembered frames and people's ids."""
        if self._serves is None or not is_same_radar(info, self._serves):
            self._estimator = self._loaded(info)
        self._serves = info
        if self._estimator is None:
            return
        card = self._estimator.card
        self._grid = card.grid_for(info.radar)
        if can_be_judged(info):
            card.check_radar(info.radar, topics.INFO.name)
            for caveat in card.caveats(info):
                if caveat not in self._caveats:
                    self._caveats.add(caveat)
                    note(caveat)

    def _loaded(self, info: AnyInfo) -> Estimator | None:
        if (model := default_model(self.settings.model, simulated=info.simulated)) is None:
            return None
        estimator = Estimator(model, self.settings.device, threshold=self.settings.given_threshold)
        estimator.warm_up()
        return estimator

    def work(self, item: RadarTensor) -> None:
        if self._estimator is None:
            return
        if item.grid != self._grid:
            raise InputError(
                f"{self._topic.name} is not on the grid that this model needs for this radar; "
                f"set the tensor node's grid parameter to {self._grid.model_dump_json()}"
            )
        estimate = self._estimator(item)
        self._skeletons.send(skeletons_message(estimate.header, Labels(estimate.people)))
        self._marker_outlet.send(self._markers.message(estimate.header, estimate.people))
        for sink in self.sinks:
            sink(estimate)
        self.frames += 1

    def problem(self) -> str:
        return HOW_TO_TRAIN if self._serves and not self._estimator else super().problem()


def main() -> None:
    run_alone(PoseNode)


if __name__ == "__main__":
    main()
