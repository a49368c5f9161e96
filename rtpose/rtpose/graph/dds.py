"""The environment that DDS needs for 12 MB messages. Launch files import this, so it uses only the stdlib."""

import os
import shutil
import sys
from pathlib import Path

from rtpose.graph.middleware import Middleware, middleware
from rtpose_core.errors import InputError

LAUNCH_FOLDER = Path(__file__).parents[1] / "launch"
NETWORK_PROFILE = LAUNCH_FOLDER / "fastdds.xml"
PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
FAST_DDS_3_VARIABLE = "FASTDDS_DEFAULT_PROFILES_FILE"
CYCLONE_VARIABLE = "CYCLONEDDS_URI"
CYCLONE_PROFILE = LAUNCH_FOLDER / "cyclonedds.xml"
RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
SHARED_MEMORY, BUFFER_LIMIT = Path("/dev/shm"), Path("/proc/sys/net/core/rmem_max")
SEGMENT_BYTES = 140 * 2**20
"""The profiles' 128 MiB segment, and Fast DDS's own files beside it."""
LEAST_FREE_BYTES = 2**20
"""ROS's tracing library maps a page there, whatever the transport."""
SHARED_MEMORY_FIX = "Run `fastdds shm clean`, or give Docker --shm-size=1g"
LEAST_BUFFER_BYTES = 2**22
BUFFER_FIX = "sudo sysctl -w net.core.rmem_max=67108864 net.core.wmem_max=67108864"


def dds_environment(
    processes: int,
    *,
    local: bool,
    shared: bool = False,
    shared_memory: Path = SHARED_MEMORY,
    limit_file: Path = BUFFER_LIMIT,
) -> dict[str, str]:
    """For a graph that is `local` to this machine, or may be `shared` with others. A user's profile is left alone."""
    environment = {RANGE_VARIABLE: "LOCALHOST", "ROS_STATIC_PEERS": ""} if local else {}
    free = shutil.disk_usage(shared_memory).free if shared_memory.is_dir() else 0
    if shared_memory.is_dir() and free < LEAST_FREE_BYTES:
        raise InputError(f"{shared_memory} is full, and ROS would crash as it loads. {SHARED_MEMORY_FIX}")
    kind = middleware()
    if kind == Middleware.OTHER or own_profile(kind):
        return environment
    # With too little room for the large segment, nodes would match and then deliver nothing.
    uses_shared_memory = kind != Middleware.CYCLONE and free >= processes * SEGMENT_BYTES
    if kind != Middleware.CYCLONE and not uses_shared_memory:
        print(
            f"{shared_memory} has {free / 2**20:.0f} MiB free of the {processes * SEGMENT_BYTES / 2**20:.0f} needed, "
            f"so large messages will be slower. {SHARED_MEMORY_FIX}.",
            file=sys.stderr,
        )
    if shared and local:
        print("Nodes on other hosts will not be found: this run stays on this machine.", file=sys.stderr)
    if ((shared and not local) or not uses_shared_memory) and (limit := buffer_limit(limit_file)) < LEAST_BUFFER_BYTES:
        print(
            f"A socket's buffer is at most {limit:,} bytes, so large messages over UDP will be late or lost. "
            f"Run `{BUFFER_FIX}`.",
            file=sys.stderr,
        )
    if kind == Middleware.CYCLONE:
        return environment | {CYCLONE_VARIABLE: f"file://{CYCLONE_PROFILE}"}
    name = "fastdds3" if kind == Middleware.FAST_DDS_3 else "fastdds"
    if local:
        name += "_local"
    if not uses_shared_memory:
        name += "_udp"
    variable = FAST_DDS_3_VARIABLE if kind == Middleware.FAST_DDS_3 else PROFILE_VARIABLE
    return environment | {variable: str(LAUNCH_FOLDER / f"{name}.xml")}


def own_profile(kind: Middleware) -> str | None:
    """The variable in which the user has named a profile for this middleware."""
    variables = {
        Middleware.FAST_DDS_2: [PROFILE_VARIABLE],
        Middleware.FAST_DDS_3: [FAST_DDS_3_VARIABLE, PROFILE_VARIABLE],
        Middleware.CYCLONE: [CYCLONE_VARIABLE],
    }
    return next((name for name in variables.get(kind, []) if os.environ.get(name)), None)


def buffer_limit(file: Path = BUFFER_LIMIT) -> int:
    return int(file.read_text()) if file.is_file() else LEAST_BUFFER_BYTES
