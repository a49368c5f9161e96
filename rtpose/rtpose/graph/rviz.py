"""RViz for a live run: the shipped layout fitted to that run, and RViz's process where there is no `ros2 launch`."""

import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ruamel.yaml import YAML

from rtpose.graph.dds import LAUNCH_FOLDER
from rtpose.graph.plan import Plan
from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.graph.node_names import NodeName
from rtpose_core.topics import Topic

LAYOUT = LAUNCH_FOLDER / "rtpose.rviz"
PROGRAM = "rviz2"
CLOSING_S = 5
LONGEST_LINE = 4096
"""RViz cannot read some folded lines of YAML, and then ignores the whole layout."""


def write_layout(path: Path, plan: Plan, namespace: str, base_frame: str) -> None:
    """Write the shipped layout in this namespace, without the displays that this run would leave empty."""
    yaml = YAML()
    yaml.width = LONGEST_LINE
    layout = yaml.load(LAYOUT)
    manager = layout["Visualization Manager"]
    manager["Global Options"]["Fixed Frame"] = base_frame
    replacements = {topic.full_name(): shown for topic, shown in _shown_topics(plan).items()}

    displays = []
    for display in manager["Displays"]:
        if "Topic" in display:
            shown = replacements.get(display["Topic"]["Value"])
            if shown is None:
                continue
            display["Topic"]["Value"] = shown.full_name("/" + namespace.strip("/"))
        displays.append(display)
    manager["Displays"] = displays
    yaml.dump(layout, path)


def _shown_topics(plan: Plan) -> dict[Topic, Topic]:
    """Those topics of the layout that the run may have, each with the topic to show in its place."""
    shown = {topic: topic for topic in (topics.COLOURED_POINTS, topics.HEATMAP, topics.LABEL_MARKERS)}
    if NodeName.POSE in plan.nodes:
        shown[topics.SKELETON_MARKERS] = topics.SKELETON_MARKERS

    # A host that does not open the source cannot know which sensors it has.
    sensor_topics = set(topics.SENSORS) if plan.source is None else plan.source.sensor_topics()
    if topics.LIDAR in sensor_topics:
        shown[topics.LIDAR] = topics.LIDAR
    draws_skeletons = NodeName.OVERLAY in plan.nodes and NodeName.POSE in plan.nodes
    for side in topics.SIDES:
        if sensor_topics & {topics.image(side), topics.compressed_image(side)}:
            shown[topics.image(side)] = topics.overlay(side) if draws_skeletons else topics.image(side)
    return shown


def check_rviz_installed() -> None:
    if shutil.which(PROGRAM) is None:
        raise InputError(f"--rviz needs the program {PROGRAM}: source a ROS 2 install that has it, or use --view")


@contextmanager
def running_rviz(plan: Plan, namespace: str, base_frame: str, *, use_sim_time: bool) -> Iterator[None]:
    """RViz is open for as long as this lasts. If the user closes it sooner, the run goes on."""
    with tempfile.TemporaryDirectory(prefix="rtpose-") as folder:
        layout = Path(folder) / LAYOUT.name
        write_layout(layout, plan, namespace, base_frame)
        command = [PROGRAM, "-d", str(layout), "--ros-args", "-p", f"use_sim_time:={str(use_sim_time).lower()}"]
        with subprocess.Popen(command) as process:
            try:
                yield
            finally:
                process.send_signal(signal.SIGINT)
                try:
                    process.wait(CLOSING_S)
                except subprocess.TimeoutExpired:
                    process.kill()
