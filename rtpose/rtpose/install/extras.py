"""Which optional dependencies are missing, and the pip command that adds them to this install.

rtpose is not on PyPI, so a command names the folder, file or URL that this install came from.
This module uses only the standard library, since the Makefile imports it before anything is installed.
"""

import importlib.metadata
import importlib.util
import json
import platform
import shlex
import sys
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from rtpose_core.errors import InputError

LEAST_GLIBC = (2, 28)
NEWEST_PYTHON_WITH_ROS_WHEELS = (3, 12)


def why_no_ros_wheels() -> str | None:
    """Why the `ros` extra cannot be installed on this machine, or None if it can."""
    if platform.system() != "Linux" or platform.machine() != "x86_64":
        return f"PyPI has no ROS wheels for {platform.system()} on {platform.machine()}"
    if not _has_recent_glibc():
        return f"PyPI's ROS wheels need glibc {LEAST_GLIBC[0]}.{LEAST_GLIBC[1]} or newer"
    major, minor = sys.version_info[:2]
    if (major, minor) > NEWEST_PYTHON_WITH_ROS_WHEELS:
        return f"PyPI's ROS wheels are for Python 3.11 and 3.12, not {major}.{minor}"
    return None


def _has_recent_glibc() -> bool:
    library, version = platform.libc_ver()
    if library != "glibc":
        return False
    major, minor = version.split(".")[:2]
    return (int(major), int(minor)) >= LEAST_GLIBC


def missing_modules(*modules: str) -> list[str]:
    """Those that are not installed. None of them is imported."""
    return [module for module in modules if importlib.util.find_spec(module) is None]


def require(extra: str, *modules: str) -> None:
    """Refuses to go on without these modules, and names the command that installs their extra."""
    if missing := missing_modules(*modules):
        raise InputError(f"this needs {' and '.join(missing)}, from the {extra} extra: run `{install_command(extra)}`")


def install_command(extra: str = "") -> str:
    """The shell command that adds an extra for this Python. With no extra, it restores the base dependencies."""
    suffix = f"[{extra}]" if extra else ""
    installed = _installed_by_pip()
    if installed is None:
        return pip_command(f"./src/rtpose{suffix}")
    arguments = _origin_arguments(installed, suffix) or _requirements(installed, extra)
    installer = installed.read_text("INSTALLER") or ""
    return pip_command(*arguments, uv=installer.strip() == "uv")


def pip_command(*arguments: str, uv: bool = False) -> str:
    """The shell command that installs these requirements for this Python."""
    program = ["uv", "pip", "install", "--python", sys.executable] if uv else [sys.executable, "-m", "pip", "install"]
    command = [*program, *arguments]
    # Jazzy's binary modules need NumPy 1, and pip would replace it if a dependency preferred NumPy 2.
    has_numpy_1 = any(numpy.version.startswith("1.") for numpy in importlib.metadata.distributions(name="numpy"))
    if has_numpy_1 and "numpy<2" not in arguments:
        command.append("numpy<2")
    return shlex.join(command)


def _installed_by_pip() -> Distribution | None:
    """rtpose's metadata, if pip or uv installed it. colcon writes metadata too, but without the extras or an origin."""
    for distribution in importlib.metadata.distributions(name="rtpose"):
        if _requirements(distribution, "ros"):
            return distribution
    return None


def _origin_arguments(installed: Distribution, suffix: str) -> list[str]:
    """pip's arguments to install from the same origin again. There are none if the origin is unknown or gone."""
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    url = origin.get("url")
    if not url:
        return []
    path = Path(unquote(urlsplit(url).path))
    if url.startswith("file:") and not path.exists():
        return []
    if "dir_info" in origin:
        if origin["dir_info"].get("editable"):
            return ["-e", f"{path}{suffix}"]
        return [f"{path}{suffix}"]
    if repository := origin.get("vcs_info"):
        # Pip records a repository's path unquoted, and before 24.1 it refuses a repository's URL that has no host.
        url = quote(url, safe="%/:@[]").replace("file:///", "file://localhost/")
        url = f"{repository['vcs']}+{url}@{repository['commit_id']}"
    if folder := origin.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return [f"rtpose{suffix} @ {url}"]


def _requirements(installed: Distribution, extra: str) -> list[str]:
    """The requirements of one extra, or the base ones if `extra` is empty."""
    requirements = []
    for line in installed.requires or ():
        requirement, _, quoted_extra = line.partition("; extra == ")
        if quoted_extra.strip("'\"") == extra:
            requirements.append(requirement)
    return requirements
