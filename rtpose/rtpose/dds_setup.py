"""The environment that Fast DDS needs for 12 MB messages. Launch files import this, so it uses only the stdlib."""

import os
import shutil
import sys
from pathlib import Path

LAUNCH_FOLDER = Path(__file__).parent / "launch"
PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
RANGE_VARIABLE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
SHARED_MEMORY = Path("/dev/shm")
SEGMENT_BYTES = 140 * 2**20
"""The profiles' 128 MiB segment, and Fast DDS's own files beside it."""


def dds_environment(processes: int, *, local: bool, shared_memory: Path = SHARED_MEMORY) -> dict[str, str]:
    """A profile of the user's own is left alone."""
    environment = {RANGE_VARIABLE: "LOCALHOST", "ROS_STATIC_PEERS": ""} if local else {}
    if os.environ.get(PROFILE_VARIABLE):
        return environment
    free = shutil.disk_usage(shared_memory).free if shared_memory.is_dir() else 0
    if free >= processes * SEGMENT_BYTES:
        profile = "fastdds_local.xml" if local else "fastdds.xml"
    else:  # with the large segment, nodes would match and then deliver nothing
        print(
            f"{shared_memory} has {free / 2**20:.0f} MiB free of the {processes * SEGMENT_BYTES / 2**20:.0f} needed, "
            "so large messages will be slower. Run `fastdds shm clean`, or give Docker --shm-size=1g.",
            file=sys.stderr,
        )
        if not local:
            return environment
        profile = "fastdds_local_udp.xml"
    return environment | {PROFILE_VARIABLE: str(LAUNCH_FOLDER / profile)}
