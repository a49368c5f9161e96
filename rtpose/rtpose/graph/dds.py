"""The environment variables with which DDS can carry 12 MB messages.

Launch files import this module, so it uses only the standard library.
"""

import os
import shutil
import sys
from pathlib import Path

from rtpose.graph.middleware import Middleware, middleware
from rtpose_core.errors import InputError
from rtpose_core.graph.socket_buffers import LIMIT_FILE, small_buffer_warning, system_limit_bytes

LAUNCH_FOLDER = Path(__file__).parents[1] / "launch"
NETWORK_PROFILE = LAUNCH_FOLDER / "fastdds.xml"
CYCLONE_PROFILE = LAUNCH_FOLDER / "cyclonedds.xml"

PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
FAST_DDS_3_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
CYCLONE_VARIABLE = "CYCLONEDDS_URI"
RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
PROFILE_VARIABLES = {
    Middleware.FAST_DDS_2: [PROFILE_VARIABLE],
    Middleware.FAST_DDS_3: [FAST_DDS_3_VARIABLE, PROFILE_VARIABLE],
    Middleware.CYCLONE: [CYCLONE_VARIABLE],
    Middleware.OTHER: [],
}
"""Where each middleware looks for the name of its profile. We set the first."""

SHARED_MEMORY = Path("/dev/shm")
SEGMENT_BYTES = 140 * 2**20
"""What one process needs there: the profiles' 128 MiB segment, and Fast DDS's own files beside it."""
LEAST_FREE_BYTES = 2**20
"""ROS's tracing library maps a page of shared memory, whatever the transport."""
SHARED_MEMORY_FIX = "Run `fastdds shm clean`, or give Docker --shm-size=1g"


def dds_environment(
    processes: int,
    *,
    local: bool,
    shared: bool = False,
    small_messages: bool = False,
    shared_memory: Path = SHARED_MEMORY,
    limit_file: Path = LIMIT_FILE,
) -> dict[str, str]:
    """The variables to set for this many processes. It warns of whatever will make large messages slow.

    `local` keeps all traffic on this machine. `shared` says that some nodes of the graph may run on other hosts.
    With only `small_messages`, UDP serves, and saves each process the memory of a large segment.
    If the user has named a profile, that one stays.
    """
    environment = {RANGE_VARIABLE: "LOCALHOST", "ROS_STATIC_PEERS": ""} if local else {}
    free_bytes = _free_shared_memory(shared_memory)
    kind = middleware()
    if kind == Middleware.OTHER or own_profile(kind):
        return environment

    if kind == Middleware.CYCLONE:
        uses_shared_memory = False
        profile = f"file://{CYCLONE_PROFILE}"
    else:
        uses_shared_memory = not small_messages and _segments_fit(processes, free_bytes, shared_memory)
        profile = str(_fast_dds_profile(kind, local=local, uses_shared_memory=uses_shared_memory))

    if shared and local:
        _warn("Nodes on other hosts will not be found: this run stays on this machine.")
    reaches_other_hosts = shared and not local
    if not small_messages and (reaches_other_hosts or not uses_shared_memory):
        warning = small_buffer_warning(system_limit_bytes(limit_file))
        if warning:
            _warn(warning)
    environment[PROFILE_VARIABLES[kind][0]] = profile
    return environment


def own_profile(kind: Middleware) -> str | None:
    """The variable in which the user has named a profile for this middleware, if there is one."""
    for variable in PROFILE_VARIABLES[kind]:
        if os.environ.get(variable):
            return variable
    return None


def _free_shared_memory(folder: Path) -> int:
    if not folder.is_dir():
        return 0
    free_bytes = shutil.disk_usage(folder).free
    if free_bytes < LEAST_FREE_BYTES:
        raise InputError(f"{folder} is full, and ROS would crash as it loads. {SHARED_MEMORY_FIX}")
    return free_bytes


def _segments_fit(processes: int, free_bytes: int, folder: Path) -> bool:
    """With too little room for the large segments, nodes would find each other and then deliver nothing."""
    needed_bytes = processes * SEGMENT_BYTES
    if free_bytes >= needed_bytes:
        return True
    _warn(
        f"{folder} has {free_bytes / 2**20:.0f} MiB free of the {needed_bytes / 2**20:.0f} needed, "
        f"so large messages will be slower. {SHARED_MEMORY_FIX}."
    )
    return False


def _fast_dds_profile(kind: Middleware, *, local: bool, uses_shared_memory: bool) -> Path:
    name = "fastdds3" if kind == Middleware.FAST_DDS_3 else "fastdds"
    if local:
        name += "_local"
    if not uses_shared_memory:
        name += "_udp"
    return LAUNCH_FOLDER / f"{name}.xml"


def _warn(text: str) -> None:
    print(text, file=sys.stderr)
