"""Builds rtpose_msgs into a venv whose ROS comes from PyPI's wheels. `python -m rtpose.message_build` does it ahead.

The venv is the one place where the wheels' loader looks for libraries, and users' own nodes find the messages there.
This uses only the stdlib, so that `doctor` can ask on a broken install.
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

from rtpose.install.extras import install_command
from rtpose_core.errors import InputError

SOURCES = Path(__file__).parents[1] / "interfaces"
PREFIX = Path(sys.prefix)
BUILD_COMMAND = shlex.join([sys.executable, "-m", "rtpose.message_build"])
GENERATORS = ("cmake", "catkin_pkg", "em", "rosidl_generator_py")
PYTHON = f"python{sysconfig.get_python_version()}"
TOOL_COMMANDS = {
    "debian": "sudo apt install build-essential",
    "fedora": "sudo dnf install gcc-c++ make",
    "suse": "sudo zypper install gcc-c++ make",
    "arch": "sudo pacman -S base-devel",
}
HEADER_PACKAGES = {"debian": f"{PYTHON}-dev", "fedora": f"{PYTHON}-devel", "suse": f"{PYTHON.replace('.', '')}-devel"}


def module_file(name: str) -> Path | None:
    """None also for a bare folder of that name, such as the checkout's rtpose_msgs."""
    spec = importlib.util.find_spec(name)
    return Path(spec.origin) if spec and spec.origin else None


def needs_build() -> bool:
    """Never with a ROS install, or over messages that come from a sourced workspace."""
    rclpy, messages = module_file("rclpy"), module_file("rtpose_msgs")
    if not (rclpy and rclpy.is_relative_to(PREFIX) and _wheels_version()):
        return False
    if messages is None:
        return True
    with suppress(FileNotFoundError):
        return messages.is_relative_to(PREFIX) and _record("sha256").read_text() != _digest()
    return True


def why_no_build() -> str | None:
    """What the build lacks, and after a full stop, how to get it."""
    if missing := [name for name in GENERATORS if importlib.util.find_spec(name) is None]:
        return f"building rtpose_msgs needs {', '.join(missing)}. Run `{install_command('ros')}`"
    has_headers = (Path(sysconfig.get_path("include")) / "Python.h").is_file()
    found = {
        "a C compiler": _has_program("CC", "cc", "gcc", "clang"),
        "a C++ compiler": _has_program("CXX", "c++", "g++", "clang++"),
        "make": shutil.which("make"),
        "Python's headers": has_headers,
    }
    if missing := [name for name, there in found.items() if not there]:
        return f"building rtpose_msgs needs {', '.join(missing)}. {_how_to_get_tools(headers=not has_headers)}"
    if not os.access(PREFIX, os.W_OK):
        return f"rtpose_msgs must be built into a venv that is read-only. As its owner, run `{BUILD_COMMAND}`"
    return None


def build_if_needed() -> None:
    """The digest is removed before the first file is replaced and written after the last, so a stop is harmless."""
    if not needs_build():
        return
    if reason := why_no_build():
        raise InputError(reason)
    with _only_builder():
        if not needs_build():
            return
        print("Building rtpose_msgs, once. It takes about 20 s.", file=sys.stderr)
        digest = _digest()
        with tempfile.TemporaryDirectory(prefix="rtpose_msgs-", ignore_cleanup_errors=True) as scratch:
            built = _compile(Path(scratch))
            _record("sha256").unlink(missing_ok=True)
            for file in filter(Path.is_file, built.rglob("*")):
                _replace(PREFIX / file.relative_to(built), file)
        _record("sha256").write_text(digest)
    importlib.invalidate_caches()


def _record(kind: str) -> Path:
    return PREFIX / "share" / "rtpose_msgs" / f"build.{kind}"


def _wheels_version() -> str | None:
    return next((found.version for found in importlib.metadata.distributions(name="ros-rclpy")), None)


def _digest() -> str:
    files = [SOURCES / "CMakeLists.txt", *sorted(SOURCES.glob("msg/*.msg"))]
    contents = _wheels_version(), [(file.name, file.read_bytes()) for file in files]
    return hashlib.sha256(repr(contents).encode()).hexdigest()


def _has_program(variable: str, *names: str) -> bool:
    """Where CMake will look: at the variable if it is set, and otherwise for the usual names."""
    chosen = os.environ.get(variable, "").strip()
    return any(map(shutil.which, (chosen, chosen.split()[0]) if chosen else names))


def _how_to_get_tools(*, headers: bool) -> str:
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        for family in f"{release['ID']} {release.get('ID_LIKE', '')}".split():
            if command := TOOL_COMMANDS.get(family):
                package = HEADER_PACKAGES.get(family) if headers else None
                return f"Run `{command} {package}`" if package else f"Run `{command}`"
    return f"Install them with the system's package manager; on Debian, `{TOOL_COMMANDS['debian']} {PYTHON}-dev`"


@contextmanager
def _only_builder() -> Iterator[None]:
    """The kernel releases the lock however its holder ends."""
    import fcntl

    _record("lock").parent.mkdir(parents=True, exist_ok=True)
    with _record("lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another process, which is building rtpose_msgs.", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        importlib.invalidate_caches()
        yield


def _compile(scratch: Path) -> Path:
    """The folder of installed files."""
    source, build, built = shutil.copytree(SOURCES, scratch / "source"), scratch / "build", scratch / "install"
    settings = {
        "CMAKE_INSTALL_PREFIX": built,
        "CMAKE_BUILD_TYPE": "Release",
        "BUILD_TESTING": "OFF",
        "Python3_EXECUTABLE": sys.executable,
    }
    _record("log").unlink(missing_ok=True)  # the compilers of a killed build may still write to it
    with _record("log").open("w") as log:
        _cmake(log, "-S", source, "-B", build, "-G", "Unix Makefiles", *(f"-D{k}={v}" for k, v in settings.items()))
        _cmake(log, "--build", build, "--target", "install", "--parallel", min(os.cpu_count() or 1, 8))
    return built


def _cmake(log: IO[str], *arguments: object) -> None:
    environment = {name: value for name, value in os.environ.items() if name not in ("MAKEFLAGS", "DESTDIR")} | {
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        "AMENT_PREFIX_PATH": str(PREFIX),
        "CMAKE_PREFIX_PATH": str(PREFIX),
    }
    line = [sys.executable, "-m", "cmake", *map(str, arguments)]
    with subprocess.Popen(line, env=environment, stdout=log, stderr=log, start_new_session=True) as process:
        try:
            process.wait()
        except KeyboardInterrupt:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            raise
    if process.returncode:
        raise InputError(f"building rtpose_msgs failed; CMake's output is in {log.name}")


def _replace(target: Path, source: Path) -> None:
    """As a new file, since writing into a library would crash the processes that have it loaded."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copy(source, target)
