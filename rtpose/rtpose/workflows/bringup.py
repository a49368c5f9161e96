"""Starts the one-process graph without `ros2 launch`."""

import os
from pathlib import Path

from rtpose.graph.dds import dds_environment
from rtpose.graph.parameter_file import file_parameters
from rtpose.graph.report import LiveReport
from rtpose.graph.ros_requirements import why_no_ros
from rtpose.install.message_build import build_if_needed
from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import ParameterValues
from rtpose_driver.playback.feeds import with_meant_source


def run_live(
    overrides: ParameterValues, report: LiveReport, parameter_file: Path | None = None, *, network: bool = False
) -> None:
    """Run the graph until it ends, and fill in `report`. Other machines see its topics only with `network`.

    `overrides` take precedence over the parameter file, and that over the defaults.
    """
    build_if_needed()
    reason = why_no_ros()
    if reason:
        raise InputError(f"the live graph cannot run: {reason}")
    values = file_parameters(parameter_file) | with_meant_source(overrides)
    os.environ.update(dds_environment(1, local=not network, shared=bool(values["nodes"])))
    # This imports ROS, which must wait until its messages are built and its environment is set.
    from rtpose.nodes.graph import run_graph

    run_graph([], values, report)
