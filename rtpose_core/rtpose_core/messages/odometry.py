"""nav_msgs/Odometry, for bags and for the live graph alike."""

from collections.abc import Callable
from dataclasses import replace

from rtpose_core import topics
from rtpose_core.frames.frames import Header
from rtpose_core.frames.odometry import OdometrySample, Vector
from rtpose_core.messages.headers import header_message, read_header
from rtpose_core.messages.typestore import Message, make


def odometry_message(sample: OdometrySample) -> Message:
    """Its covariances are zero, which means unknown."""
    x, y, z, w = sample.quaternion
    pose = make(
        "geometry_msgs/msg/Pose",
        position=_xyz_message("Point", sample.position_m),
        orientation=make("geometry_msgs/msg/Quaternion", x=x, y=y, z=z, w=w),
    )
    twist = make(
        "geometry_msgs/msg/Twist",
        linear=_xyz_message("Vector3", sample.linear_mps),
        angular=_xyz_message("Vector3", sample.angular_radps),
    )
    return make(
        topics.ODOMETRY.typename,
        header=header_message(Header(sample.stamp_ns, sample.parent)),
        child_frame_id=sample.child,
        pose=make("geometry_msgs/msg/PoseWithCovariance", pose=pose),
        twist=make("geometry_msgs/msg/TwistWithCovariance", twist=twist),
    )


def read_odometry(message: Message) -> OdometrySample:
    """A leading slash in a frame's name means nothing."""
    header = read_header(message)
    pose = message.pose.pose
    twist = message.twist.twist
    return OdometrySample(
        stamp_ns=header.stamp_ns,
        parent=header.frame_id.lstrip("/"),
        child=message.child_frame_id.lstrip("/"),
        position_m=_read_xyz(pose.position),
        quaternion=(*_read_xyz(pose.orientation), pose.orientation.w),
        linear_mps=_read_xyz(twist.linear),
        angular_radps=_read_xyz(twist.angular),
    )


def renamed_odometry(message: Message, new_name: Callable[[str], str], shift_ns: int = 0) -> Message:
    """The message with other names for its two frames, and its stamp that much later."""
    sample = read_odometry(message)
    header = header_message(Header(sample.stamp_ns + shift_ns, new_name(sample.parent)))
    return replace(message, header=header, child_frame_id=new_name(sample.child))


def _xyz_message(kind: str, vector: Vector) -> Message:
    x, y, z = vector
    return make(f"geometry_msgs/msg/{kind}", x=x, y=y, z=z)


def _read_xyz(message: Message) -> Vector:
    return message.x, message.y, message.z
