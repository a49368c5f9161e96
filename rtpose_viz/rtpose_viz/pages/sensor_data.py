"""One frame's LiDAR cloud and camera pictures, ready to draw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from jaxtyping import Float, Float64, UInt8

from rtpose_core.errors import InputError
from rtpose_core.messages.topics import SIDES
from rtpose_core.people.skeleton import MIRRORED, Joint, Person
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import LIDAR, transformed
from rtpose_driver.sensors.surroundings import Sighted
from rtpose_viz.pictures.overlay import draw_people

PICTURE_WIDTH_PX = 720
CLOSE_UP_MARGIN, CLOSEST_SHARE = 1.4, 0.1
LEFT, RIGHT, MIDDLE = (0, 170, 255), (255, 30, 50), (240, 240, 240)
JOINT_COLOURS = np.array([MIDDLE if j == MIRRORED[j] else LEFT if "LEFT" in j.name else RIGHT for j in Joint], np.uint8)

Picture = UInt8[np.ndarray, "row column bgr"]


@dataclass(frozen=True)
class CameraView:
    picture: Picture
    calibration: tuple[Lens, Float64[np.ndarray, "4 4"]] | None
    """The lens, and the matrix from the radar's frame to the camera's."""

    def with_people(self, people: Sequence[Person], close_up: Person | None = None) -> Picture:
        (left, top), (width, height) = self._window(close_up)
        size = PICTURE_WIDTH_PX, max(round(PICTURE_WIDTH_PX * len(self.picture) / self.picture.shape[1]), 1)
        picture = np.asarray(cv2.resize(self.picture[top : top + height, left : left + width], size), np.uint8)
        if self.calibration:
            (lens, to_camera), scale = self.calibration, np.divide(size, (width, height))
            centre = (np.subtract(lens.centre_px, (left, top)) + 0.5) * scale - 0.5
            lens = lens.model_copy(update={"focal_px": tuple(scale * lens.focal_px), "centre_px": tuple(centre)})
            draw_people(picture, people, to_camera, lens)
            for person in people:
                _draw_sides(picture, lens.project(transformed(to_camera, person.joints)))
        return picture

    def _window(self, person: Person | None) -> tuple[list[int], list[int]]:
        """Corner and size, in the picture's own proportions. All of it for someone who is not in it."""
        whole = np.array(self.picture.shape[1::-1])
        if person and self.calibration:
            lens, to_camera = self.calibration
            pixels = lens.project(transformed(to_camera, person.joints))
            if len(pixels := pixels[((pixels >= 0) & (pixels < whole)).all(axis=1)]):
                size = np.rint(whole * np.clip(CLOSE_UP_MARGIN * max(np.ptp(pixels, axis=0) / whole), CLOSEST_SHARE, 1))
                corner = np.clip((pixels.min(axis=0) + pixels.max(axis=0) - size) / 2, 0, whole - size)
                return corner.astype(int).tolist(), size.astype(int).tolist()
        return [0, 0], whole.tolist()


@dataclass
class Scenery:
    cloud: Float[np.ndarray, "point 3"] | None = None
    cameras: dict[str, CameraView] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    """What is not shown and why, in sentences."""

    @classmethod
    def of(cls, sensors: Mapping[str, Sighted]) -> "Scenery":
        """A sensor that is missing or damaged does not hide the others."""
        scenery = cls()
        for name in (LIDAR, *SIDES):
            title = "LiDAR" if name == LIDAR else f"{name} camera"
            try:
                if name not in sensors:
                    scenery.gaps.append(f"No {title}.")
                elif name == LIDAR:
                    scenery.cloud = transformed(sensors[name].known_pose(), sensors[name].points())
                else:
                    scenery._add_camera(name, sensors[name])
            except (InputError, OSError) as error:
                scenery.gaps.append(f"No {title}: {error}.")
        return scenery

    def _add_camera(self, side: str, camera: Sighted) -> None:
        picture = camera.pixels()
        try:
            self.cameras[side] = CameraView(picture, (_lens(camera, picture), np.linalg.inv(camera.known_pose())))
        except InputError as error:
            self.cameras[side] = CameraView(picture, None)
            self.gaps.append(f"No skeletons on the {side} camera: {error}.")


def _draw_sides(picture: Picture, pixels: Float64[np.ndarray, "15 2"]) -> None:
    """So that swapped sides can be seen. The dots grow with the person."""
    if (seen := (np.abs(pixels) < 2 * max(picture.shape)).all(axis=1)).any():
        radius = int(np.clip(np.ptp(pixels[seen], axis=0).max() / 50, 3, 7))
        for pixel, colour in zip(np.rint(pixels[seen]).astype(int), JOINT_COLOURS[seen], strict=True):
            cv2.circle(picture, pixel.tolist(), radius, colour[::-1].tolist(), cv2.FILLED, cv2.LINE_AA)


def _lens(camera: Sighted, picture: Picture) -> Lens:
    if (lens := camera.lens) is None:
        raise InputError("it has no calibration; pass --rig")
    lens.check_size(picture.shape[1], picture.shape[0], "this camera")
    return lens
