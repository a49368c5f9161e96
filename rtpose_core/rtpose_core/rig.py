"""The description of a rig: one radar, with a LiDAR and up to two cameras if it has them."""

import math
from pathlib import Path
from typing import Literal

import numpy as np
from jaxtyping import Float64
from pydantic import Field, PositiveFloat

from rtpose_core.errors import InputError
from rtpose_core.radar import Radar
from rtpose_core.schema import Frozen, read_yaml, validated
from rtpose_core.transforms import BASE_FRAME, CAMERA_FRAMES, LIDAR_FRAME, OPTICAL_AXES, RADAR_FRAME, Mount, Transform

PAPER_RIG = "rtpose"
BUILT_IN_RIGS = {path.stem: path for path in sorted((Path(__file__).parent / "rigs").glob("*.yaml"))}


class Lidar(Frozen):
    mount: Mount
    points_per_s: int = Field(gt=0, le=5_000_000)
    horizontal_fov_rad: float = Field(gt=0, le=2 * math.pi)
    vertical_fov_rad: float = Field(gt=0, le=math.pi)


class Lens(Frozen):
    width_px: int = Field(ge=16, le=8192)
    height_px: int = Field(ge=16, le=8192)
    focal_px: tuple[PositiveFloat, PositiveFloat]
    centre_px: tuple[float, float]
    distortion: tuple[float, float, float, float, float] = (0.0, 0.0, 0.0, 0.0, 0.0)

    @property
    def matrix(self) -> Float64[np.ndarray, "3 3"]:
        (fx, fy), (cx, cy) = self.focal_px, self.centre_px
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])


class Camera(Lens):
    mount: Mount

    @property
    def optical_pose(self) -> Float64[np.ndarray, "4 4"]:
        return self.mount.matrix @ OPTICAL_AXES


class Cameras(Frozen):
    left: Camera | None = None
    right: Camera | None = None

    def by_side(self) -> dict[str, Camera]:
        return {side: camera for side, camera in self if camera}


class Rig(Frozen):
    version: Literal[1]
    radar: Radar
    lidar: Lidar | None = None
    cameras: Cameras = Cameras()

    def transforms(self) -> tuple[Transform, ...]:
        poses = {RADAR_FRAME: self.radar.mount.matrix}
        if self.lidar:
            poses[LIDAR_FRAME] = self.lidar.mount.matrix
        poses |= {CAMERA_FRAMES[side]: camera.optical_pose for side, camera in self.cameras.by_side().items()}
        return tuple(Transform(BASE_FRAME, child, pose) for child, pose in poses.items())


def load_rig(name_or_file: str | Path) -> Rig:
    path = BUILT_IN_RIGS.get(str(name_or_file), Path(name_or_file))
    if not path.is_file():
        raise InputError(f"--rig {name_or_file} is neither a file nor one of: {', '.join(BUILT_IN_RIGS)}")
    return validated(Rig, read_yaml(path), path)
