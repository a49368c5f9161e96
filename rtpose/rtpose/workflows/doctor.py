"""What is wrong with this machine's set-up, each with its fix. It must run where much else is broken."""

import importlib.metadata
import importlib.util
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from rtpose.graph import dds as dds_setup
from rtpose.graph.dds import SEGMENT_BYTES, SHARED_MEMORY, SHARED_MEMORY_FIX
from rtpose.graph.middleware import FAST_DDS_RMW, VARIABLE, Middleware, middleware
from rtpose.graph.ros_requirements import FULL_INSTALL, missing_for, why_no_ros
from rtpose.install.extras import install_command, pip_command
from rtpose.install.message_build import needs_build, why_no_build

NEEDED = ("numpy", "scipy", "numba", "torch", "cv2", "pydantic", "rosbags", "serial")
RECIPE = (
    'in a venv made with --system-site-packages, run `pip install "numpy<2" "setuptools<80" ./src/rtpose` '
    "and `python -m colcon build`"
)
BRIDGE_CHECK = (
    "import cv_bridge, sensor_msgs.msg as m; "
    "cv_bridge.CvBridge().imgmsg_to_cv2(m.Image(height=1, width=1, step=3, encoding='rgb8', data=bytes(3)), 'bgr8')"
)
PROCESSES, LEAST_MINUTES, DISK_MARGIN = 4, 10, 1.5


class Finding(NamedTuple):
    check: str
    level: Literal["ok", "warning", "error"]
    found: str
    fix: str | None = None


def _judged(check: str, found: str, fix: str, *, ok: bool) -> Finding:
    return Finding(check, "ok", found) if ok else Finding(check, "warning", found, fix)


def findings(folder: Path, rig: str) -> Iterator[Finding]:
    yield interpreter()
    yield ros()
    yield dds()
    yield cv_bridge()
    yield shared_memory()
    if all(map(importlib.util.find_spec, NEEDED)):
        yield socket_buffers()
        yield from disk(folder, rig)


def interpreter() -> Finding:
    found = f"{sys.executable}, Python {sys.version.split()[0]}"
    if missing := [name for name in NEEDED if importlib.util.find_spec(name) is None]:
        fix = f"Run `{install_command()}`; for a workspace, {RECIPE}"
        return Finding("interpreter", "error", f"{found}, lacks {', '.join(missing)}", fix)
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        if (node := Path(prefix) / "lib" / "rtpose" / "graph").is_file():
            python = node.read_text(errors="replace").partition("\n")[0].removeprefix("#!").strip()
            if python.startswith('"'):  # as setuptools writes such a path, though no kernel reads it
                found = f"the built nodes cannot start, because their Python has a space in its path: {python}"
                return Finding("interpreter", "error", found, f"Choose a folder with no space, and {RECIPE}")
            if Path(python).parent != Path(sys.executable).parent and _fails(python, "import torch, numba, rosbags"):
                found = f"the built nodes start with {python}, which lacks their dependencies"
                return Finding(
                    "interpreter", "error", found, f"Delete build and install, then `{sys.executable} -m colcon build`"
                )
    return Finding("interpreter", "ok", found)


