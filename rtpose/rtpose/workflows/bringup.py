"""Starts the one-process graph without `ros2 launch`."""

import os
from pathlib import Path

from rtpose.graph.dds import dds_environment
from rtpose.graph.message_sizes import has_only_small_messages
from rtpose.graph.parameter_file import file_parameters
from rtpose.graph.report import LiveReport
from rtpose.graph.ros_requirements import why_no_ros
from rtpose.graph.rviz import check_rviz_installed
from rtpose.install.message_build import build_if_needed
from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import ParameterValues
from rtpose_core.topics import NAMESPACE
from rtpose_driver.playback.feeds import with_meant_source


def run_live(
    overrides: ParameterValues,
    report: LiveReport,
    parameter_file: Path | None = None,
    *,
    network: bool = False,
    namespace: str = NAMESPACE,
    rviz: bool = False,
) -> None:
    """Run the graph until it ends, and fill in `report`. Other machines see its topics only with `network`.

    `overrides` take precedence over the parameter file, and that over the defaults.
    """
    if rviz:
        check_rviz_installed()
    build_if_needed()
    reason = why_no_ros()
    if reason:
        raise InputError(f"the live graph cannot run: {reason}")
    namespace = _full_namespace(namespace)
    values = file_parameters(parameter_file, namespace) | with_meant_source(overrides)
    processes = 2 if rviz else 1
    is_small = has_only_small_messages(values)
    os.environ.update(
        dds_environment(processes, local=not network, shared=bool(values["nodes"]), small_messages=is_small)
    )
    # This imports ROS, which must wait until its messages are built and its environment is set.
    from rtpose.nodes.graph import run_graph

    run_graph(["--ros-args", "--remap", f"__ns:={namespace}"], values, report, rviz=rviz)


def _full_namespace(namespace: str) -> str:
    parts = [part for part in namespace.split("/") if part]
    if not all(part.isascii() and part.isidentifier() for part in parts):
        raise InputError(
            f"--namespace is {namespace!r}; between slashes it may have letters, underscores and digits, "
            "with no digit first"
        )
    return "/" + "/".join(parts)
