"""One frame's LiDAR cloud and camera pictures, decoded and ready to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float, Float64, UInt8

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint, Person
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import LIDAR, transformed
from rtpose_core.topics import SIDES
from rtpose_driver.sensors.surroundings import PlacedReading
from rtpose_viz.pictures.overlay import draw_people

PICTURE_WIDTH_PX = 720
CLOSE_UP_MARGIN = 1.4
MIN_CLOSE_UP_SHARE = 0.1

Picture = UInt8[np.ndarray, "row column bgr"]


def _joint_rgb(joint: Joint) -> tuple[int, int, int]:
    if joint.name.startswith("LEFT"):
        return (0, 170, 255)
    if joint.name.startswith("RIGHT"):
        return (255, 30, 50)
    return (240, 240, 240)


JOINT_COLOURS = np.array([_joint_rgb(joint) for joint in Joint], np.uint8)


class CameraCalibration(NamedTuple):
    """What is needed to draw on a camera's picture."""

    lens: Lens
    to_camera: Float64[np.ndarray, "4 4"]
    """It takes points from the radar's frame to the camera's."""

    def pixels_of(self, person: Person) -> Float64[np.ndarray, "15 2"]:
        return self.lens.project(transformed(self.to_camera, person.joints))


class _Crop(NamedTuple):
    left: int
    top: int
    width: int
    height: int


@dataclass(frozen=True)
class CameraView:
    """One camera's picture. Without a calibration, no skeletons are drawn on it."""

    picture: Picture
    calibration: CameraCalibration | None

    def with_people(self, people: Sequence[Person], close_up: Person | None = None) -> Picture:
        """A copy at the page's size with skeletons on it, cropped around `close_up` if that is given."""
        crop = self._crop_around(close_up)
        rows, columns, _ = self.picture.shape
        size = (PICTURE_WIDTH_PX, max(round(PICTURE_WIDTH_PX * rows / columns), 1))
        cropped = self.picture[crop.top : crop.top + crop.height, crop.left : crop.left + crop.width]
        picture = np.asarray(cv2.resize(cropped, size), np.uint8)
        if self.calibration:
            resized = self.calibration._replace(lens=_resized_lens(self.calibration.lens, crop, size))
            draw_people(picture, people, resized.to_camera, resized.lens)
            for person in people:
                _draw_joints(picture, resized.pixels_of(person))
        return picture

    def _crop_around(self, person: Person | None) -> _Crop:
        """It has the picture's own proportions, and is the whole picture for someone who is not in it."""
        rows, columns, _ = self.picture.shape
        everything = _Crop(0, 0, columns, rows)
        if person is None or self.calibration is None:
            return everything
        full_size = np.array([columns, rows])
        pixels = self.calibration.pixels_of(person)
        pixels = pixels[((pixels >= 0) & (pixels < full_size)).all(axis=1)]
        if len(pixels) == 0:
            return everything
        share = CLOSE_UP_MARGIN * max(np.ptp(pixels, axis=0) / full_size)
        size = np.rint(full_size * np.clip(share, MIN_CLOSE_UP_SHARE, 1))
        corner = np.clip((pixels.min(axis=0) + pixels.max(axis=0) - size) / 2, 0, full_size - size)
        return _Crop(left=int(corner[0]), top=int(corner[1]), width=int(size[0]), height=int(size[1]))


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
        """Decode one frame's messages. A sensor that is missing or damaged does not hide the others."""
        data = cls()
        for name in (LIDAR, *SIDES):
            title = "LiDAR" if name == LIDAR else f"{name} camera"
            try:
                if name not in sensors:
                    data.problems.append(f"No {title}.")
                elif name == LIDAR:
                    data.cloud = transformed(sensors[name].known_pose(), sensors[name].points())
                else:
                    data._add_camera(name, sensors[name])
            except (InputError, OSError) as error:
                data.problems.append(f"No {title}: {error}.")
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


def _resized_lens(lens: Lens, crop: _Crop, size: tuple[int, int]) -> Lens:
    """The lens that would have taken a picture which was cropped, and then scaled to `size`."""
    scale = np.divide(size, (crop.width, crop.height))
    centre_px = (np.subtract(lens.centre_px, (crop.left, crop.top)) + 0.5) * scale - 0.5
    return lens.model_copy(update={"focal_px": tuple(scale * lens.focal_px), "centre_px": tuple(centre_px)})


def _draw_joints(picture: Picture, pixels: Float64[np.ndarray, "15 2"]) -> None:
    """Dots in the colours of their sides, so that swapped sides can be seen. They grow with the person."""
    is_near_picture = (np.abs(pixels) < 2 * max(picture.shape)).all(axis=1)
    pixels = pixels[is_near_picture]
    if len(pixels) == 0:
        return
    radius = int(np.clip(np.ptp(pixels, axis=0).max() / 50, 3, 7))
    for pixel, rgb in zip(np.rint(pixels).astype(int), JOINT_COLOURS[is_near_picture], strict=True):
        cv2.circle(picture, pixel.tolist(), radius, rgb[::-1].tolist(), cv2.FILLED, cv2.LINE_AA)
