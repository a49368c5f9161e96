"""Turns a radar's frames into tensors, points and a top view."""

from collections.abc import Callable, Mapping
from typing import Any

from rtpose_core import topics
from rtpose_core.frames import POINT_COLUMNS, AdcFrame, RadarFrame, RadarPoints, RadarTensor, SparseTensor
from rtpose_core.grid import Grid, load_grid
from rtpose_core.health import Loss
from rtpose_core.messages import frame_topic, read_frame
from rtpose_core.nodes.process import run_alone
from rtpose_core.nodes.stage import StageNode
from rtpose_core.parameters import default_grid
from rtpose_core.radar import AnyInfo, AnyRadar, RadarInfo
from rtpose_core.sensor_messages import cloud_message, image_message
from rtpose_core.tensor_messages import sparse_tensor_message, tensor_message
from rtpose_core.topics import Topic
from rtpose_processing.processor import Processor
from rtpose_processing.top_view import top_view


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
        for viewer in self.viewers:
            viewer(tensor, products.points if isinstance(tensor, SparseTensor) else None)
        for sink in self.sinks:
            sink(tensor)
        if isinstance(tensor, SparseTensor):
            self._sparse.offer(lambda: sparse_tensor_message(tensor))
        self._dense.offer(lambda: tensor_message(tensor))
        self._points.offer(lambda: cloud_message(item.header, POINT_COLUMNS, products.points.table))
        self._heatmap.offer(lambda: image_message(item.header, top_view(tensor), "bgr8"))
        self.frames += 1


def _is_from(info: AnyInfo, frame: RadarFrame) -> bool:
    if isinstance(info, RadarInfo):
        return isinstance(frame, AdcFrame) and frame.samples.shape[:4] == info.radar.frame_shape
    return not isinstance(frame, AdcFrame)


def main() -> None:
    run_alone(TensorNode)


if __name__ == "__main__":
    main()
