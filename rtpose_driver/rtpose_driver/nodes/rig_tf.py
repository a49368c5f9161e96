"""Publishes the rig's frames on /tf_static. That needs tf2_msgs, from a full ROS install.

The one-process graph does it by itself. The rig_tf node does it for a rig node that runs alone, or that lacks tf2_msgs.
"""

from rtpose_core import topics
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import RigTfParameters
from rtpose_core.messages.rig_description import RigDescription, read_rig_description
from rtpose_core.messages.transforms import tf_message
from rtpose_core.messages.typestore import Message
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import is_installed
from rtpose_core.nodes.process import run_alone

CHECK_LISTENERS_EVERY_S = 2.0
NO_TF_FOR_LISTENER = (
    "RViz or another program listens to TF, and the rig's frames cannot be published, because tf2_msgs is not "
    "installed here. Run rtpose in a full ROS 2 install, or set RViz's fixed frame to the radar's"
)


class RigTfNode(Node):
    """Follows rig_description, so that a rig that is restarted with other places gets other frames."""

    def __init__(self) -> None:
        super().__init__(NodeName.RIG_TF)
        self.settings = self.declare_settings(RigTfParameters)

    def subscribe_to_inputs(self) -> None:
        if self.settings.publish_tf:
            self.listen(topics.RIG_DESCRIPTION, self._on_description)

    def _on_description(self, message: Message) -> None:
        publish_rig_frames(self, read_rig_description(message))


def publish_rig_frames(node: Node, rig: RigDescription) -> None:
    """Publish the same TF message that a bag gets. Without tf2_msgs, warn as soon as somebody waits for it.

    tf2_ros's static broadcaster is not used, because it ignores a new place for a frame that it has sent before.
    """
    if is_installed(topics.TF_STATIC):
        node.advertise(topics.TF_STATIC).publish(tf_message(node.now_ns(), rig.fixed_transforms()))
        return

    def warn_if_awaited() -> None:
        name = topics.TF_STATIC.name
        if node.count_subscribers(name) > 0 and node.count_publishers(name) == 0:
            node.get_logger().warning(NO_TF_FOR_LISTENER, once=True)

    node.every(CHECK_LISTENERS_EVERY_S, warn_if_awaited)


def main() -> None:
    run_alone(RigTfNode)


if __name__ == "__main__":
    main()
