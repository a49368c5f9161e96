"""The rig, tensor and pose nodes in one process, handing frames over in memory."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rtpose.live_report import LiveReport
from rtpose.live_setup import extra_nodes, model_and_grid, why_no_model
from rtpose_core.errors import exit_on_input_error
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.process import spin
from rtpose_core.outputs import check_file_output, whole
from rtpose_core.progress import note
from rtpose_driver.live_player import LivePlayer
from rtpose_driver.nodes.recorder import RecorderNode
from rtpose_driver.nodes.rig import RigNode
from rtpose_driver.player import named_transforms
from rtpose_processing.nodes.tensor import TensorNode

if TYPE_CHECKING:
    from rtpose_viz.pages.live import LivePage


class _Graph:
    def __init__(self, overrides: Mapping[str, Any], report: LiveReport) -> None:
        self._overrides, self._report = overrides, report
        self.report_file: Path | None = None
        self.rig: RigNode | None = None
        self.page: LivePage | None = None

    def nodes(self) -> Iterator[Node]:
        """In the order in which data flows."""
        yield (rig := RigNode(self._overrides))
        settings, info = rig.settings, rig.source.info
        model, grid = model_and_grid(settings, info)
        extras, self.rig = extra_nodes(settings, rig.source), rig
        if settings.report:
            self.report_file = Path(settings.report)
            check_file_output(self.report_file, force=settings.force, inputs=[settings.source, settings.rig])
        recorder = RecorderNode(self._overrides, rig.source) if settings.record else None

        yield (tensor := TensorNode(self._overrides, info, grid))
        rig.sinks += [self._report.frame_in, lambda frame: tensor.submit(frame.adc)]
        if isinstance(rig.player, LivePlayer):
            rig.player.busy = tensor.busy
        if model:
            from rtpose_inference.nodes.pose import PoseNode  # torch takes seconds to import

            yield (pose := PoseNode(self._overrides, info))
            tensor.sinks.append(pose.submit)
            pose.sinks.append(self._report.frame_out)
        else:
            note(why_no_model(info))
            tensor.sinks.append(self._report.frame_out)
        if recorder:
            rig.sinks.append(recorder.submit)
        if "sync" in extras:
            from rtpose_driver.nodes.sync import SyncNode

            yield (sync := SyncNode(self._overrides, alone=False))
            rig.sinks.append(lambda frame: sync.submit(frame.adc.header.stamp_ns))
            sync.sinks += [recorder.submit_reading] if recorder else []
        if "overlay" in extras:
            from rtpose_viz.nodes.overlay import OverlayNode

            yield OverlayNode(self._overrides)
        if settings.view:
            from rtpose_viz.pages.live import LivePage

            transforms, frame = named_transforms(rig.source, settings), settings.frame_id(rig.source.radar_frame)
            self.page = page = LivePage(rig.source, transforms, frame, settings.view_port, self._report.recent_summary)
            note(f"The live view is at {page.address}")
            rig.sinks.insert(0, page.add_frame)
            tensor.viewers.append(page.add_radar)
            (pose if model else tensor).sinks.append(page.add_result)
            if "sync" in extras:
                sync.sinks.append(page.add_reading)
        if recorder:
            yield recorder


def run_graph(arguments: Sequence[str], overrides: Mapping[str, Any], report: LiveReport) -> None:
    graph = _Graph(overrides, report)
    try:
        spin(graph.nodes, arguments)
    finally:
        if graph.page:
            graph.page.close()
        if report.frames_in and graph.rig:
            report.lost = graph.rig.lost
            note(report.summary())
            if graph.report_file:
                with whole(graph.report_file) as scratch:
                    scratch.write_text(json.dumps(report.as_json(), indent=2) + "\n")


def main() -> None:
    with exit_on_input_error(interrupted=0):
        run_graph(sys.argv, {}, LiveReport())
