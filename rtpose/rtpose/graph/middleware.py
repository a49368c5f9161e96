"""Which middleware ROS will load. Launch files and `doctor` ask, so this uses only the stdlib."""

import os
import sys
from enum import Enum
from pathlib import Path

VARIABLE = "RMW_IMPLEMENTATION"
FAST_DDS_RMW, CYCLONE_RMW = "rmw_fastrtps_cpp", "rmw_cyclonedds_cpp"


class Middleware(Enum):
    FAST_DDS_2 = "Fast DDS 2"
    FAST_DDS_3 = "Fast DDS 3"
    CYCLONE = "Cyclone DDS"
    OTHER = "another middleware"


def middleware() -> Middleware:
    """The one that is named. Otherwise ROS takes Fast DDS, or whichever else is installed."""
    name = os.environ.get(VARIABLE, "")
    if not name:
        name = CYCLONE_RMW if _prefix_of(CYCLONE_RMW) and not _prefix_of(FAST_DDS_RMW) else FAST_DDS_RMW
    if name == CYCLONE_RMW:
        return Middleware.CYCLONE
    if not name.startswith("rmw_fastrtps"):
        return Middleware.OTHER
    # Version 3 renamed the library from fastrtps to fastdds.
    prefix = _prefix_of("fastrtps", "fastdds")
    is_new = prefix is not None and not _has_library(prefix, "fastrtps")
    return Middleware.FAST_DDS_3 if is_new else Middleware.FAST_DDS_2


def _prefix_of(*libraries: str) -> Path | None:
    """The first sourced install, or else this environment, that has one of them."""
    prefixes = [*filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)), sys.prefix]
    for prefix in map(Path, prefixes):
        if any(_has_library(prefix, library) for library in libraries):
            return prefix
    return None


def _has_library(prefix: Path, name: str) -> bool:
    return any(prefix.glob(f"lib/lib{name}.so*")) or any(prefix.glob(f"lib/*-linux-gnu/lib{name}.so*"))
