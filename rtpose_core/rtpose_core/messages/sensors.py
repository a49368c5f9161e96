"""Standard messages: clouds, images, camera calibration and transforms."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, UInt8
from scipy.spatial.transform import Rotation

from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Header, Reading
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import flat_bytes, header_message
from rtpose_core.messages.typestore import make
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import CAMERA_FRAMES, LIDAR_FRAME, MAX_PLACE_M, Transform

FLOAT32_FIELD = 7


def cloud_message(header: Header, names: Sequence[str], points: Float[np.ndarray, "point field"]) -> Any:
    fields = [
        make("sensor_msgs/msg/PointField", name=name, offset=4 * index, datatype=FLOAT32_FIELD, count=1)
        for index, name in enumerate(names)
    ]
    return make(
        topics.LIDAR.typename,
        header=header_message(header),
        height=1,
        width=len(points),
        fields=fields,
        point_step=4 * len(names),
        row_step=4 * points.size,
        data=flat_bytes(points.astype("<f4")),
        is_dense=bool(np.isfinite(points).all()),
    )


def image_message(header: Header, pixels: UInt8[np.ndarray, "row column 3"], encoding: str) -> Any:
    height, width, _ = pixels.shape
    return make(
        topics.HEATMAP.typename,
        header=header_message(header),
        height=height,
        width=width,
        encoding=encoding,
        step=3 * width,
        data=flat_bytes(pixels),
    )


def cloud_reading(stamp_ns: int, points: Callable[[], Float[np.ndarray, "point xyzi"]]) -> Reading:
    def build(header: Header) -> Any:
        return cloud_message(header, ("x", "y", "z", "intensity"), points())

    return Reading(topics.LIDAR, Header(stamp_ns, LIDAR_FRAME), build)


def image_reading(side: str, stamp_ns: int, pixels: Callable[[], UInt8[np.ndarray, "row column rgb"]]) -> Reading:
    def build(header: Header) -> Any:
        return image_message(header, pixels(), "rgb8")

    return Reading(topics.image(side), Header(stamp_ns, CAMERA_FRAMES[side]), build)


def lens_reading(side: str, stamp_ns: int, lens: Lens) -> Reading:
    topic = topics.camera_info(side)

    def build(header: Header) -> Any:
        return make(
            topic.typename,
            header=header_message(header),
            height=lens.height_px,
            width=lens.width_px,
            distortion_model=lens.distortion_model,
            d=np.array(lens.distortion, float),
            k=lens.matrix.ravel(),
            r=np.eye(3).ravel(),
            p=np.column_stack([lens.matrix, np.zeros(3)]).ravel(),
        )

    return Reading(topic, Header(stamp_ns, CAMERA_FRAMES[side]), build)


def _transform_message(stamp_ns: int, transform: Transform) -> Any:
    translation = dict(zip("xyz", transform.matrix[:3, 3].tolist(), strict=True))
    rotation = dict(zip("xyzw", Rotation.from_matrix(transform.matrix[:3, :3]).as_quat().tolist(), strict=True))
    return make(
        "geometry_msgs/msg/TransformStamped",
        header=header_message(Header(stamp_ns, transform.parent)),
        child_frame_id=transform.child,
        transform=make(
            "geometry_msgs/msg/Transform",
            translation=make("geometry_msgs/msg/Vector3", **translation),
            rotation=make("geometry_msgs/msg/Quaternion", **rotation),
        ),
    )


def tf_message(stamp_ns: int, transforms: Iterable[Transform]) -> Any:
    return make(topics.TF_STATIC.typename, transforms=[_transform_message(stamp_ns, t) for t in transforms])


def read_transform(message: Any) -> Transform:
    t, q, matrix = message.transform.translation, message.transform.rotation, np.eye(4)
    quaternion, matrix[:3, 3] = [q.x, q.y, q.z, q.w], [t.x, t.y, t.z]
    if not (1e-6 < math.hypot(*quaternion) < 1e6 and np.abs(matrix).max() <= MAX_PLACE_M):
        raise InputError(f"{topics.TF_STATIC.name}: {message.child_frame_id} has no valid rotation or place")
    matrix[:3, :3] = Rotation.from_quat(quaternion).as_matrix()
    return Transform(message.header.frame_id, message.child_frame_id, matrix)
