"""Builds rtpose_msgs into a venv whose ROS comes from PyPI's wheels.

The messages go into the venv because the wheels look for libraries only there. Users' own nodes find them there too.
This module uses only the standard library, so that `doctor` can use it on a broken install.
"""

import hashlib
import importlib.metadata
import importlib.util
import os
import platform
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from rtpose.install.extras import install_command, missing_modules
from rtpose_core.errors import InputError

SOURCES = Path(__file__).parents[1] / "interfaces"
PREFIX = Path(sys.prefix)
BUILD_COMMAND = shlex.join([sys.executable, "-m", "rtpose.message_build"])
DIGEST_FILE = PREFIX / "share" / "rtpose_msgs" / "build.sha256"
"""Identifies the definitions and the ROS wheels that the installed messages were built from."""
LOG_FILE = DIGEST_FILE.with_name("build.log")
LOCK_FILE = DIGEST_FILE.with_name("build.lock")
MOST_COMPILERS_AT_ONCE = 8

BUILD_MODULES = ("cmake", "catkin_pkg", "em", "rosidl_generator_py")
PYTHON = f"python{sysconfig.get_python_version()}"
TOOL_COMMANDS = {
    "debian": "sudo apt install build-essential",
    "fedora": "sudo dnf install gcc-c++ make",
    "suse": "sudo zypper install gcc-c++ make",
    "arch": "sudo pacman -S base-devel",
}
"""For each family of Linux distributions, the command that installs compilers and make."""
HEADER_PACKAGES = {"debian": f"{PYTHON}-dev", "fedora": f"{PYTHON}-devel", "suse": f"{PYTHON.replace('.', '')}-devel"}


def module_file(name: str) -> Path | None:
    """Where a module is, or None if it is missing. A bare folder, such as the checkout's rtpose_msgs, is no module."""
    spec = importlib.util.find_spec(name)
    return Path(spec.origin) if spec and spec.origin else None


def needs_build() -> bool:
    """Whether the venv's messages are missing or out of date.

    A ROS install and a sourced workspace bring messages of their own, which are never built here.
    """
    if not _ros_comes_from_wheels():
        return False
    messages = module_file("rtpose_msgs")
    if messages is None:
        return True
    if not messages.is_relative_to(PREFIX):
        return False
    try:
        return DIGEST_FILE.read_text() != _digest()
    except FileNotFoundError:
        return True


def why_no_build() -> str | None:
    """A sentence that says what the build lacks and one that says how to get it, or None if it can run."""
    if modules := missing_modules(*BUILD_MODULES):
        return f"building rtpose_msgs needs {', '.join(modules)}. Run `{install_command('ros')}`"
    has_headers = (Path(sysconfig.get_path("include")) / "Python.h").is_file()
    has_tool = {
        "a C compiler": _has_compiler("CC", "cc", "gcc", "clang"),
        "a C++ compiler": _has_compiler("CXX", "c++", "g++", "clang++"),
        "make": shutil.which("make") is not None,
        "Python's headers": has_headers,
    }
    missing_tools = [tool for tool, is_there in has_tool.items() if not is_there]
    if missing_tools:
        remedy = _how_to_get_tools(with_headers=not has_headers)
        return f"building rtpose_msgs needs {', '.join(missing_tools)}. {remedy}"
    if not os.access(PREFIX, os.W_OK):
        return f"rtpose_msgs must be built into a venv that is read-only. As its owner, run `{BUILD_COMMAND}`"
    return None


def build_if_needed() -> None:
    """Builds and installs the messages if they are missing or out of date. It is safe to interrupt."""
    if not needs_build():
        return
    if reason := why_no_build():
        raise InputError(reason)
    with _build_lock():
        if not needs_build():  # Another process built them while this one waited.
            return
        print("Building rtpose_msgs, once. It takes about 20 s.", file=sys.stderr)
        digest = _digest()
        with tempfile.TemporaryDirectory(prefix="rtpose_msgs-", ignore_cleanup_errors=True) as scratch:
            built = _compile(Path(scratch))
            # There is no digest while the files are replaced, so a build that stops halfway is done again.
            DIGEST_FILE.unlink(missing_ok=True)
            for file in built.rglob("*"):
                if file.is_file():
                    _replace(PREFIX / file.relative_to(built), file)
        DIGEST_FILE.write_text(digest)
    importlib.invalidate_caches()


