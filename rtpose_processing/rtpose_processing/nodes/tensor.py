"""Turns a radar's frames into tensors, points and a top view."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from rtpose_core.frames.data_health import DataHealth, HealthLog, described
from rtpose_core.frames.frames import POINT_COLUMNS, AdcFrame, RadarFrame, RadarPoints, RadarTensor, SparseTensor
from rtpose_core.frames.grid import Grid, load_grid
from rtpose_core.graph.parameters import default_grid
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import frame_topic, read_frame
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.sensors import cloud_message, image_message
from rtpose_core.messages.tensors import sparse_tensor_message, tensor_message
from rtpose_core.messages.topics import Topic
from rtpose_core.nodes.process import run_alone
from rtpose_core.nodes.stage import StageNode
from rtpose_core.rig.radar import AnyInfo, AnyRadar, RadarInfo
from rtpose_processing.processor import Processor
from rtpose_processing.top_view import top_view

FAULT_SHOWN_S = 2.0
"""So that a fault in a single frame reaches /diagnostics too."""


class TensorNode(StageNode[RadarFrame]):
    """Given the radar's info, it is handed frames in memory. Alone, it subscribes."""

    def __init__(
        self,
        overrides: Mapping[str, Any] | None = None,
        info: AnyInfo | None = None,
        grid_for: Callable[[AnyRadar], Grid] | None = None,
    ) -> None:
        """Without `grid_for`, the grid is that of the parameter, or else the usual one for the radar."""
        super().__init__("tensor", ("grid", "device"), overrides)
        named = load_grid(self.settings.grid) if self.settings.grid else None
        self.grid_for = grid_for or (lambda radar: named or default_grid(radar))
        self.sinks: list[Callable[[RadarTensor], None]] = []
        self.viewers: list[Callable[[RadarTensor, RadarPoints | None], None]] = []
        """They get points only if the tensor was made from some, so that watching adds no work."""
        self.withheld_sinks: list[Callable[[DataHealth], None]] = []
        self._log = HealthLog("the radar")
        self._fault = ""
        self._fault_until_s = 0.0
        self._sparse = self.outlet(topics.SPARSE_TENSOR)
        self._dense = self.outlet(topics.TENSOR)
        self._points = self.outlet(topics.POINTS)
        self._heatmap = self.outlet(topics.HEATMAP)
        if info:
            self.feed_in_memory(info)
        else:
            self.subscribe(topics.ADC, topics.DETECTIONS)

    def input_topic(self, info: AnyInfo) -> Topic:
        return frame_topic(info)

    def read(self, message: Any) -> RadarFrame:
        return read_frame(message)

    def configure(self, info: AnyInfo) -> None:
        self._processor = Processor(info, self.grid_for(info.radar), self.settings.device)
        self._processor.warm_up()

    def work(self, item: RadarFrame) -> None:
        if not _is_from(self._processor.info, item):
            self.losses[Loss.OTHER_RADAR] += 1
            return
        products = self._processor(item)
        tensor = products.tensor
        self._note(tensor.health)
        for viewer in self.viewers:
            viewer(tensor, products.points if isinstance(tensor, SparseTensor) else None)
        # Networks read the sinks and the topic of the tensor's own kind, so those get only what can be trusted.
        if tensor.health.trusted:
            for sink in self.sinks:
                sink(tensor)
            if isinstance(tensor, SparseTensor):
                self._sparse.offer(lambda: sparse_tensor_message(tensor))
            self.frames += 1
        else:
            for withheld_sink in self.withheld_sinks:
                withheld_sink(tensor.health)
            self.losses[Loss.WITHHELD] += 1
        if tensor.health.trusted or isinstance(tensor, SparseTensor):
            self._dense.offer(lambda: tensor_message(tensor))
        self._points.offer(lambda: cloud_message(item.header, POINT_COLUMNS, products.points.table))
        self._heatmap.offer(lambda: image_message(item.header, top_view(tensor), "bgr8"))

    def _note(self, health: DataHealth) -> None:
        self._log.add(health)
        if health.findings:
            self._fault = ("repaired: " if health.trusted else "") + described(health.findings)
            self._fault_until_s = time.monotonic() + FAULT_SHOWN_S

    def problem(self) -> str:
        return super().problem() or (self._fault if time.monotonic() < self._fault_until_s else "")

    def _counts(self) -> Counts:
        return super()._counts()._replace(extra={"repaired": self._log.repaired, **self._log.frames_by_fault()})


def _is_from(info: AnyInfo, frame: RadarFrame) -> bool:
    if isinstance(info, RadarInfo):
        return isinstance(frame, AdcFrame) and frame.samples.shape[:4] == info.radar.frame_shape
    return not isinstance(frame, AdcFrame)


def main() -> None:
    run_alone(TensorNode)


if __name__ == "__main__":
    main()
