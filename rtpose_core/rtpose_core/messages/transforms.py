"""TF messages, for bags and for the live graph alike."""

import math
from collections.abc import Iterable
from contextlib import suppress

from scipy.spatial.transform import Rotation

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header
from rtpose_core.messages.geometry import quaternion_message, read_quaternion, read_xyz, vector_message
from rtpose_core.messages.headers import header_message, read_time
from rtpose_core.messages.typestore import Message, make
from rtpose_core.rig.tf_tree import TfSample
from rtpose_core.rig.transforms import MAX_PLACE_M, Transform


def tf_message(stamp_ns: int, transforms: Iterable[Transform]) -> Message:
    samples = []
    for transform in transforms:
        position_m = tuple(transform.matrix[:3, 3].tolist())
        quaternion = tuple(Rotation.from_matrix(transform.matrix[:3, :3]).as_quat().tolist())
        samples.append(TfSample(transform.parent, transform.child, stamp_ns, position_m, quaternion))
    return samples_message(samples)


def samples_message(samples: Iterable[TfSample]) -> Message:
    return make(topics.TF.typename, transforms=[_transform_message(sample) for sample in samples])


def _transform_message(sample: TfSample) -> Message:
    translation = vector_message(sample.position_m)
    rotation = quaternion_message(sample.quaternion)
    return make(
        "geometry_msgs/msg/TransformStamped",
        header=header_message(Header(sample.stamp_ns, sample.parent)),
        child_frame_id=sample.child,
        transform=make("geometry_msgs/msg/Transform", translation=translation, rotation=rotation),
    )


def read_transform(message: Message) -> Transform:
    """One `TransformStamped` of a message on /tf_static."""
    return _read_sample(message, is_static=True).transform()


def read_samples(message: Message, *, is_static: bool) -> list[TfSample]:
    """The transforms of a robot's TF message, read as tf2 reads them.

    A leading slash in a name means nothing. An invalid transform is left out, since it may have nothing to do with us.
    """
    samples = []
    for stamped in message.transforms:
        with suppress(InputError):
            sample = _read_sample(stamped, is_static=is_static)
            samples.append(sample.renamed(lambda name: name.lstrip("/")))
    return samples


def _read_sample(message: Message, *, is_static: bool) -> TfSample:
    position_m = read_xyz(message.transform.translation)
    quaternion = read_quaternion(message.transform.rotation)
    can_be_normalized = 1e-6 < math.hypot(*quaternion) < 1e6
    if not (can_be_normalized and all(abs(value) <= MAX_PLACE_M for value in position_m)):
        raise InputError(f"{topics.TF_STATIC.name}: {message.child_frame_id} has no valid rotation or place")
    stamp_ns = read_time(message.header.stamp)
    return TfSample(message.header.frame_id, message.child_frame_id, stamp_ns, position_m, quaternion, is_static)
