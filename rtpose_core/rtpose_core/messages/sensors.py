"""The standard messages for clouds, images and camera calibration."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float, UInt8

from rtpose_core import topics
from rtpose_core.frames.frames import Header, RadarPoints, Reading
from rtpose_core.frames.velocity_colours import velocity_colours
from rtpose_core.messages.arrays import flat_bytes
from rtpose_core.messages.headers import header_message
from rtpose_core.messages.typestore import Message, make
from rtpose_core.rig.lens import Lens
from rtpose_core.rig.transforms import CAMERA_FRAMES, LIDAR_FRAME

FLOAT32_FIELD = 7
"""The value of `PointField.FLOAT32`."""
FLOAT32_BYTES = 4
ON_DARK_BACKGROUND = (
    (60, 120, 255), (60, 160, 255), (80, 190, 240), (75, 78, 88), (245, 130, 130), (255, 85, 95), (255, 45, 80),
)  # fmt: skip
"""The palette for a radar's points in RViz. Still points are dim, so that people stand out from the furniture."""


def cloud_message(header: Header, names: Sequence[str], points: Float[np.ndarray, "point field"]) -> Message:
    """A `PointCloud2` with a float32 field for each named column."""
    fields = [
        make("sensor_msgs/msg/PointField", name=name, offset=FLOAT32_BYTES * column, datatype=FLOAT32_FIELD, count=1)
        for column, name in enumerate(names)
    ]
    return make(
        "sensor_msgs/msg/PointCloud2",
        header=header_message(header),
        height=1,
        width=len(points),
        fields=fields,
        point_step=FLOAT32_BYTES * len(names),
        row_step=FLOAT32_BYTES * points.size,
        data=flat_bytes(points.astype("<f4")),
        is_dense=bool(np.isfinite(points).all()),
    )


def coloured_cloud_message(header: Header, points: RadarPoints) -> Message:
    """A radar's points with their velocity as a colour, since none of RViz's colour maps is dim in its middle."""
    red, green, blue = velocity_colours(points.velocity_mps, ON_DARK_BACKGROUND).astype("<u4").T
    # By PCL's convention, the three bytes are packed into the bits of a float32.
    rgb = (red << 16 | green << 8 | blue).astype("<u4").view("<f4")
    return cloud_message(header, ("x", "y", "z", "rgb"), np.column_stack([points.xyz_m.astype("<f4"), rgb]))


def image_message(header: Header, pixels: UInt8[np.ndarray, "row column 3"], encoding: str) -> Message:
    height, width, _ = pixels.shape
    return make(
        "sensor_msgs/msg/Image",
        header=header_message(header),
        height=height,
        width=width,
        encoding=encoding,
        step=3 * width,
        data=flat_bytes(pixels),
    )


def camera_info_message(header: Header, lens: Lens) -> Message:
    return make(
        "sensor_msgs/msg/CameraInfo",
        header=header_message(header),
        height=lens.height_px,
        width=lens.width_px,
        distortion_model=lens.distortion_model,
        d=np.array(lens.distortion, float),
        k=lens.matrix.ravel(),
        r=np.eye(3).ravel(),
        p=np.column_stack([lens.matrix, np.zeros(3)]).ravel(),
    )


def lidar_message(header: Header, points: Float[np.ndarray, "point xyzi"]) -> Message:
    return cloud_message(header, ("x", "y", "z", "intensity"), points)


def cloud_reading(stamp_ns: int, points: Callable[[], Float[np.ndarray, "point xyzi"]]) -> Reading:
    """A LiDAR cloud. `points` is called only if someone needs the message."""

    def build(header: Header) -> Message:
        return lidar_message(header, points())

    return Reading(topics.LIDAR, Header(stamp_ns, LIDAR_FRAME), build)


def image_reading(side: str, stamp_ns: int, pixels: Callable[[], UInt8[np.ndarray, "row column rgb"]]) -> Reading:
    """A camera's image. `pixels` is called only if someone needs the message."""

    def build(header: Header) -> Message:
        return image_message(header, pixels(), "rgb8")

    return Reading(topics.image(side), Header(stamp_ns, CAMERA_FRAMES[side]), build)


def lens_reading(side: str, stamp_ns: int, lens: Lens) -> Reading:
    """The camera_info that goes with a camera's image."""

    def build(header: Header) -> Message:
        return camera_info_message(header, lens)

    return Reading(topics.camera_info(side), Header(stamp_ns, CAMERA_FRAMES[side]), build)
