"""The nodes that share the rig's process, and how they hand each other frames in memory.

    rig ──┬── radar frames ──► tensor ── tensors ──► pose ── estimates ──┐
          ├── whole frames ──────────────────────────────────────────────┼─► recorder
          └── stamps ────────► sync ── readings ─────────────────────────┘

The TF and the odometry of a source go from the rig to the pose node and the recorder.
Each node also publishes its results, and builds a heavy message only while someone subscribes.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rtpose.graph.plan import Plan
from rtpose.nodes.optional_nodes import pose_node, sync_node
from rtpose_core import topics
from rtpose_core.frames.frames import Estimate, RadarTensor
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import ParameterValues
from rtpose_core.nodes.base import Node
from rtpose_driver.nodes.recorder import RecorderNode
from rtpose_driver.nodes.rig import RigNode
from rtpose_processing.nodes.tensor import TensorNode

if TYPE_CHECKING:
    from rtpose_driver.nodes.sync import SyncNode
    from rtpose_inference.nodes.pose import PoseNode


@dataclass(frozen=True)
class NodePipeline:
    """A node is None if the run does not use it, or if it gets its input from topics instead."""

    rig: RigNode
    tensor: TensorNode | None
    pose: "PoseNode | None"
    sync: "SyncNode | None"
    recorder: RecorderNode | None

    def connect(self) -> None:
        """Join the nodes as the diagram above shows."""
        rig = self.rig
        tensor = self.tensor
        pose = self.pose
        sync = self.sync
        recorder = self.recorder

        if tensor:
            rig.info_output.connect(tensor.set_info)
            rig.frame_output.connect(lambda frame: tensor.submit(frame.radar))
            tensor.show_in_memory_inputs(topics.INFO, tensor.input_topic(rig.source.info))
        if tensor and pose:
            rig.info_output.connect(pose.set_info)
            tensor.tensor_output.connect(pose.submit)
            rig.tf_output.connect(pose.people.add_tf)
            pose.show_in_memory_inputs(topics.INFO, topics.RIG_DESCRIPTION, pose.input_topic(rig.source.info))
        if pose and pose.odometry:
            if pose.odometry.topic.name in rig.source.odometry:
                rig.odometry_output.connect(pose.odometry.add)
                pose.show_in_memory_inputs(pose.odometry.topic)
            else:
                pose.odometry.subscribe()
        if recorder:
            rig.info_output.connect(recorder.set_info)
            rig.frame_output.connect(recorder.submit)
            rig.tf_output.connect(recorder.submit_tf)
            rig.odometry_output.connect(recorder.submit_odometry)
            recorder.show_in_memory_inputs(topics.INFO, *recorder.recorded_topics())
        if pose and recorder:
            pose.message_output.connect(recorder.submit_estimate)
        if sync:
            rig.info_output.connect(sync.set_info)
            rig.frame_output.connect(lambda frame: sync.submit(frame.radar.header.stamp_ns))
            sync.show_in_memory_inputs(topics.INFO, topics.RIG_DESCRIPTION, topics.STAMP)
        if sync and recorder:
            sync.reading_output.connect(recorder.submit_reading)
        rig.slow_down_while(self._is_busy)

    def connect_to_results(self, receiver: Callable[[Estimate | RadarTensor], None]) -> None:
        """Send the receiver what the last stage makes: estimates, or tensors if no model runs."""
        if self.pose:
            self.pose.estimate_output.connect(receiver)
        elif self.tensor:
            self.tensor.tensor_output.connect(receiver)

    def nodes(self) -> list[Node]:
        """The nodes, in the order in which data flows."""
        return [node for node in (self.rig, self.tensor, self.pose, self.sync, self.recorder) if node]

    def _is_busy(self) -> bool:
        return any(stage.is_busy for stage in (self.tensor, self.pose) if stage)


def build_pipeline(rig: RigNode, plan: Plan, overrides: ParameterValues) -> NodePipeline:
    """Make the nodes that the plan feeds in memory. They are ready for the rig's radar, but not yet connected."""
    # The recorder comes first, so that a bad path or a full disk is refused before the model is loaded.
    recorder = RecorderNode(overrides, rig.source) if NodeName.RECORDER in plan.in_memory else None
    tensor = TensorNode(overrides, plan.grid_for) if NodeName.TENSOR in plan.in_memory else None
    pose = pose_node(overrides) if NodeName.POSE in plan.in_memory else None
    sync = sync_node(overrides) if NodeName.SYNC in plan.in_memory else None

    rig.join_graph(awaited=plan.awaited, in_memory=plan.in_memory)
    if tensor:
        tensor.prepare(rig.source.info)
    if pose:
        pose.people.set_rig(rig.description.fixed_transforms(), with_recorded_tf=rig.source.recorded_tf is not None)
        pose.prepare(rig.source.info)
    if sync:
        sync.set_info(rig.source.info)
        sync.set_rig(rig.description)
    return NodePipeline(rig, tensor, pose, sync, recorder)
