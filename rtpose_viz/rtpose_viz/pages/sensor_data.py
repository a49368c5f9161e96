"""One frame's LiDAR cloud and camera pictures, decoded and ready to draw."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Float64, UInt8

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Person
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import LIDAR, transformed
from rtpose_driver.sensors.surroundings import PlacedReading

Picture = UInt8[np.ndarray, "row column bgr"]


class CameraCalibration(NamedTuple):
    """What is needed to draw on a camera's picture."""

    lens: Lens
    to_camera: Float64[np.ndarray, "4 4"]
    """It takes points from the radar's frame to the camera's."""

    def pixels_of(self, person: Person) -> Float64[np.ndarray, "15 2"]:
        return self.lens.project(transformed(self.to_camera, person.joints))


@dataclass(frozen=True)
class CameraView:
    """One camera's picture. Without a calibration, no skeletons are drawn on it."""

    picture: Picture
    calibration: CameraCalibration | None


@dataclass
class SensorData:
    """What the LiDAR and the cameras show in one frame."""

    cloud: Float[np.ndarray, "point 3"] | None = None
    """In the radar's frame."""
    cameras: dict[str, CameraView] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    """What is not shown and why, in sentences."""

    @classmethod
    def of(cls, sensors: Mapping[str, PlacedReading]) -> "SensorData":
        """Decode one frame's messages. A sensor that is damaged does not hide the others."""
        data = cls()
        for name, sensor in sensors.items():
            title = "LiDAR" if name == LIDAR else f"{name} camera"
            try:
                if name == LIDAR:
                    data.cloud = transformed(sensor.known_pose(), sensor.points())
                else:
                    data._add_camera(name, sensor)
            except (InputError, OSError) as error:
                data.problems.append(f"The {title} cannot be shown: {error}.")
        return data

    def _add_camera(self, side: str, camera: PlacedReading) -> None:
        picture = camera.pixels()
        try:
            self.cameras[side] = CameraView(picture, _calibration(camera, picture))
        except InputError as error:
            self.cameras[side] = CameraView(picture, None)
            self.problems.append(f"No skeletons on the {side} camera: {error}.")


def _calibration(camera: PlacedReading, picture: Picture) -> CameraCalibration:
    if camera.lens is None:
        raise InputError("it has no calibration; pass --rig")
    camera.lens.check_size(picture.shape[1], picture.shape[0], "this camera")
    return CameraCalibration(camera.lens, np.linalg.inv(camera.known_pose()))
