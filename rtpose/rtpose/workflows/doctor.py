"""Finds what is wrong with this machine's set-up, and gives a fix for each fault.

It must run on a broken install, so it imports other libraries only after it has seen that they are there.
"""

import importlib.metadata
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from typing import Literal, NamedTuple

from rtpose.graph.dds import SEGMENT_BYTES, SHARED_MEMORY, SHARED_MEMORY_FIX, own_profile
from rtpose.graph.middleware import FAST_DDS_RMW, VARIABLE, Middleware, middleware
from rtpose.graph.ros_requirements import FULL_INSTALL, missing_for, why_no_ros
from rtpose.install.extras import install_command, missing_modules, pip_command
from rtpose.install.message_build import needs_build, why_no_build
from rtpose_core.graph.socket_buffers import BUFFER_FIX, LEAST_BUFFER_BYTES, enlarge_receive_buffer, system_limit_bytes

BASE_MODULES = ("numpy", "scipy", "numba", "torch", "cv2", "pydantic", "rosbags", "serial")
WORKSPACE_RECIPE = (
    'in a venv made with --system-site-packages, run `pip install "numpy<2" "setuptools<80" ./src/rtpose` '
    "and `python -m colcon build`"
)
LOAD_ROS = "import rclpy.node, rtpose_msgs.msg; rtpose_msgs.msg.Skeleton.__import_type_support__()"
CONVERT_AN_IMAGE = """
import cv_bridge, sensor_msgs.msg
image = sensor_msgs.msg.Image(height=1, width=1, step=3, encoding="rgb8", data=bytes(3))
cv_bridge.CvBridge().imgmsg_to_cv2(image, "bgr8")
"""
GRAPH_PROCESSES = 4
"""Shared memory should have room for this many: rig, tensor, pose and the recorder."""
LEAST_RECORDING_MINUTES = 10
DISK_SPEED_MARGIN = 1.5


class Finding(NamedTuple):
    """The result of one check. Whatever is not ok has a fix."""

    check: str
    level: Literal["ok", "warning", "error"]
    found: str
    fix: str | None = None


def run_checks(folder: Path, rig: str) -> list[Finding]:
    """`folder` is where bags of this rig will be recorded."""
    findings = [check_interpreter(), check_ros(), check_middleware(), check_cv_bridge(), check_shared_memory()]
    if not missing_modules(*BASE_MODULES):
        findings.append(check_socket_buffers())
        findings.extend(check_disk(folder, rig))
    return findings


def check_interpreter() -> Finding:
    """This Python must have the dependencies, and so must the one that starts a workspace's nodes."""
    check = "interpreter"
    this_python = f"{sys.executable}, Python {sys.version.split()[0]}"
    if missing := missing_modules(*BASE_MODULES):
        fix = f"Run `{install_command()}`; for a workspace, {WORKSPACE_RECIPE}"
        return Finding(check, "error", f"{this_python}, lacks {', '.join(missing)}", fix)
    for python in _pythons_of_built_nodes():
        if python.startswith('"'):  # setuptools quotes a path that has a space, but no kernel can run such a script.
            found = f"the built nodes cannot start, because their Python has a space in its path: {python}"
            return Finding(check, "error", found, f"Choose a folder with no space, and {WORKSPACE_RECIPE}")
        is_another_install = Path(python).parent != Path(sys.executable).parent
        if is_another_install and _error_of(python, "import torch, numba, rosbags"):
            found = f"the built nodes start with {python}, which lacks their dependencies"
            fix = f"Delete build and install, then `{sys.executable} -m colcon build`"
            return Finding(check, "error", found, fix)
    return Finding(check, "ok", this_python)


def _pythons_of_built_nodes() -> list[str]:
    """What the first line of the graph's script names, in each sourced workspace that has one."""
    pythons = []
    for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep):
        script = Path(prefix) / "lib" / "rtpose" / "graph"
        if prefix and script.is_file():
            first_line = script.read_text(errors="replace").partition("\n")[0]
            pythons.append(first_line.removeprefix("#!").strip())
    return pythons


