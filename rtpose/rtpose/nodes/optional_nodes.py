"""Constructors for the nodes that are imported only when a run uses them."""

from typing import TYPE_CHECKING

from rtpose_core.graph.parameters import ParameterValues

if TYPE_CHECKING:
    from rtpose_driver.nodes.sync import SyncNode
    from rtpose_inference.nodes.pose import PoseNode
    from rtpose_viz.nodes.overlay import OverlayNode


def pose_node(overrides: ParameterValues) -> "PoseNode":
    from rtpose_inference.nodes.pose import PoseNode  # torch takes seconds to import

    return PoseNode(overrides)


def sync_node(overrides: ParameterValues) -> "SyncNode":
    from rtpose_driver.nodes.sync import SyncNode  # it needs a full ROS install

    return SyncNode(overrides)


def overlay_node(overrides: ParameterValues) -> "OverlayNode":
    from rtpose_viz.nodes.overlay import OverlayNode  # it needs a full ROS install

    return OverlayNode(overrides)
