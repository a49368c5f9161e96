"""Turns ADC frames into tensors, points and a top view."""

from collections.abc import Callable, Mapping
from typing import Any

from rtpose_core import topics
from rtpose_core.frames import POINT_COLUMNS, AdcFrame, RadarPoints, RadarTensor
from rtpose_core.grid import CROP, Grid, Sharpened, load_grid
from rtpose_core.health import Counts, Loss
from rtpose_core.messages import read_adc, read_info
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.process import run_alone
from rtpose_core.radar import RadarInfo
from rtpose_core.sensor_messages import cloud_message, image_message
from rtpose_core.tensor_messages import tensor_message
from rtpose_core.worker import Worker
from rtpose_processing.processor import Processor
from rtpose_processing.top_view import top_view


class TensorNode(Node):
    """Given the radar's info and a grid, it is handed frames in memory. Alone, it subscribes."""

    def __init__(
        self, overrides: Mapping[str, Any] | None = None, info: RadarInfo | None = None, grid: Grid | None = None
    ) -> None:
        super().__init__("tensor", ("grid", "device"), overrides)
        self._grid = grid or (load_grid(self.settings.grid) if self.settings.grid else CROP)
        self.sinks: list[Callable[[RadarTensor], None]] = []
        self.viewers: list[Callable[[RadarTensor, RadarPoints | None], None]] = []
        """They get points only if the tensor was made from some, so that watching adds no work."""
        self._tensor, self._points, self._heatmap = map(self.outlet, (topics.TENSOR, topics.POINTS, topics.HEATMAP))
        self._processor: Processor | None = None
        self._gaps, self._incomplete, self._misshapen = self.frame_gaps(), 0, 0
        self._worker: Worker[tuple[Processor, AdcFrame]] = Worker("tensor", self._process, self.fail)
        if info:
            self._configure(info)
        else:
            self.listen(topics.INFO, self._on_info)

    def start(self) -> None:
        self.report_health(topics.ADC, self._counts)

    def _configure(self, info: RadarInfo) -> None:
        if self._processor is None or self._processor.info != info:
            processor = Processor(info, self._grid, self.settings.device)
            processor.warm_up()
            self._processor = processor

    def _on_info(self, message: Any) -> None:
        first = self._processor is None
        self._configure(read_info(message))
        if first:  # subscribing only now tells a waiting rig node that we are ready
            self.listen(topics.ADC, lambda adc: self.submit(read_adc(adc)))

    def submit(self, frame: AdcFrame) -> None:
        self._gaps.saw(frame.number)
        if not frame.complete:
            self._incomplete += 1
        elif self._processor and frame.samples.shape[:4] == self._processor.info.radar.frame_shape:
            self._worker.submit((self._processor, frame))
        else:
            self._misshapen += 1

    def busy(self) -> bool:
        return self._worker.backlog > 0

    def _process(self, job: tuple[Processor, AdcFrame]) -> None:
        processor, frame = job
        products = processor(frame)
        tensor = products.tensor
        for viewer in self.viewers:
            viewer(tensor, products.points if isinstance(self._grid.recipe, Sharpened) else None)
        for sink in self.sinks:
            sink(tensor)
        self._tensor.offer(lambda: tensor_message(tensor))
        self._points.offer(lambda: cloud_message(frame.header, POINT_COLUMNS, products.points.table))
        self._heatmap.offer(lambda: image_message(frame.header, top_view(tensor), "bgr8"))

    def close(self) -> None:
        self._worker.close()

    def _counts(self) -> Counts:
        losses = {
            Loss.TOO_SLOW: self._worker.dropped,
            Loss.NEVER_ARRIVED: self._gaps.missing,
            Loss.INCOMPLETE: self._incomplete,
            Loss.OTHER_RADAR: self._misshapen,
        }
        return Counts(self._worker.done, losses, self._worker.latencies_s.copy())


def main() -> None:
    run_alone(TensorNode)


if __name__ == "__main__":
    main()
