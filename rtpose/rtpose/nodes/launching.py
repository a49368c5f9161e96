"""What the three launch files share.

This runs in the Python of `ros2 launch`, which lacks our dependencies. So it imports only ROS and the standard library,
and asks the program `launch_plan` (`rtpose.graph.launch_processes`) what to start.
"""

import json
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ament_index_python import get_package_prefix, get_packages_with_prefixes
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.conditions import evaluate_condition_expression
from launch.events.process import ProcessExited
from launch.logging import launch_config
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rtpose.graph.process import Process
from rtpose_core.topics import NAMESPACE

CLOSING_S = "60"
"""By default, launch would kill a recorder that is still writing its backlog after 5 s."""
RESTARTS = 5


class BagArgument(NamedTuple):
    """A required argument `bag:=`, which takes the place of one parameter's own argument."""

    parameter: str
    description: str


def graph_description(bag: BagArgument | None = None, defaults: Mapping[str, str] | None = None) -> LaunchDescription:
    """The graph and RViz, with an argument for each parameter. `defaults` gives some of those a value.

    An argument that is left empty is not passed on, so that the parameter file decides.
    """
    defaults = defaults or {}
    descriptions: dict[str, str] = json.loads(_run_launch_plan())
    argument_of = {name: name for name in (*descriptions, "use_sim_time", "composed", "params")}
    arguments = []
    if bag:
        argument_of[bag.parameter] = "bag"
        del descriptions[bag.parameter]
        arguments.append(DeclareLaunchArgument("bag", description=bag.description))
    arguments += [
        DeclareLaunchArgument("composed", default_value="true", description="false gives each node its own process"),
        DeclareLaunchArgument("rviz", default_value="true", description="Open RViz, with a layout for this source"),
        DeclareLaunchArgument("params", default_value="", description="A parameter file; arguments override it"),
        DeclareLaunchArgument("namespace", default_value=NAMESPACE, description="Of the nodes and their topics"),
        DeclareLaunchArgument("use_sim_time", default_value="", description="Run on /clock. Default: publish_clock"),
    ]
    for name, description in descriptions.items():
        arguments.append(DeclareLaunchArgument(name, default_value=defaults.get(name, ""), description=description))
    return LaunchDescription([*arguments, OpaqueFunction(function=_start, args=[argument_of])])


def _run_launch_plan(*arguments: str) -> bytes:
    """The JSON that the program prints. Its errors go straight to the terminal."""
    program = Path(get_package_prefix("rtpose")) / "lib" / "rtpose" / "launch_plan"
    result = subprocess.run([program, *arguments], stdout=subprocess.PIPE, check=False)
    if result.returncode != 0:
        raise RuntimeError("rtpose cannot start, for the reason above")
    return result.stdout


def _start(context: LaunchContext, argument_of: Mapping[str, str]) -> list[Action]:
    """Launch calls this once the arguments have their values. `argument_of` names each parameter's argument."""
    given = {"namespace": _full_namespace(context)}
    for parameter, argument in argument_of.items():
        text = context.launch_configurations[argument]
        if text:
            given[parameter] = text
    layout = None
    if evaluate_condition_expression(context, [LaunchConfiguration("rviz")]):
        # One launch may include this file several times, and each of those needs a layout of its own.
        layout = Path(tempfile.mkdtemp(prefix="rviz-", dir=launch_config.log_dir)) / "rtpose.rviz"
        given["rviz_layout"] = str(layout)
    processes = [Process(*fields) for fields in json.loads(_run_launch_plan(json.dumps(given)))]

    namespace = context.launch_configurations["namespace"]
    actions = [_node(namespace, process, RESTARTS) for process in processes]
    if layout:
        actions.append(_rviz(namespace, layout, processes[0].parameters))
    return actions


def _full_namespace(context: LaunchContext) -> str:
    """A relative namespace lies inside the one that an including launch file has pushed."""
    namespace = context.launch_configurations["namespace"]
    outer = context.launch_configurations.get("ros_namespace", "")
    if outer and not namespace.startswith("/"):
        return f"{outer}/{namespace}"
    return namespace or "/"


def _node(namespace: str, process: Process, restarts_left: int) -> Action:
    """Start a process. If it ends by itself, so does the launch. If a signal kills it, it is started again.

    Launch's own `respawn` would also restart a node that has finished, or that has refused its input.
    """

    def on_exit(event: ProcessExited, context: LaunchContext) -> list[Action]:
        if context.is_shutdown:
            return []
        if event.returncode == 0:
            return [Shutdown(reason=f"{event.process_name} finished")]
        if event.returncode > 0:
            raise RuntimeError(f"{event.process_name} failed, for the reason above")
        number = -event.returncode
        ending = f"{event.process_name} was ended by signal {number} ({signal.strsignal(number)})"
        if not process.restartable:
            raise RuntimeError(f"{ending}. It is not restarted: that would replace what it wrote")
        if restarts_left == 0:
            raise RuntimeError(f"{ending}. It is not restarted: it has been {RESTARTS} times")
        return [LogInfo(msg=f"{ending}, and starts again."), _node(namespace, process, restarts_left - 1)]

    # Without a type, launch would read text as YAML, and turn a grid's JSON or a bag named 007 into something else.
    parameters = {name: ParameterValue(value, value_type=type(value)) for name, value in process.parameters.items()}
    return Node(
        package=process.package,
        executable=process.executable,
        namespace=namespace,
        parameters=[parameters],
        additional_env=process.environment,
        output="screen",
        sigterm_timeout=CLOSING_S,
        on_exit=on_exit,
    )


def _rviz(namespace: str, layout: Path, parameters: Mapping[str, object]) -> Action:
    if "rviz2" not in get_packages_with_prefixes():
        return LogInfo(msg="RViz does not open, because the package rviz2 is not installed.")
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", str(layout)],
        parameters=[{"use_sim_time": parameters["use_sim_time"]}],
    )
