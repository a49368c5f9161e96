"""What `ros2 launch` starts. Launch files run this as a program, since their own Python lacks our dependencies.

With no argument it prints the launch arguments. With their values as JSON it checks them and prints the processes.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from rtpose.dds_setup import RANGE_VARIABLE, dds_environment
from rtpose.live_needs import missing_for
from rtpose.parameter_file import file_parameters
from rtpose_core.errors import InputError, exit_on_input_error
from rtpose_core.parameters import Parameters, own_parameters
from rtpose_core.progress import note
from rtpose_core.schema import validated


class Process(NamedTuple):
    package: str
    executable: str
    parameters: dict[str, Any]
    environment: dict[str, str]


def described_arguments() -> dict[str, str]:
    return {
        name: f"{field.description}. Default: {json.dumps(field.default)}"
        for name, field in Parameters.model_fields.items()
    }


def processes(given: dict[str, Any], parameter_file: Path | None, *, composed: bool) -> list[Process]:
    # Late, so that listing the arguments stays quick.
    from rtpose.live_setup import extra_nodes, model_and_grid, why_no_model
    from rtpose_driver.player import feed

    values = file_parameters(parameter_file) | given
    settings = own_parameters(values)
    values |= settings.model_dump()
    values["use_sim_time"] = validated(bool, values.get("use_sim_time", settings.publish_clock), "use_sim_time")
    source = feed(settings)
    info, extras = source.info, extra_nodes(settings, source)
    model, grid = model_and_grid(settings, info)

    nodes = [("rtpose", "graph")]
    if not composed:
        if settings.report:
            raise InputError("report needs composed:=true; with separate processes, read /diagnostics")
        if settings.view:
            raise InputError("view needs composed:=true; with separate processes, use RViz")
        nodes = [("rtpose_driver", "rig"), ("rtpose_processing", "tensor")]
        nodes += [("rtpose_inference", "pose")] * bool(model) + [("rtpose_driver", "recorder")] * bool(settings.record)
        nodes += [("rtpose_driver", "sync")] * ("sync" in extras)
        waited_for = max(settings.wait_for_subscribers, len(nodes) - 1)
        values |= {"grid": grid.model_dump_json(), "wait_for_subscribers": waited_for}
        if not model:
            note(why_no_model(info))
    if "overlay" in extras:  # always apart, so that its images never hold up the radar
        nodes.append(("rtpose_viz", "overlay"))
        values["overlay"] = False
    if settings.publish_tf:
        if missing := missing_for("rig_tf"):
            note(f"The rig's frames are not published on /tf_static: install {' and '.join(missing)}.")
        else:
            nodes.append(("rtpose_driver", "rig_tf"))
    environment = dds_environment(len(nodes), local=os.environ.get(RANGE_VARIABLE) == "LOCALHOST")
    return [Process(*node, values, environment) for node in nodes]


def main() -> None:
    with exit_on_input_error():
        if len(sys.argv) == 1:
            print(json.dumps(described_arguments()))
            return
        given = json.loads(sys.argv[1])
        composed, file = validated(bool, given.pop("composed"), "composed"), given.pop("params", None)
        print(json.dumps(processes(given, Path(file) if file else None, composed=composed)))
