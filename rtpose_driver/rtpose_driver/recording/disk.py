"""What a recording asks of a disk, and what the disk gives."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from rtpose_core.rig.radar import AnyRadar, Radar
from rtpose_core.rig.rig import Camera, Lidar, Sensor

PROBE_BYTES = 2**26
CLOUD_POINT_BYTES, PIXEL_BYTES = 16, 3
POINT_FRAME_BYTES = 10_000
"""A generous guess for a radar that finds its own points: 500 of them."""


def stored_frame_bytes(radar: AnyRadar, sensors: Iterable[Sensor]) -> int:
    """From a rig's description alone, leaving out compressed images."""
    total = radar.frame_bytes if isinstance(radar, Radar) else POINT_FRAME_BYTES
    for sensor in sensors:
        if isinstance(sensor, Lidar):
            total += CLOUD_POINT_BYTES * round(sensor.points_per_s * radar.frame_period_s)
        elif isinstance(sensor, Camera) and not str(sensor.topic).endswith("/compressed"):
            total += PIXEL_BYTES * sensor.width_px * sensor.height_px
    return total


def write_speed(folder: Path) -> float:
    """In bytes a second, all the way to the disk."""
    with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
        data, size = os.urandom(2**20), min(PROBE_BYTES, shutil.disk_usage(folder).free // 2)
        started_s = time.monotonic()
        written = sum(probe.write(data) for _ in range(size // len(data)))
        os.fsync(probe.fileno())
        return written / (time.monotonic() - started_s)
