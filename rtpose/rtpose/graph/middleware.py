"""Which middleware ROS will load. Launch files and `doctor` import this, so it uses only the standard library."""

import os
import sys
from enum import Enum
from pathlib import Path

VARIABLE = "RMW_IMPLEMENTATION"
FAST_DDS_RMW = "rmw_fastrtps_cpp"
CYCLONE_RMW = "rmw_cyclonedds_cpp"


class Middleware(Enum):
    FAST_DDS_2 = "Fast DDS 2"
    FAST_DDS_3 = "Fast DDS 3"
    CYCLONE = "Cyclone DDS"
    OTHER = "another middleware"


def middleware() -> Middleware:
    """The one that `RMW_IMPLEMENTATION` names, or else the one that ROS takes by default."""
    name = os.environ.get(VARIABLE) or _default_rmw()
    if name == CYCLONE_RMW:
        return Middleware.CYCLONE
    if not name.startswith("rmw_fastrtps"):
        return Middleware.OTHER
    # Version 3 renamed the library from fastrtps to fastdds.
    for prefix in _install_prefixes():
        if _has_library(prefix, "fastrtps"):
            return Middleware.FAST_DDS_2
        if _has_library(prefix, "fastdds"):
            return Middleware.FAST_DDS_3
    return Middleware.FAST_DDS_2


def _default_rmw() -> str:
    """ROS takes Fast DDS if that is installed, and otherwise whichever is."""
    if _is_installed(CYCLONE_RMW) and not _is_installed(FAST_DDS_RMW):
        return CYCLONE_RMW
    return FAST_DDS_RMW


def _is_installed(library: str) -> bool:
    return any(_has_library(prefix, library) for prefix in _install_prefixes())


def _install_prefixes() -> list[Path]:
    """The ROS installs that have been sourced, and then this Python environment."""
    sourced = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    return [Path(prefix) for prefix in (*sourced, sys.prefix) if prefix]


def _has_library(prefix: Path, name: str) -> bool:
    return any(prefix.glob(f"lib/lib{name}.so*")) or any(prefix.glob(f"lib/*-linux-gnu/lib{name}.so*"))
