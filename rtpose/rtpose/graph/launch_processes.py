"""What `ros2 launch` starts. Launch files run this as a program, since their own Python lacks our dependencies.

With no argument it prints the launch arguments. With their values as JSON it checks them and prints the processes.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any, NamedTuple

from rtpose.graph.dds import RANGE_VARIABLE, dds_environment
from rtpose.graph.parameter_file import file_parameters
from rtpose.graph.ros_requirements import missing_for
from rtpose_core.errors import exit_on_input_error
from rtpose_core.graph.parameters import Parameters, own_parameters
from rtpose_core.messages.topics import NAMESPACE
from rtpose_core.progress import note
from rtpose_core.schema import validated


class Process(NamedTuple):
    package: str
    executable: str
    parameters: dict[str, Any]
    environment: dict[str, str]
    restartable: bool
    """After a crash. A process that writes files is not: it would refuse them, or with `force` replace them."""


def described_arguments() -> dict[str, str]:
    return {
        name: f"{field.description}. Default: {json.dumps(field.default)}"
        for name, field in Parameters.model_fields.items()
    }


def processes(
    given: dict[str, Any], parameter_file: Path | None, *, composed: bool, namespace: str = NAMESPACE
) -> list[Process]:
    # Late, so that listing the arguments stays quick.
    from rtpose.graph.preparation import NODES, planned
    from rtpose_driver.playback.feeds import with_meant_source

    values = file_parameters(parameter_file, namespace) | with_meant_source(given)
    settings = own_parameters(values)
    values |= settings.model_dump()
    values["use_sim_time"] = validated(bool, values.get("use_sim_time", settings.publish_clock), "use_sim_time")
    plan = planned(settings, composed=composed)

    # The overlay is always apart, so that its images never hold up the radar.
    apart = [node for node in plan.here if node == "overlay" or not composed]
    together = [node for node in plan.here if node not in apart]
    packages = NODES if plan.radar else NODES | {"tensor": "rtpose"}
    nodes = [(packages[node], node) for node in apart]
    if together:
        nodes.insert(0, ("rtpose", "graph"))
    if composed:
        values["nodes"] = ",".join(together)
    else:
        values["wait_for_nodes"] = ",".join([*sorted(plan.audience), settings.wait_for_nodes])
        if plan.radar:
            values["grid"] = plan.grid_for(plan.radar).model_dump_json()
        if plan.why_no_model:
            note(plan.why_no_model)
    if settings.publish_tf and "rig" in plan.here:
        if missing := missing_for("rig_tf"):
            note(f"The rig's frames are not published on /tf_static: install {' and '.join(missing)}.")
        else:
            nodes.append(("rtpose_driver", "rig_tf"))
    local = os.environ.get(RANGE_VARIABLE) == "LOCALHOST"
    environment = dds_environment(len(nodes), local=local, shared=bool(settings.nodes))
    writers = {"recorder", "graph"} if "recorder" in together or settings.report else {"recorder"}
    return [Process(package, name, values, environment, name not in writers) for package, name in nodes]


def main() -> None:
    with exit_on_input_error():
        if len(sys.argv) == 1:
            print(json.dumps(described_arguments()))
            return
        given = json.loads(sys.argv[1])
        composed, file = validated(bool, given.pop("composed"), "composed"), given.pop("params", None)
        namespace = given.pop("namespace", NAMESPACE)
        print(json.dumps(processes(given, Path(file) if file else None, composed=composed, namespace=namespace)))
