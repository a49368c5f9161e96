"""What the live graph needs of ROS. It uses only the standard library, so that `doctor` can ask on a broken install."""

import shlex

from rtpose.install.extras import install_command, missing_modules, why_no_ros_wheels
from rtpose.install.message_build import BUILD_COMMAND, SOURCES, module_file, needs_build, why_no_build
from rtpose_core.graph.node_names import NodeName

FULL_INSTALL = {
    NodeName.SYNC: ("sensor_msgs_py",),
    NodeName.OVERLAY: ("message_filters", "cv_bridge", "tf2_msgs"),
    NodeName.RIG_TF: ("tf2_msgs",),
}
"""The packages that each of these nodes needs, and that PyPI's ROS wheels lack."""


def missing_for(node: NodeName) -> list[str]:
    """The packages that a node of `FULL_INSTALL` needs, and that are not installed."""
    return missing_modules(*FULL_INSTALL[node])


def why_no_ros() -> str | None:
    """None if the live graph can run. Otherwise two sentences: what is missing, and how to get it."""
    if module_file("rclpy") is None:
        reason = why_no_ros_wheels()
        if reason:
            return f"ROS 2 is not installed, and {reason}. Install and source ROS 2 Jazzy"
        return f"ROS 2 is not installed. Source a Jazzy install, or run `{install_command('ros')}`"
    if needs_build():
        return why_no_build() or f"rtpose_msgs is not built from today's .msg files. Run `{BUILD_COMMAND}`"
    if module_file("rtpose_msgs") is None:
        build = f"colcon build --paths {shlex.quote(str(SOURCES.resolve()))} && source install/setup.bash"
        return f"rtpose_msgs is not built for this ROS install. Source its workspace, or run `{build}`"
    return None
