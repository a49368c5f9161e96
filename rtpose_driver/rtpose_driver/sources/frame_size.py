"""How much room one frame of a rig takes in a bag."""

from collections.abc import Iterable

from rtpose_core.rig.radar import AnyRadar, Radar
from rtpose_core.rig.rig import Camera, Lidar, Sensor

CLOUD_POINT_BYTES = 16
PIXEL_BYTES = 3
POINT_FRAME_BYTES = 10_000
"""A generous guess for a radar that finds its own points: 500 of them."""


def stored_frame_bytes(radar: AnyRadar, sensors: Iterable[Sensor]) -> int:
    """An estimate from the rig's description alone. Compressed images are small, and are left out."""
    total = radar.frame_bytes if isinstance(radar, Radar) else POINT_FRAME_BYTES
    for sensor in sensors:
        if isinstance(sensor, Lidar):
            total += CLOUD_POINT_BYTES * round(sensor.points_per_s * radar.frame_period_s)
        elif isinstance(sensor, Camera) and not sends_compressed_images(sensor):
            total += PIXEL_BYTES * sensor.width_px * sensor.height_px
    return total


def sends_compressed_images(sensor: Sensor) -> bool:
    """Judged by the name of its driver's topic."""
    return sensor.topic is not None and sensor.topic.endswith("/compressed")
