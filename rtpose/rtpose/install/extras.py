"""The command that adds an extra to this install. It uses only the stdlib, since the Makefile asks it first.

rtpose is not on PyPI, so a command names the folder, file or URL that this install came from.
"""

import importlib.metadata
import importlib.util
import json
import platform
import shlex
import sys
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from rtpose_core.errors import InputError

LEAST_GLIBC = (2, 28)


def why_no_ros_wheels() -> str | None:
    """Why the `ros` extra cannot be installed here."""
    (libc, version), python = platform.libc_ver(), sys.version_info[:2]
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        return f"PyPI has no ROS wheels for {platform.system()} on {platform.machine()}"
    if libc != "glibc" or tuple(map(int, version.split(".")[:2])) < LEAST_GLIBC:
        return f"PyPI's ROS wheels need glibc {LEAST_GLIBC[0]}.{LEAST_GLIBC[1]} or newer"
    if python > (3, 12):
        return f"PyPI's ROS wheels are for Python 3.11 and 3.12, not {python[0]}.{python[1]}"
    return None


def require(extra: str, *modules: str) -> None:
    if missing := [module for module in modules if importlib.util.find_spec(module) is None]:
        raise InputError(f"this needs {' and '.join(missing)}, from the {extra} extra: run `{install_command(extra)}`")


def install_command(extra: str = "") -> str:
    """For a shell, with this Python. With no extra, it restores the base dependencies."""
    suffix = f"[{extra}]" if extra else ""
    # A colcon install space has metadata too, which knows neither the extras nor the origin.
    candidates = importlib.metadata.distributions(name="rtpose")
    installed = next((found for found in candidates if _requirements(found, "ros")), None)
    if installed is None:
        return pip_command(f"./src/rtpose{suffix}")
    wanted = _from_origin(installed, suffix) or _requirements(installed, extra)
    return pip_command(*wanted, uv=(installed.read_text("INSTALLER") or "").strip() == "uv")


def pip_command(*arguments: str, uv: bool = False) -> str:
    """NumPy 1 is held, since Jazzy's binary modules need it and pip would replace it for a newer dependency."""
    start = ["uv", "pip", "install", "--python", sys.executable] if uv else [sys.executable, "-m", "pip", "install"]
    held = any(found.version.startswith("1.") for found in importlib.metadata.distributions(name="numpy"))
    return shlex.join([*start, *dict.fromkeys([*arguments, *["numpy<2"] * held])])


def _from_origin(installed: importlib.metadata.Distribution, suffix: str) -> list[str]:
    """Nothing if the installer left no record of the origin, or if that is gone."""
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if not (url := origin.get("url")):
        return []
    path = Path(unquote(urlsplit(url).path))
    if url.startswith("file:") and not path.exists():
        return []
    if "dir_info" in origin:
        return [*["-e"] * origin["dir_info"].get("editable", False), f"{path}{suffix}"]
    if vcs := origin.get("vcs_info"):
        # Pip records a repository's path unquoted, and before 24.1 it refuses a repository's URL that has no host.
        url = quote(url, safe="%/:@[]").replace("file:///", "file://localhost/")
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if folder := origin.get("subdirectory"):
        url += f"#subdirectory={folder}"
    return [f"rtpose{suffix} @ {url}"]


def _requirements(installed: importlib.metadata.Distribution, extra: str) -> list[str]:
    lines = (line.partition("; extra == ") for line in installed.requires or ())
    return [requirement for requirement, _, marker in lines if marker.strip("'\"") == extra]
