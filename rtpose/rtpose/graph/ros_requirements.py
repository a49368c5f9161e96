"""What the live graph needs of ROS. It uses only the stdlib, so that `doctor` can ask on a broken install."""

import importlib.util
import shlex

from rtpose.install.extras import install_command, why_no_ros_wheels
from rtpose.install.message_build import BUILD_COMMAND, SOURCES, module_file, needs_build, why_no_build

FULL_INSTALL = {
    "sync": ("sensor_msgs_py",),
    "overlay": ("message_filters", "cv_bridge"),
    "rig_tf": ("tf2_ros", "tf_transformations"),
}
"""The packages that each of these nodes needs, and that PyPI's ROS wheels lack."""


def missing_for(node: str) -> list[str]:
    return [name for name in FULL_INSTALL[node] if importlib.util.find_spec(name) is None]


def why_no_ros() -> str | None:
    """What is missing, and after a full stop, how to get it."""
    if module_file("rclpy") is None:
        if reason := why_no_ros_wheels():
            return f"ROS 2 is not installed, and {reason}. Install and source ROS 2 Jazzy"
        return f"ROS 2 is not installed. Source a Jazzy install, or run `{install_command('ros')}`"
    if needs_build():
        return why_no_build() or f"rtpose_msgs is not built from today's .msg files. Run `{BUILD_COMMAND}`"
    if module_file("rtpose_msgs") is None:
        build = f"colcon build --paths {shlex.quote(str(SOURCES.resolve()))} && source install/setup.bash"
        return f"rtpose_msgs is not built for this ROS install. Source its workspace, or run `{build}`"
    return None
