"""Publishes the rig's frames on /tf_static. It needs a full ROS install."""

from geometry_msgs.msg import Quaternion, TransformStamped, Vector3
from tf2_ros import StaticTransformBroadcaster
from tf_transformations import quaternion_from_matrix, translation_from_matrix

from rtpose_core.graph.parameters import FRAME_IDS, SOURCE
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.process import run_alone
from rtpose_core.rig.transforms import Transform
from rtpose_driver.playback.feeds import feed, named_transforms


class RigTfNode(Node):
    def __init__(self) -> None:
        super().__init__("rig_tf", ("publish_tf", *SOURCE, *FRAME_IDS))
        if self.settings.publish_tf:
            transforms = named_transforms(feed(self.settings), self.settings)
            self._broadcaster = StaticTransformBroadcaster(self)
            self._broadcaster.sendTransform([self._message(transform) for transform in transforms])

    def _message(self, transform: Transform) -> TransformStamped:
        message = TransformStamped(child_frame_id=transform.child)
        message.header.stamp, message.header.frame_id = self.get_clock().now().to_msg(), transform.parent
        # rclpy serializes anything but a Python float wrongly.
        x, y, z = map(float, translation_from_matrix(transform.matrix))
        message.transform.translation = Vector3(x=x, y=y, z=z)
        x, y, z, w = map(float, quaternion_from_matrix(transform.matrix))
        message.transform.rotation = Quaternion(x=x, y=y, z=z, w=w)
        return message


def main() -> None:
    run_alone(RigTfNode)