def _error_of(python: str, code: str) -> str | None:
    """Runs the code, and returns its error if it fails.

    It gets a process of its own, since a module that was built for another NumPy can crash whatever imports it.
    """
    try:
        result = subprocess.run([python, "-c", code], capture_output=True, text=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if result.returncode == 0:
        return None
    errors = [line for line in result.stderr.splitlines() if "Error" in line]
    return errors[-1] if errors else "it crashed"


def check_ros() -> Finding:
    check = "ROS"
    if needs_build() and not why_no_build():
        return Finding(check, "ok", "rclpy and a compiler are there; the next `rtpose bringup` builds the messages")
    if reason := why_no_ros():
        cause, _, fix = reason.partition(". ")
        return Finding(check, "warning", f"{cause}, so everything works but the live graph", fix)
    if error := _error_of(sys.executable, LOAD_ROS):
        fix = f"Source ROS 2 Jazzy and the workspace; or {WORKSPACE_RECIPE}"
        return Finding(check, "error", f"it does not load: {error}", fix)

    distribution = os.environ.get("ROS_DISTRO", "jazzy")
    if distribution != "jazzy":
        found = f"{distribution} is sourced, and rtpose is made for jazzy"
        return Finding(check, "warning", found, "Source /opt/ros/jazzy/setup.bash")

    nodes = [node for node in FULL_INSTALL if missing_for(node)]
    if nodes:
        packages = sorted({package for node in nodes for package in missing_for(node)})
        found = f"the graph runs, but not {', '.join(nodes)}: {', '.join(packages)} are missing"
        fix = "For those nodes, use a full Jazzy install and `rosdep install --from-paths src -i`"
        return Finding(check, "warning", found, fix)
    return Finding(check, "ok", "rclpy, the messages and the packages of every node are there")


def check_middleware() -> Finding:
    """Whether the DDS that ROS will load is set up for large messages."""
    check = "middleware"
    kind = middleware()
    choose_fast_dds = f"`export {VARIABLE}={FAST_DDS_RMW}`"
    if kind == Middleware.OTHER:
        found = f"{os.environ[VARIABLE]}, for which rtpose has no settings, so 12 MB frames may be late or lost"
        return Finding(check, "warning", found, f"Run {choose_fast_dds}, or keep the graph in one process")
    if kind == Middleware.CYCLONE:
        found = f"{kind.value}, which has no shared memory by default and does not number its messages"
        fix = f"For raw ADC between processes, run {choose_fast_dds}"
        if system_limit_bytes() < LEAST_BUFFER_BYTES:
            fix += f", or else `{BUFFER_FIX}`"
        return Finding(check, "warning", found, fix)

    profile_variable = own_profile(kind)
    if profile_variable is None:
        return Finding(check, "ok", f"{kind.value}; launch and bringup select its profile for large messages")
    profile = Path(os.environ[profile_variable])
    unset_profile = f"`unset {profile_variable}`"
    if not profile.is_file():
        return Finding(check, "warning", f"{kind.value}, and {profile} does not exist", f"Run {unset_profile}")
    # Fast DDS 3 renamed this setting, and each version rejects a profile that has the other's name for it.
    accepted_name = "heartbeat_period" if kind == Middleware.FAST_DDS_3 else "heartbeatPeriod"
    for name in ("heartbeat_period", "heartbeatPeriod"):
        if name != accepted_name and f"<{name}>" in profile.read_text(errors="replace"):
            found = f"{kind.value}, which rejects the {name} in {profile}"
            return Finding(check, "warning", found, f"Write {accepted_name} there, or run {unset_profile}")
    return Finding(check, "ok", f"{kind.value}, with your own profile {profile}")


def check_cv_bridge() -> Finding:
    """Jazzy's cv_bridge was built for NumPy 1, and fails with NumPy 2."""
    check = "NumPy against cv_bridge"
    if missing_modules("cv_bridge", "numpy"):
        return Finding(check, "ok", "cv_bridge is not installed, and only the overlay node needs it")
    version = importlib.metadata.version("numpy")
    if error := _error_of(sys.executable, CONVERT_AN_IMAGE):
        fix = f"Run `{pip_command('numpy<2', 'opencv-python-headless<5')}`"
        return Finding(check, "error", f"with NumPy {version}, cv_bridge fails: {error}", fix)
    return Finding(check, "ok", f"cv_bridge converts an image with NumPy {version}")


def check_shared_memory(folder: Path = SHARED_MEMORY) -> Finding:
    free_mib = shutil.disk_usage(folder).free / 2**20 if folder.is_dir() else 0
    needed_mib = GRAPH_PROCESSES * SEGMENT_BYTES / 2**20
    found = f"{folder} has {free_mib:,.0f} MiB free; {GRAPH_PROCESSES} processes need {needed_mib:.0f}"
    return _ok_or_warning("shared memory", found, SHARED_MEMORY_FIX, ok=free_mib >= needed_mib)


def check_socket_buffers() -> Finding:
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        granted_bytes = enlarge_receive_buffer(receiver)
    found = f"a UDP socket gets {granted_bytes / 2**20:.1f} MiB; a DCA1000 needs {LEAST_BUFFER_BYTES / 2**20:.0f}"
    fix = f"Run `{BUFFER_FIX}`, and keep it in /etc/sysctl.d"
    return _ok_or_warning("socket buffers", found, fix, ok=granted_bytes >= LEAST_BUFFER_BYTES)


def check_disk(folder: Path, rig_name: str) -> list[Finding]:
    """Whether the folder's disk is fast enough and large enough to record this rig."""
    from rtpose_core.rig.rig import load_rig
    from rtpose_driver.recording.disk import write_speed
    from rtpose_driver.sources.frame_size import stored_frame_bytes

    rig = load_rig(rig_name)
    rig_bytes_per_s = stored_frame_bytes(rig.radar, rig.sensors().values()) / rig.radar.chirp.frame_period_s
    try:
        disk_bytes_per_s = write_speed(folder)
    except OSError as error:
        found = f"{folder} cannot be written: {error.strerror}"
        return [Finding("disk speed", "error", found, "Name another --folder")]
    speed = _ok_or_warning(
        "disk speed",
        found=f"{folder} takes {disk_bytes_per_s / 1e6:,.0f} MB/s; this rig makes {rig_bytes_per_s / 1e6:,.0f}",
        fix="Record to an SSD, or use compressed images or fewer loops",
        ok=disk_bytes_per_s > DISK_SPEED_MARGIN * rig_bytes_per_s,
    )
    free_bytes = shutil.disk_usage(folder).free
    minutes = free_bytes / rig_bytes_per_s / 60
    space = _ok_or_warning(
        "disk space",
        found=f"{free_bytes / 1e9:,.1f} GB are free: {minutes:,.1f} minutes of this rig",
        fix="Free some, or record to another disk",
        ok=minutes > LEAST_RECORDING_MINUTES,
    )
    return [speed, space]


def _ok_or_warning(check: str, found: str, fix: str, *, ok: bool) -> Finding:
    if ok:
        return Finding(check, "ok", found)
    return Finding(check, "warning", found, fix)
