"""nav_msgs/Odometry, for bags and for the live graph alike."""

from collections.abc import Callable
from dataclasses import replace

from rtpose_core import topics
from rtpose_core.frames.frames import Header
from rtpose_core.frames.odometry import OdometrySample
from rtpose_core.messages.geometry import pose_message, read_quaternion, read_xyz, vector_message
from rtpose_core.messages.headers import header_message, read_header
from rtpose_core.messages.typestore import Message, make


def odometry_message(sample: OdometrySample) -> Message:
    """Its covariances are zero, which means unknown."""
    pose = pose_message(sample.position_m, sample.quaternion)
    twist = make(
        "geometry_msgs/msg/Twist",
        linear=vector_message(sample.linear_mps),
        angular=vector_message(sample.angular_radps),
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
        position_m=read_xyz(pose.position),
        quaternion=read_quaternion(pose.orientation),
        linear_mps=read_xyz(twist.linear),
        angular_radps=read_xyz(twist.angular),
    )


def renamed_odometry(message: Message, new_name: Callable[[str], str], shift_ns: int = 0) -> Message:
    """The message with other names for its two frames, and its stamp that much later."""
    sample = read_odometry(message)
    header = header_message(Header(sample.stamp_ns + shift_ns, new_name(sample.parent)))
    return replace(message, header=header, child_frame_id=new_name(sample.child))
