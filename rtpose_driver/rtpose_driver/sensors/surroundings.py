"""What the LiDAR and cameras saw at a radar frame, in the radar's coordinates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, UInt8

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Reading
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.rig.transforms import LIDAR, Transform, pose_between
from rtpose_driver.sensors import clouds, images


class PlacedReading(NamedTuple):
    """One sensor's message, with where the sensor sits and, for a camera, its lens."""

    reading: Reading
    pose: Float64[np.ndarray, "4 4"] | None
    """Takes points from the message's frame to the radar's. None if no transform links the two."""
    lens: Lens | None

    def known_pose(self) -> Float64[np.ndarray, "4 4"]:
        """The pose, for work that cannot do without it."""
        if self.pose is None:
            raise InputError(
                f"nothing says where {self.reading.header.frame_id!r} sits; "
                "pass --rig with a rig file from `rtpose calibrate`"
            )
        return self.pose

    def points(self) -> Float32[np.ndarray, "point 3"]:
        """A LiDAR's returns, in the LiDAR's own frame."""
        topic = self.reading.topic.name
        cloud = self.reading.build(self.reading.header)
        return clouds.returns(clouds.cloud_records(cloud, topic), topic)[:, :3]

    def pixels(self) -> UInt8[np.ndarray, "row column bgr"]:
        """A camera's picture."""
        image = self.reading.build(self.reading.header)
        return images.pixels(image, self.reading.topic.name)


class Surroundings:
    """Picks each sensor's reading for a radar frame, and places it relative to the radar."""

    def __init__(self, transforms: Sequence[Transform], radar_frame: str) -> None:
        self._transforms = transforms
        self._radar_frame = radar_frame
        self._poses: dict[str, np.ndarray | None] = {}
        self.lenses: dict[str, Lens] = {}
        """Each camera's first calibration. It is remembered because some recorders keep no later one."""

    def at(self, stamp_ns: int, readings: Iterable[Reading]) -> dict[str, PlacedReading]:
        """By sensor name, the reading that is nearest in time. No image or cloud is read."""
        farthest_first = sorted(readings, key=lambda reading: abs(reading.header.stamp_ns - stamp_ns), reverse=True)
        placed = {}
        for sensor, sensor_topics in topics.OF_SENSOR.items():
            nearest = None
            for reading in farthest_first:
                if sensor != LIDAR and reading.topic == topics.camera_info(sensor):
                    self._remember_lens(sensor, reading)
                elif reading.topic in sensor_topics:
                    nearest = reading
            if nearest is not None:
                placed[sensor] = PlacedReading(nearest, self._pose(nearest.header.frame_id), self.lenses.get(sensor))
        return placed

    def _remember_lens(self, side: str, camera_info: Reading) -> None:
        if side in self.lenses:
            return
        lens = read_camera_info(camera_info.build(camera_info.header), camera_info.topic.name)
        if lens:
            self.lenses[side] = lens

    def _pose(self, frame: str) -> Float64[np.ndarray, "4 4"] | None:
        if frame not in self._poses:
            self._poses[frame] = pose_between(self._transforms, frame, self._radar_frame)
        return self._poses[frame]
