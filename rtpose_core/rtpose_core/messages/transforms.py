"""TF messages, for bags and for the live graph alike."""

import math
from collections.abc import Iterable

import numpy as np
from scipy.spatial.transform import Rotation

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.typestore import Message, make
from rtpose_core.rig.transforms import MAX_PLACE_M, Transform


def tf_message(stamp_ns: int, transforms: Iterable[Transform]) -> Message:
    stamped = [_transform_message(stamp_ns, transform) for transform in transforms]
    return make(topics.TF_STATIC.typename, transforms=stamped)


def _transform_message(stamp_ns: int, transform: Transform) -> Message:
    x, y, z = transform.matrix[:3, 3].tolist()
    translation = make("geometry_msgs/msg/Vector3", x=x, y=y, z=z)
    x, y, z, w = Rotation.from_matrix(transform.matrix[:3, :3]).as_quat().tolist()
    rotation = make("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w)
    return make(
        "geometry_msgs/msg/TransformStamped",
        header=header_message(Header(stamp_ns, transform.parent)),
        child_frame_id=transform.child,
        transform=make("geometry_msgs/msg/Transform", translation=translation, rotation=rotation),
    )


def read_transform(message: Message) -> Transform:
    """One `TransformStamped` of a TF message."""
    translation = message.transform.translation
    rotation = message.transform.rotation
    position_m = [translation.x, translation.y, translation.z]
    quaternion = [rotation.x, rotation.y, rotation.z, rotation.w]
    can_be_normalized = 1e-6 < math.hypot(*quaternion) < 1e6
    if not (can_be_normalized and np.abs(position_m).max() <= MAX_PLACE_M):
        raise InputError(f"{topics.TF_STATIC.name}: {message.child_frame_id} has no valid rotation or place")
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    matrix[:3, 3] = position_m
    return Transform(message.header.frame_id, message.child_frame_id, matrix)