def _fails(python: str, code: str) -> str | None:
    """In another process, since a module that was built for another NumPy can crash its importer."""
    try:
        result = subprocess.run([python, "-c", code], capture_output=True, text=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    errors = [line for line in result.stderr.splitlines() if "Error" in line]
    return (errors or ["it crashed"])[-1] if result.returncode else None


def ros() -> Finding:
    if needs_build() and not why_no_build():
        return Finding("ROS", "ok", "rclpy and a compiler are there; the next `rtpose bringup` builds the messages")
    if reason := why_no_ros():
        found, _, fix = reason.partition(". ")
        return Finding("ROS", "warning", f"{found}, so everything works but the live graph", fix)
    if failure := _fails(
        sys.executable, "import rclpy.node, rtpose_msgs.msg as m; m.Skeleton.__import_type_support__()"
    ):
        return Finding(
            "ROS", "error", f"it does not load: {failure}", f"Source ROS 2 Jazzy and the workspace; or {RECIPE}"
        )
    if (distro := os.environ.get("ROS_DISTRO", "jazzy")) != "jazzy":
        return Finding(
            "ROS", "warning", f"{distro} is sourced, and rtpose is made for jazzy", "Source /opt/ros/jazzy/setup.bash"
        )
    if nodes := [node for node in FULL_INSTALL if missing_for(node)]:
        packages = ", ".join(dict.fromkeys(name for node in nodes for name in missing_for(node)))
        fix = (
            "For other sensors, overlays and live TF, use a full Jazzy install and `rosdep install --from-paths src -i`"
        )
        return Finding("ROS", "warning", f"the graph runs, but not {', '.join(nodes)}: {packages} are missing", fix)
    return Finding("ROS", "ok", "rclpy, the messages and the packages of every node are there")


def dds() -> Finding:
    check = "middleware"
    kind = middleware()
    to_fast_dds = f"`export {VARIABLE}={FAST_DDS_RMW}`"
    if kind == Middleware.OTHER:
        found = f"{os.environ[VARIABLE]}, for which rtpose has no settings, so 12 MB frames may be late or lost"
        return Finding(check, "warning", found, f"Run {to_fast_dds}, or keep the graph in one process")
    if kind == Middleware.CYCLONE:
        found = f"{kind.value}, which has no shared memory by default and does not number its messages"
        fix = f"For raw ADC between processes, run {to_fast_dds}"
        if dds_setup.buffer_limit() < dds_setup.LEAST_BUFFER_BYTES:
            fix += f", or else `{dds_setup.BUFFER_FIX}`"
        return Finding(check, "warning", found, fix)
    if not (variable := dds_setup.own_profile(kind)):
        return Finding(check, "ok", f"{kind.value}; launch and bringup select its profile for large messages")
    profile = Path(os.environ[variable])
    wrong, right = "heartbeat_period", "heartbeatPeriod"
    if kind == Middleware.FAST_DDS_3:
        wrong, right = right, wrong
    if not profile.is_file():
        return Finding(check, "warning", f"{kind.value}, and {profile} does not exist", f"Run `unset {variable}`")
    if f"<{wrong}>" in profile.read_text(errors="replace"):
        found = f"{kind.value}, which rejects the {wrong} in {profile}"
        return Finding(check, "warning", found, f"Write {right} there, or run `unset {variable}`")
    return Finding(check, "ok", f"{kind.value}, with your own profile {profile}")


def cv_bridge() -> Finding:
    check = "NumPy against cv_bridge"
    if importlib.util.find_spec("cv_bridge") is None or importlib.util.find_spec("numpy") is None:
        return Finding(check, "ok", "cv_bridge is not installed, and only the overlay node needs it")
    version = importlib.metadata.version("numpy")
    if failure := _fails(sys.executable, BRIDGE_CHECK):
        fix = f"Run `{pip_command('numpy<2', 'opencv-python-headless<5')}`"
        return Finding(check, "error", f"with NumPy {version}, cv_bridge fails: {failure}", fix)
    return Finding(check, "ok", f"cv_bridge converts an image with NumPy {version}")


def shared_memory(folder: Path = SHARED_MEMORY) -> Finding:
    free, needed = shutil.disk_usage(folder).free if folder.is_dir() else 0, PROCESSES * SEGMENT_BYTES
    found = f"{folder} has {free / 2**20:,.0f} MiB free; {PROCESSES} processes need {needed / 2**20:.0f}"
    return _judged("shared memory", found, SHARED_MEMORY_FIX, ok=free >= needed)


def socket_buffers() -> Finding:
    from rtpose_driver.sources.dca1000_live import BUFFER_FIX, LEAST_BUFFER_BYTES, receive_buffer_bytes

    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        granted = receive_buffer_bytes(probe)
    found = f"a UDP socket gets {granted / 2**20:.1f} MiB; a DCA1000 needs {LEAST_BUFFER_BYTES / 2**20:.0f}"
    fix = f"Run `{BUFFER_FIX}`, and keep it in /etc/sysctl.d"
    return _judged("socket buffers", found, fix, ok=granted >= LEAST_BUFFER_BYTES)


def disk(folder: Path, rig_name: str) -> Iterator[Finding]:
    from rtpose_core.rig.rig import load_rig
    from rtpose_driver.recording.disk import stored_frame_bytes, write_speed

    rig = load_rig(rig_name)
    needed = stored_frame_bytes(rig.radar, rig.sensors().values()) / rig.radar.chirp.frame_period_s
    try:
        speed = write_speed(folder)
    except OSError as error:
        yield Finding("disk speed", "error", f"{folder} cannot be written: {error.strerror}", "Name another --folder")
        return
    found = f"{folder} takes {speed / 1e6:,.0f} MB/s; this rig makes {needed / 1e6:,.0f}"
    fix = "Record to an SSD, or use compressed images or fewer loops"
    yield _judged("disk speed", found, fix, ok=speed > DISK_MARGIN * needed)
    free = shutil.disk_usage(folder).free
    minutes = free / needed / 60
    found = f"{free / 1e9:,.1f} GB are free: {minutes:,.1f} minutes of this rig"
    yield _judged("disk space", found, "Free some, or record to another disk", ok=minutes > LEAST_MINUTES)
