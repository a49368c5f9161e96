"""The processes that `ros2 launch` starts.

Launch files run this module as the program `launch_plan`, since their own Python lacks our dependencies. With no
argument, it prints the launch arguments and their descriptions. Given the arguments' values as JSON, it checks them
and prints the processes.
"""

import json
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from rtpose.graph.dds import RANGE_VARIABLE, dds_environment
from rtpose.graph.parameter_file import file_parameters
from rtpose.graph.process import Process
from rtpose.graph.ros_requirements import missing_for
from rtpose_core.errors import exit_on_input_error
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import PARAMETER_FIELDS, GraphParameters, ParameterValue, ParameterValues
from rtpose_core.progress import note
from rtpose_core.schema import validated
from rtpose_core.topics import NAMESPACE

if TYPE_CHECKING:
    from rtpose.graph.plan import Plan

PACKAGE_OF = {
    NodeName.GRAPH: "rtpose",
    NodeName.RIG: "rtpose_driver",
    NodeName.TENSOR: "rtpose_processing",
    NodeName.POSE: "rtpose_inference",
    NodeName.RECORDER: "rtpose_driver",
    NodeName.SYNC: "rtpose_driver",
    NodeName.OVERLAY: "rtpose_viz",
    NodeName.RIG_TF: "rtpose_driver",
}


def described_arguments() -> dict[str, str]:
    return {
        name: f"{field.description}. Default: {json.dumps(field.default)}" for name, field in PARAMETER_FIELDS.items()
    }


def processes(
    given: ParameterValues,
    parameter_file: Path | None,
    *,
    composed: bool,
    namespace: str = NAMESPACE,
    rviz_layout: Path | None = None,
) -> list[Process]:
    """This host's processes, for these launch arguments. With `composed`, most nodes share one process.

    If `rviz_layout` is given, a layout for this run is written there.
    """
    # These are slow to import, and listing the arguments does not need them.
    from rtpose.graph.message_sizes import has_only_small_messages
    from rtpose.graph.plan import make_plan
    from rtpose.graph.rviz import write_layout
    from rtpose_driver.playback.feeds import with_meant_source

    values = file_parameters(parameter_file, namespace) | with_meant_source(given)
    parameters = GraphParameters.of(values)
    # Launch arguments are text. The nodes get each value with its proper type.
    values |= parameters.values()
    values["use_sim_time"] = validated(bool, values.get("use_sim_time", parameters.rig.publish_clock), "use_sim_time")
    plan = make_plan(parameters, composed=composed)
    if rviz_layout:
        write_layout(rviz_layout, plan, namespace, parameters.rig.base_frame)

    if composed:
        programs = _composed_programs(plan)
        values["nodes"] = ",".join(node for node in plan.here if node not in programs)
    else:
        programs = list(plan.here)
        values |= _plan_as_parameters(plan, parameters)
        if plan.why_no_model:
            note(plan.why_no_model)
        if _runs_rig_tf(plan, parameters):
            programs.append(NodeName.RIG_TF)

    is_local = os.environ.get(RANGE_VARIABLE) == "LOCALHOST"
    environment = dds_environment(
        len(programs),
        local=is_local,
        shared=bool(parameters.host.nodes),
        small_messages=has_only_small_messages(values),
    )
    return [
        Process(
            package=_package(program, plan),
            executable=program,
            parameters=values,
            environment=environment,
            restartable=not _writes_files(program, plan, parameters),
        )
        for program in programs
    ]


def _composed_programs(plan: "Plan") -> list[NodeName]:
    """The graph's process holds every node but the overlay, whose images would hold up the radar."""
    programs = []
    if any(node != NodeName.OVERLAY for node in plan.here):
        programs.append(NodeName.GRAPH)
    if NodeName.OVERLAY in plan.here:
        programs.append(NodeName.OVERLAY)
    return programs


def _plan_as_parameters(plan: "Plan", parameters: GraphParameters) -> dict[str, ParameterValue]:
    """A node in a process of its own makes no plan, so it is told what it needs of this one."""
    values: dict[str, ParameterValue] = {
        "wait_for_nodes": ",".join([*sorted(plan.awaited), parameters.rig.wait_for_nodes])
    }
    if plan.radar:
        values["grid"] = plan.grid_for(plan.radar).model_dump_json()
    return values


def _runs_rig_tf(plan: "Plan", parameters: GraphParameters) -> bool:
    if not (parameters.rig_tf.publish_tf and NodeName.RIG in plan.here):
        return False
    missing = missing_for(NodeName.RIG_TF)
    if missing:
        note(f"The rig's frames are not published on /tf_static: install {' and '.join(missing)}.")
    return not missing


def _package(program: NodeName, plan: "Plan") -> str:
    if program == NodeName.TENSOR and plan.radar is None:
        return "rtpose"  # its tensor program chooses the grid when the radar becomes known
    return PACKAGE_OF[program]


def _writes_files(program: NodeName, plan: "Plan", parameters: GraphParameters) -> bool:
    if program == NodeName.GRAPH:
        return NodeName.RECORDER in plan.here or bool(parameters.host.report)
    return program == NodeName.RECORDER


def main() -> None:
    with exit_on_input_error():
        if len(sys.argv) == 1:
            print(json.dumps(described_arguments()))
            return
        given = json.loads(sys.argv[1])
        composed = validated(bool, given.pop("composed"), "composed")
        file_name = given.pop("params", None)
        namespace = given.pop("namespace", NAMESPACE)
        parameter_file = Path(file_name) if file_name else None
        layout_name = given.pop("rviz_layout", None)
        rviz_layout = Path(layout_name) if layout_name else None
        planned = processes(given, parameter_file, composed=composed, namespace=namespace, rviz_layout=rviz_layout)
        print(json.dumps(planned))
