"""The parts of geometry_msgs that other messages are built from."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from rtpose_core.messages.typestore import Message, make

Numbers = Sequence[float] | np.ndarray
NO_ROTATION = (0.0, 0.0, 0.0, 1.0)


def point_message(position: Numbers) -> Message:
    x, y, z = position
    return make("geometry_msgs/msg/Point", x=float(x), y=float(y), z=float(z))


def point_messages(positions: Float[np.ndarray, "point 3"]) -> list[Message]:
    return [point_message(position) for position in np.asarray(positions).tolist()]


def vector_message(vector: Numbers) -> Message:
    x, y, z = vector
    return make("geometry_msgs/msg/Vector3", x=float(x), y=float(y), z=float(z))


def quaternion_message(quaternion: Numbers) -> Message:
    x, y, z, w = quaternion
    return make("geometry_msgs/msg/Quaternion", x=float(x), y=float(y), z=float(z), w=float(w))


def pose_message(position: Numbers, quaternion: Numbers = NO_ROTATION) -> Message:
    return make("geometry_msgs/msg/Pose", position=point_message(position), orientation=quaternion_message(quaternion))


def read_xyz(message: Message) -> tuple[float, float, float]:
    """A `Point` or a `Vector3`."""
    return message.x, message.y, message.z


def read_quaternion(message: Message) -> tuple[float, float, float, float]:
    return message.x, message.y, message.z, message.w
