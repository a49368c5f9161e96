"""What the three launch files share. It runs in `ros2 launch`'s own Python, so it imports only ROS and the stdlib."""

import json
import re
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ament_index_python import get_package_prefix, get_packages_with_prefixes
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from rtpose.graph.dds import LAUNCH_FOLDER
from rtpose_core.messages.topics import NAMESPACE

LAYOUT = LAUNCH_FOLDER / "rtpose.rviz"
CLOSING_S = "60"
"""Launch would kill a recorder that is still writing its backlog after 5 s."""
RESTARTS = 5


class BagArgument(NamedTuple):
    """A required `bag:=` that stands for one parameter."""

    parameter: str
    description: str


def graph_description(bag: BagArgument | None = None, defaults: Mapping[str, str] | None = None) -> LaunchDescription:
    described = _planned()
    parameters = {name: name for name in (*described, "use_sim_time", "composed", "params")}
    arguments = [
        DeclareLaunchArgument("composed", default_value="true", description="false gives each node its own process"),
        DeclareLaunchArgument("rviz", default_value="true", description="Open RViz with the shipped layout"),
        DeclareLaunchArgument("params", default_value="", description="A parameter file; arguments override it"),
        DeclareLaunchArgument("namespace", default_value=NAMESPACE, description="Of the nodes and their topics"),
        DeclareLaunchArgument("use_sim_time", default_value="", description="Run on /clock. Default: publish_clock"),
    ]
    if bag:
        parameters[bag.parameter] = "bag"
        arguments.insert(0, DeclareLaunchArgument("bag", description=bag.description))
    arguments += [
        DeclareLaunchArgument(name, default_value=(defaults or {}).get(name, ""), description=text)
        for name, text in described.items()
        if parameters[name] == name
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_actions, args=[parameters])])


def _planned(*arguments: str) -> Any:
    program = Path(get_package_prefix("rtpose")) / "lib" / "rtpose" / "launch_plan"
    result = subprocess.run([program, *arguments], stdout=subprocess.PIPE, check=False)
    if result.returncode:
        raise RuntimeError("rtpose cannot start, for the reason above")
    return json.loads(result.stdout)


def _actions(context: Any, parameters: Mapping[str, str]) -> list[Any]:
    given = {name: text for name, argument in parameters.items() if (text := context.launch_configurations[argument])}
    namespace = context.launch_configurations["namespace"]
    outer = "" if namespace.startswith("/") else context.launch_configurations.get("ros_namespace", "")
    processes = _planned(json.dumps(given | {"namespace": f"{outer}/{namespace}" if outer else namespace or "/"}))
    actions = [_node(namespace, process, RESTARTS) for process in processes]
    if evaluate_condition_expression(context, [LaunchConfiguration("rviz")]):
        actions.append(_rviz(namespace, processes[0][2]))
    return actions


def _node(namespace: str, process: Any, restarts: int) -> Any:
    """Launch's own `respawn` would also restart a node that has finished, or that refused its input."""
    package, executable, values, environment, restartable = process

    def on_exit(event: Any, context: Any) -> Any:
        if context.is_shutdown:
            return None
        if event.returncode >= 0:
            if event.returncode:
                raise RuntimeError(f"{event.process_name} failed, for the reason above")
            return Shutdown(reason=f"{event.process_name} finished")
        ending = f"{event.process_name} was ended by signal {-event.returncode} ({signal.strsignal(-event.returncode)})"
        if not (restartable and restarts):
            why = f"it has been {RESTARTS} times" if restartable else "that would replace what it wrote"
            raise RuntimeError(f"{ending}. It is not restarted: {why}")
        return [LogInfo(msg=f"{ending}, and starts again."), _node(namespace, process, restarts - 1)]

    return Node(
        package=package,
        executable=executable,
        namespace=namespace,
        # Launch would otherwise read text as YAML, and turn a grid's JSON or a bag named 007 into something else.
        parameters=[{name: ParameterValue(value, value_type=type(value)) for name, value in values.items()}],
        additional_env=environment,
        output="screen",
        sigterm_timeout=CLOSING_S,
        on_exit=on_exit,
    )


def _rviz(namespace: str, values: Mapping[str, Any]) -> Any:
    if "rviz2" not in get_packages_with_prefixes():
        return LogInfo(msg="RViz does not open, because the package rviz2 is not installed.")
    return Node(
        package="rviz2",
        executable="rviz2",
        namespace=namespace,
        arguments=["-d", str(LAYOUT), "-f", values["base_frame"]],
        parameters=[{"use_sim_time": values["use_sim_time"]}],
        remappings=[(f"{NAMESPACE}/{name}", name) for name in re.findall(rf"{NAMESPACE}/([\w/]+)", LAYOUT.read_text())],
    )
