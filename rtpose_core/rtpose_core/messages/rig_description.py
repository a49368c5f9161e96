"""rig_description: what the other nodes need to know of the rig, beside what radar/info says of its radar.

It is latched JSON. A TF message cannot take its place, since PyPI's ROS wheels lack that type.
"""

from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from rtpose_core import topics
from rtpose_core.messages.arrays import is_rigid
from rtpose_core.messages.json_strings import read_json_message
from rtpose_core.messages.typestore import Message
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import LIDAR, Transform
from rtpose_core.schema import Frozen

MatrixRow = tuple[float, float, float, float]


class TransformDescription(Frozen):
    """A `Transform` in a form that JSON can hold."""

    parent: str
    child: str
    matrix: tuple[MatrixRow, MatrixRow, MatrixRow, MatrixRow]

    @classmethod
    def of(cls, transform: Transform) -> Self:
        return cls(parent=transform.parent, child=transform.child, matrix=transform.matrix.tolist())

    @model_validator(mode="after")
    def _matrix_is_rigid(self) -> Self:
        if not is_rigid(np.array(self.matrix)):
            raise ValueError(f"the matrix of {self.child} is not a rotation and a shift")
        return self


class SensorDescription(Frozen):
    """A LiDAR or camera whose own driver publishes beside a live radar."""

    name: Literal["lidar", "left", "right"]
    topic: str
    """Where its driver publishes."""
    offset_s: float
    """This is added to its stamps, to put them on the radar's clock."""
    frame_id: str
    lens: Lens | None = None
    """A camera's lens, as the rig file gives it."""

    @model_validator(mode="after")
    def _only_cameras_have_lenses(self) -> Self:
        if (self.name == LIDAR) != (self.lens is None):
            raise ValueError("a camera needs a lens, and the LiDAR has none")
        return self


class RigDescription(Frozen):
    """The content of rig_description. Frames have the names that the rig node's parameters give them."""

    transforms: tuple[TransformDescription, ...]
    driven_sensors: tuple[SensorDescription, ...] = ()

    def fixed_transforms(self) -> list[Transform]:
        return [Transform(each.parent, each.child, np.array(each.matrix)) for each in self.transforms]


def read_rig_description(message: Message) -> RigDescription:
    """The reverse of `json_message(description)`."""
    return read_json_message(RigDescription, message, topics.RIG_DESCRIPTION)
