"""What the LiDAR and cameras saw at a radar frame, in the radar's coordinates."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float32, Float64, UInt8

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Reading
from rtpose_core.messages import topics
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.rig.transforms import LIDAR, Transform, pose_between
from rtpose_driver.sensors import clouds, images


class Sighted(NamedTuple):
    """One sensor's message."""

    reading: Reading
    pose: Float64[np.ndarray, "4 4"] | None
    """From the message's frame to the radar's. None if no transform links them."""
    lens: Lens | None

    def known_pose(self) -> Float64[np.ndarray, "4 4"]:
        if self.pose is None:
            raise InputError(
                f"nothing says where {self.reading.header.frame_id!r} sits; "
                "pass --rig with a rig file from `rtpose calibrate`"
            )
        return self.pose

    def points(self) -> Float32[np.ndarray, "point 3"]:
        name = self.reading.topic.name
        return clouds.returns(clouds.cloud_records(self.reading.build(self.reading.header), name), name)[:, :3]

    def pixels(self) -> UInt8[np.ndarray, "row column bgr"]:
        return images.pixels(self.reading.build(self.reading.header), self.reading.topic.name)


class Surroundings:
    """It remembers each camera's first calibration, since some recorders keep no other."""

    def __init__(self, transforms: Sequence[Transform], radar_frame: str) -> None:
        self._transforms, self._radar_frame = transforms, radar_frame
        self._poses: dict[str, np.ndarray | None] = {}
        self.lenses: dict[str, Lens] = {}

    def at(self, stamp_ns: int, readings: Iterable[Reading]) -> dict[str, Sighted]:
        """By sensor, the message that is nearest in time. Nothing large is read."""
        ordered, found = sorted(readings, key=lambda reading: -abs(reading.header.stamp_ns - stamp_ns)), {}
        for name, own in topics.OF_SENSOR.items():
            for reading in (reading for reading in ordered if reading.topic in own):
                if name == LIDAR or reading.topic != topics.camera_info(name):
                    found[name] = reading
                elif name not in self.lenses and (
                    lens := read_camera_info(reading.build(reading.header), reading.topic.name)
                ):
                    self.lenses[name] = lens
        return {
            name: Sighted(reading, self._pose(reading.header.frame_id), self.lenses.get(name))
            for name, reading in found.items()
        }

    def _pose(self, frame: str) -> np.ndarray | None:
        if frame not in self._poses:
            self._poses[frame] = pose_between(self._transforms, frame, self._radar_frame)
        return self._poses[frame]
