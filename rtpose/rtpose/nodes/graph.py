"""Runs this host's nodes in one process. `rtpose.nodes.pipeline` shows how frames pass between them."""

import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext

from rtpose.graph.plan import Plan, make_plan, runs_here
from rtpose.graph.report import LiveReport
from rtpose.graph.rviz import running_rviz
from rtpose.nodes.observers import checked_report_file, live_view, reporting
from rtpose.nodes.optional_nodes import overlay_node, pose_node, sync_node
from rtpose.nodes.pipeline import build_pipeline
from rtpose_core.errors import exit_on_input_error
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import GraphParameters, HostParameters, ParameterValues
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.process import ros_context, spin
from rtpose_core.progress import note
from rtpose_driver.nodes.recorder import RecorderNode
from rtpose_driver.nodes.rig import RigNode
from rtpose_driver.nodes.rig_tf import publish_rig_frames
from rtpose_processing.nodes.tensor import TensorNode


def run_graph(arguments: Sequence[str], overrides: ParameterValues, report: LiveReport, *, rviz: bool = False) -> None:
    """Run until the source ends, a node fails, or the user stops it.

    `arguments` is a ROS command line, and `overrides` are parameter values that take precedence over it. `report` is
    filled with the run's rate, drops and latency. With `rviz`, RViz is open during the run.
    """
    with ros_context(arguments):
        # This node handles no frames. Its parameters say which nodes run on this host, and it publishes the rig's TF.
        host = Node(NodeName.GRAPH, overrides)
        host_settings = host.declare_settings(HostParameters)
        if runs_here(NodeName.RIG, host_settings):
            _run_with_rig(host, overrides, report, rviz=rviz)
        else:
            _run_without_rig(host, overrides, rviz=rviz)


def _run_with_rig(host: Node, overrides: ParameterValues, report: LiveReport, *, rviz: bool) -> None:
    """The rig node reads the source here, so the nodes that follow it can be handed its frames in memory."""
    rig = RigNode(overrides)
    parameters = GraphParameters.of(rig.given_parameters)
    plan = make_plan(parameters, composed=True, source=rig.source)
    report_file = checked_report_file(parameters)
    if parameters.rig_tf.publish_tf:
        publish_rig_frames(host, rig.description)
    with ExitStack() as observers:
        if rviz:  # first, so that its window opens while the model loads
            observers.enter_context(_rviz(host, plan, parameters))
        pipeline = build_pipeline(rig, plan, overrides)
        if plan.has_results_in_memory:
            observers.enter_context(reporting(pipeline, report, report_file))
        if parameters.host.view:
            observers.enter_context(live_view(pipeline, plan, report, parameters.host.view_port))
        pipeline.connect()
        _run(plan, [host, *pipeline.nodes(), *_subscribing_nodes(plan, overrides)])


def _run_without_rig(host: Node, overrides: ParameterValues, *, rviz: bool) -> None:
    """The rig node runs elsewhere, so every node here gets its input from topics."""
    parameters = GraphParameters.of(host.given_parameters)
    plan = make_plan(parameters, composed=True)
    with _rviz(host, plan, parameters) if rviz else nullcontext():
        _run(plan, [host, *_subscribing_nodes(plan, overrides)])


def _rviz(host: Node, plan: Plan, parameters: GraphParameters) -> AbstractContextManager[None]:
    use_sim_time = bool(host.get_parameter("use_sim_time").value)
    return running_rviz(plan, host.get_namespace(), parameters.rig.base_frame, use_sim_time=use_sim_time)


def _run(plan: Plan, nodes: Sequence[Node]) -> None:
    if plan.why_no_model:
        note(plan.why_no_model)
    spin(nodes)


def _subscribing_nodes(plan: Plan, overrides: ParameterValues) -> list[Node]:
    """The nodes of this process that get their input from topics."""
    constructors: dict[NodeName, Callable[[], Node]] = {
        NodeName.TENSOR: lambda: TensorNode(overrides, plan.grid_for),
        NodeName.POSE: lambda: pose_node(overrides),
        NodeName.RECORDER: lambda: RecorderNode(overrides),
        NodeName.SYNC: lambda: sync_node(overrides),
        NodeName.OVERLAY: lambda: overlay_node(overrides),
    }
    nodes = []
    for name in plan.subscribing:
        node = constructors[name]()
        node.subscribe_to_inputs()
        nodes.append(node)
    return nodes


def main() -> None:
    with exit_on_input_error(interrupted=0):
        run_graph(sys.argv, {}, LiveReport())
