"""Where a drag in one of the page's views puts a person's joints."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from jaxtyping import Float64
from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.people.skeleton import Joint
from rtpose_core.rig.transforms import transformed
from rtpose_core.schema import Frozen
from rtpose_dataset.annotation.editing.interpolation import Joints
from rtpose_viz.pages.sensor_data import CameraCalibration

MAX_SHIFT_M = 100

_Metres = Annotated[float, Field(ge=-MAX_SHIFT_M, le=MAX_SHIFT_M)]
_Pixels = Annotated[float, Field(ge=-1e5, le=1e5)]


class Drag(Frozen):
    """A joint that the pointer holds, and how far the pointer has moved since it took hold."""

    person: int = Field(ge=0)
    """An index into the frame's people."""
    joint: Joint
    whole_person: bool
    shift_m: tuple[_Metres, _Metres, _Metres] = (0, 0, 0)
    """Along level axes. It counts if the drag is in no camera."""
    camera: str | None = None
    shift_px: tuple[_Pixels, _Pixels] = (0, 0)
    """In that camera's picture."""

    def moved(
        self, joints: Joints, to_floor: Float64[np.ndarray, "4 4"], cameras: Mapping[str, CameraCalibration]
    ) -> Joints:
        """The joints are in the radar's frame. The pelvis always takes the whole person along."""
        if self.camera is None:
            shift_m = np.array(self.shift_m) @ to_floor[:3, :3]
        elif self.camera in cameras:
            shift_m = _shift_in_picture(joints[self.joint], self.shift_px, cameras[self.camera])
        else:
            raise InputError(f"the {self.camera} camera has no calibrated picture of this frame")
        if self.whole_person or self.joint == Joint.PELVIS:
            return joints + shift_m
        moved = joints.copy()
        moved[self.joint] += shift_m
        return moved


def _shift_in_picture(
    point: Float64[np.ndarray, "3"], shift_px: tuple[float, float], camera: CameraCalibration
) -> Float64[np.ndarray, "3"]:
    """A picture says nothing of depth, so the point keeps its depth."""
    seen = transformed(camera.to_camera, point)
    moved = seen[2] * camera.lens.rays(camera.lens.project(seen) + shift_px)
    if not np.linalg.norm(moved - seen) <= MAX_SHIFT_M:  # so that NaN is refused too
        raise InputError("that place is outside what the camera sees")
    return (moved - seen) @ camera.to_camera[:3, :3]
