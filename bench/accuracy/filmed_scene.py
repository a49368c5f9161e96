"""Two real videos from a motion capture studio, as the cameras of a rig."""

from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from jaxtyping import Float64, UInt8

from rtpose_core.frames.frames import Reading
from rtpose_core.messages.sensors import image_reading, lens_reading
from rtpose_core.rig.rig import PAPER_RIG, Camera, Cameras, load_rig
from rtpose_core.rig.transforms import OPTICAL_AXES, Mount
from rtpose_driver.simulator.options import SceneOptions
from rtpose_driver.sources.simulation import Simulation

VIDEOS = {"left": "cam01.mp4", "right": "cam02.mp4"}
CALIBRATION = "Calib.qca.txt"
VIDEO_HZ = 60
PICTURES_A_FRAME = 3
"""Only every third picture of a video is used."""
SUBPIXELS = 64
"""Qualisys gives a lens in 64ths of a pixel."""

Picture = UInt8[np.ndarray, "height width 3"]
Pose = Float64[np.ndarray, "4 4"]


class FilmedScene(Simulation):
    """A source with the real cameras and no LiDAR. Its radar is simulated, in an empty room."""

    def __init__(self, folder: Path) -> None:
        self._pictures = {side: _read_pictures(folder / name) for side, name in VIDEOS.items()}
        height_px, width_px, _ = self._pictures["left"][0].shape
        self._lenses = _read_qualisys_cameras(folder / CALIBRATION, width_px, height_px)

        period_s = PICTURES_A_FRAME / VIDEO_HZ
        paper_rig = load_rig(PAPER_RIG)
        chirp = paper_rig.radar.chirp.model_copy(update={"frame_period_s": period_s})
        radar = paper_rig.radar.model_copy(update={"chirp": chirp})
        rig = paper_rig.model_copy(update={"radar": radar, "lidar": None, "cameras": Cameras(**self._lenses)})
        super().__init__(rig, SceneOptions(seconds=len(self._pictures["left"]) * period_s, people=0))

    def readings(self, number: int) -> tuple[Reading, ...]:
        stamp_ns = int(self.stamps_ns[number])
        images = [image_reading(side, stamp_ns, pictures[number].copy) for side, pictures in self._pictures.items()]
        lenses = [lens_reading(side, stamp_ns, lens) for side, lens in self._lenses.items()]
        return (*images, *lenses)


def _read_pictures(path: Path) -> list[Picture]:
    video = cv2.VideoCapture(str(path))
    pictures = []
    number = 0
    while video.grab():
        if number % PICTURES_A_FRAME == 0:
            _, picture = video.retrieve()
            pictures.append(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB))
        number += 1
    return pictures


def _read_qualisys_cameras(path: Path, width_px: int, height_px: int) -> dict[str, Camera]:
    """The first two cameras of the file. The base frame is put under the first, facing the studio's origin."""
    elements = list(ElementTree.parse(path).iter("camera"))[: len(VIDEOS)]
    first_x, first_y = _optical_pose(elements[0])[:2, 3]
    base = Mount(xyz_m=(first_x, first_y, 0), rpy_rad=(0, 0, np.arctan2(-first_y, -first_x)))
    studio_to_base = np.linalg.inv(base.matrix)

    cameras = {}
    for side, element in zip(VIDEOS, elements, strict=True):
        lens = _numbers(element, "intrinsic")
        radial = (lens["radialDistortion1"], lens["radialDistortion2"])
        tangential = (lens["tangentalDistortion1"], lens["tangentalDistortion2"])  # The file spells them so.
        cameras[side] = Camera(
            mount=Mount.of(studio_to_base @ _optical_pose(element) @ OPTICAL_AXES.T),
            width_px=width_px,
            height_px=height_px,
            focal_px=(lens["focalLengthU"] / SUBPIXELS, lens["focalLengthV"] / SUBPIXELS),
            centre_px=(lens["centerPointU"] / SUBPIXELS, lens["centerPointV"] / SUBPIXELS),
            distortion=(*radial, *tangential, 0.0),
        )
    return cameras


def _optical_pose(camera: ElementTree.Element) -> Pose:
    """From a camera's optical axes to the studio's. A Qualisys camera has y up and z backwards, and millimetres."""
    transform = _numbers(camera, "transform")
    studio_to_camera = np.array([[transform[f"r{row}{column}"] for column in "123"] for row in "123"])
    pose = np.eye(4)
    pose[:3, :3] = studio_to_camera.T * [1, -1, -1]
    pose[:3, 3] = [transform[axis] / 1e3 for axis in "xyz"]
    return pose


def _numbers(camera: ElementTree.Element, tag: str) -> dict[str, float]:
    element = next(camera.iter(tag))
    return {name: float(value) for name, value in element.items()}
