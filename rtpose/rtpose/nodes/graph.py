"""This host's nodes in one process. Those that run beside the rig are handed its frames in memory."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rtpose.graph.preparation import Plan, named_nodes, planned
from rtpose.graph.report import LiveReport
from rtpose_core.errors import exit_on_input_error
from rtpose_core.files.outputs import check_file_output, whole
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.process import spin
from rtpose_core.nodes.stage import StageNode
from rtpose_core.progress import note
from rtpose_driver.nodes.recorder import RecorderNode
from rtpose_driver.nodes.rig import RigNode
from rtpose_driver.playback.feeds import named_transforms, source_spec
from rtpose_driver.playback.live_player import LivePlayer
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
        yield (host := Node("graph", ("nodes",), self._overrides))
        if "rig" in (named_nodes(host.settings) or ["rig"]):
            yield (rig := RigNode(self._overrides))
            plan = planned(rig.settings, composed=True, source=rig.source)
            yield from self._fed_in_memory(rig, plan)
        else:
            plan = planned(host.settings, composed=True)
        if plan.why_no_model:
            note(plan.why_no_model)
        for name in plan.here:
            if name != "rig" and name not in plan.in_memory:
                yield self._subscribing(name, plan)

    def _subscribing(self, name: str, plan: Plan) -> Node:
        """Most are imported late, since they need torch or a full ROS install."""
        if name == "tensor":
            return TensorNode(self._overrides, grid_for=plan.grid_for)
        if name == "recorder":
            return RecorderNode(self._overrides)
        if name == "pose":
            from rtpose_inference.nodes.pose import PoseNode

            return PoseNode(self._overrides)
        if name == "sync":
            from rtpose_driver.nodes.sync import SyncNode

            return SyncNode(self._overrides)
        from rtpose_viz.nodes.overlay import OverlayNode

        return OverlayNode(self._overrides)

    def _fed_in_memory(self, rig: RigNode, plan: Plan) -> Iterator[Node]:
        self.rig = rig
        settings = rig.settings
        rig.audience |= plan.audience
        if settings.report:
            self.report_file = Path(settings.report)
            inputs = source_spec(settings).inputs()
            check_file_output(self.report_file, force=settings.force, inputs=inputs, kind=".json")
        recorder = RecorderNode(self._overrides, rig.source) if "recorder" in plan.in_memory else None

        stages: list[StageNode[Any]] = []
        results: list[Any] | None = None
        if "tensor" in plan.in_memory:
            yield (tensor := TensorNode(self._overrides, rig.source.info, plan.grid_for))
            stages.append(tensor)
            rig.sinks.append(lambda frame: tensor.submit(frame.radar))
            results = None if "pose" in plan.nodes else tensor.sinks
        if "pose" in plan.in_memory:
            from rtpose_inference.nodes.pose import PoseNode  # torch takes seconds to import

            yield (pose := PoseNode(self._overrides, rig.source.info))
            stages.append(pose)
            tensor.sinks.append(pose.submit)
            results = pose.sinks
        rig.info_sinks += [stage.set_info for stage in stages]
        if isinstance(rig.player, LivePlayer):
            rig.player.busy = lambda: any(stage.busy() for stage in stages)
        if results is not None:
            rig.sinks.insert(0, self._report.frame_in)
            results.append(self._report.frame_out)
            tensor.withheld_sinks.append(self._report.frame_withheld)
        if recorder:
            rig.sinks.append(recorder.submit)
            rig.info_sinks.append(recorder.set_info)
            rig.recorded_elsewhere = False
        if "sync" in plan.in_memory:
            from rtpose_driver.nodes.sync import SyncNode

            yield (sync := SyncNode(self._overrides, alone=False))
            rig.sinks.append(lambda frame: sync.submit(frame.radar.header.stamp_ns))
            rig.info_sinks.append(sync.set_info)
            sync.sinks += [recorder.submit_reading] if recorder else []
        if settings.view and results is not None:
            from rtpose_viz.pages.live import LivePage

            transforms, frame = named_transforms(rig.source, settings), settings.frame_id(rig.source.radar_frame)
            self.page = page = LivePage(rig.source, transforms, frame, settings.view_port, self._report.recent_summary)
            note(f"The live view is at {page.address}")
            rig.sinks.insert(0, page.add_frame)
            tensor.viewers.append(page.add_radar)
            results.append(page.add_result)
            if "sync" in plan.in_memory:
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