def _ros_comes_from_wheels() -> bool:
    rclpy = module_file("rclpy")
    return rclpy is not None and rclpy.is_relative_to(PREFIX) and _wheels_version() is not None


def _wheels_version() -> str | None:
    try:
        return importlib.metadata.version("ros-rclpy")
    except importlib.metadata.PackageNotFoundError:
        return None


def _digest() -> str:
    files = [SOURCES / "CMakeLists.txt", *sorted(SOURCES.glob("msg/*.msg"))]
    contents = [(file.name, file.read_bytes()) for file in files]
    return hashlib.sha256(repr((_wheels_version(), contents)).encode()).hexdigest()


def _has_compiler(variable: str, *usual_names: str) -> bool:
    """Looks where CMake will: at the environment variable if it is set, and otherwise for the usual names."""
    chosen = os.environ.get(variable, "").strip()
    # The variable may hold a path with spaces, or a program followed by its flags.
    candidates = (chosen, chosen.split()[0]) if chosen else usual_names
    return any(shutil.which(candidate) for candidate in candidates)


def _how_to_get_tools(*, with_headers: bool) -> str:
    for family in _linux_families():
        if family in TOOL_COMMANDS:
            command = TOOL_COMMANDS[family]
            if with_headers and family in HEADER_PACKAGES:
                command += f" {HEADER_PACKAGES[family]}"
            return f"Run `{command}`"
    return f"Install them with the system's package manager; on Debian, `{TOOL_COMMANDS['debian']} {PYTHON}-dev`"


def _linux_families() -> list[str]:
    """This distribution, and then those that it derives from."""
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        return []
    return [release["ID"], *release.get("ID_LIKE", "").split()]


@contextmanager
def _build_lock() -> Iterator[None]:
    """Lets one process build at a time. The kernel releases the lock however its holder ends."""
    import fcntl  # Windows has no such module, and never gets here.

    LOCK_FILE.parent.mkdir(parents=True, exist_ok=True)
    with LOCK_FILE.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another process, which is building rtpose_msgs.", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        importlib.invalidate_caches()
        yield


def _compile(scratch: Path) -> Path:
    """Builds and installs the messages inside the scratch folder, and returns the folder of installed files."""
    source_folder = shutil.copytree(SOURCES, scratch / "source")
    build_folder = scratch / "build"
    install_folder = scratch / "install"
    settings = [
        f"-DCMAKE_INSTALL_PREFIX={install_folder}",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DBUILD_TESTING=OFF",
        f"-DPython3_EXECUTABLE={sys.executable}",
    ]
    compilers = min(os.cpu_count() or 1, MOST_COMPILERS_AT_ONCE)
    LOG_FILE.unlink(missing_ok=True)  # The compilers of a killed build may still be writing to the old file.
    with LOG_FILE.open("w") as log:
        _cmake(log, "-S", source_folder, "-B", build_folder, "-G", "Unix Makefiles", *settings)
        _cmake(log, "--build", build_folder, "--target", "install", "--parallel", compilers)
    return install_folder


def _cmake(log: IO[str], *arguments: object) -> None:
    """Runs CMake in a process group of its own, so that Ctrl-C can stop all of its compilers."""
    environment = os.environ | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        "AMENT_PREFIX_PATH": str(PREFIX),
        "CMAKE_PREFIX_PATH": str(PREFIX),
    }
    # If make started this process, its settings must not reach the inner make.
    environment.pop("MAKEFLAGS", None)
    environment.pop("DESTDIR", None)
    command = [sys.executable, "-m", "cmake", *map(str, arguments)]
    with subprocess.Popen(command, env=environment, stdout=log, stderr=log, start_new_session=True) as process:
        try:
            process.wait()
        except KeyboardInterrupt:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            raise
    if process.returncode != 0:
        raise InputError(f"building rtpose_msgs failed; CMake's output is in {log.name}")


def _replace(target: Path, source: Path) -> None:
    """Makes a new file, since writing into a library would crash the processes that have it loaded."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy(source, target)
