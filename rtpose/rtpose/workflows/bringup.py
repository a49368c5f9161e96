"""Starts the one-process graph without `ros2 launch`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rtpose.graph.dds import dds_environment
from rtpose.graph.parameter_file import file_parameters
from rtpose.graph.report import LiveReport
from rtpose.graph.ros_requirements import why_no_ros
from rtpose.install.message_build import build_if_needed
from rtpose_core.errors import InputError
from rtpose_driver.playback.feeds import with_meant_source


def run_live(
    overrides: Mapping[str, Any], report: LiveReport, parameter_file: Path | None = None, *, network: bool = False
) -> None:
    build_if_needed()
    if reason := why_no_ros():
        raise InputError(f"the live graph cannot run: {reason}")
    values = file_parameters(parameter_file) | with_meant_source(overrides)
    os.environ.update(dds_environment(1, local=not network, shared=bool(values["nodes"])))
    from rtpose.nodes.graph import run_graph

    run_graph([], values, report)
