"""The tensor node: it turns a radar's frames into tensors, points and a top view."""

import time
from collections.abc import Callable
from functools import partial

from rtpose_core import topics
from rtpose_core.frames.data_health import DataHealth, HealthLog, described
from rtpose_core.frames.frames import POINT_COLUMNS, AdcFrame, RadarFrame, RadarPoints, RadarTensor, SparseTensor
from rtpose_core.frames.grid import Grid, load_grid
from rtpose_core.graph.default_grid import default_grid
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.outputs import Output
from rtpose_core.graph.parameters import ParameterValues, TensorParameters
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.radar_frames import frame_topic, read_frame
from rtpose_core.messages.sensors import cloud_message, coloured_cloud_message, image_message
from rtpose_core.messages.tensors import sparse_tensor_message, tensor_message
from rtpose_core.messages.typestore import Message
from rtpose_core.nodes.process import run_alone
from rtpose_core.nodes.stage import StageNode
from rtpose_core.rig.radar import AnyInfo, AnyRadar, RadarInfo
from rtpose_core.topics import Topic
from rtpose_processing.processor import Processor
from rtpose_processing.top_view import top_view

FAULT_SHOWN_S = 2.0
"""A fault stays on /diagnostics for this long, so that one in a single frame is seen too."""


class TensorNode(StageNode[RadarFrame]):
    """Runs a `Processor` on each frame. A tensor whose data cannot be trusted is withheld from the networks."""

    def __init__(
        self, overrides: ParameterValues | None = None, grid_for: Callable[[AnyRadar], Grid] | None = None
    ) -> None:
        """`grid_for` chooses the grid once the radar is known. Without it, the `grid` parameter does."""
        super().__init__(NodeName.TENSOR, overrides)
        self.settings = self.declare_settings(TensorParameters)
        self._named_grid = load_grid(self.settings.grid) if self.settings.grid else None
        self.grid_for = grid_for or self._named_or_default_grid

        self.tensor_output: Output[RadarTensor] = Output()
        """The tensors that can be trusted."""
        self.withheld_output: Output[DataHealth] = Output()
        """For each of the others, what was wrong with it."""
        self.view_output: Output[RadarTensor, RadarPoints | None] = Output()
        """Every tensor, with its points only if it was made from some. So watching adds no work."""

        self._sparse = self.advertise(topics.SPARSE_TENSOR)
        self._dense = self.advertise(topics.TENSOR)
        self._points = self.advertise(topics.POINTS)
        self._coloured_points = self.advertise(topics.COLOURED_POINTS)
        self._heatmap = self.advertise(topics.HEATMAP)
        self._health_log = HealthLog("the radar")
        self._fault = ""
        self._fault_shown_until_s = 0.0

    def _named_or_default_grid(self, radar: AnyRadar) -> Grid:
        return self._named_grid or default_grid(radar)

    def possible_inputs(self) -> tuple[Topic, ...]:
        return topics.ADC, topics.DETECTIONS

    def input_topic(self, info: AnyInfo) -> Topic:
        return frame_topic(info)

    def read(self, message: Message) -> RadarFrame:
        return read_frame(message)

    def configure(self, info: AnyInfo) -> None:
        self._processor = Processor(info, self.grid_for(info.radar), self.settings.device)
        self._processor.warm_up()

    def work(self, item: RadarFrame) -> None:
        if not _comes_from(self._processor.info, item):
            self.losses[Loss.OTHER_RADAR] += 1
            return
        products = self._processor(item)
        tensor = products.tensor
        is_sparse = isinstance(tensor, SparseTensor)
        self._record_health(tensor.health)
        self.view_output.send(tensor, products.points if is_sparse else None)

        if tensor.health.trusted:
            self._hand_to_networks(tensor)
            self.frames += 1
        else:
            self.withheld_output.send(tensor.health)
            self.losses[Loss.WITHHELD] += 1

        # No network reads these, so they also show frames that cannot be trusted.
        if is_sparse:
            self._dense.publish_if_subscribed(partial(tensor_message, tensor))
        self._points.publish_if_subscribed(lambda: cloud_message(item.header, POINT_COLUMNS, products.points.table))
        self._coloured_points.publish_if_subscribed(lambda: coloured_cloud_message(item.header, products.points))
        self._heatmap.publish_if_subscribed(lambda: image_message(item.header, top_view(tensor), "bgr8"))

    def _hand_to_networks(self, tensor: RadarTensor) -> None:
        self.tensor_output.send(tensor)
        if isinstance(tensor, SparseTensor):
            self._sparse.publish_if_subscribed(partial(sparse_tensor_message, tensor))
        else:
            self._dense.publish_if_subscribed(partial(tensor_message, tensor))

    def _record_health(self, health: DataHealth) -> None:
        self._health_log.add(health)
        if health.findings:
            faults = described(health.findings)
            self._fault = f"repaired: {faults}" if health.trusted else faults
            self._fault_shown_until_s = time.monotonic() + FAULT_SHOWN_S

    def problem(self) -> str:
        recent_fault = self._fault if time.monotonic() < self._fault_shown_until_s else ""
        return super().problem() or recent_fault

    def counts(self) -> Counts:
        extra = {"repaired": self._health_log.repaired, **self._health_log.frames_by_fault()}
        return super().counts()._replace(extra=extra)


def _comes_from(info: AnyInfo, frame: RadarFrame) -> bool:
    """Whether the frame has the kind and the shape that this radar gives."""
    if isinstance(info, RadarInfo):
        return isinstance(frame, AdcFrame) and frame.samples.shape[:4] == info.radar.frame_shape
    return not isinstance(frame, AdcFrame)


def main() -> None:
    run_alone(TensorNode)


if __name__ == "__main__":
    main()
