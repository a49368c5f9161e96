"""The rig_tf node: it publishes the rig's frames on /tf_static. It needs tf2_msgs, from a full ROS install."""

from rtpose_core import topics
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import RigTfParameters
from rtpose_core.messages.rig_description import read_rig_description
from rtpose_core.messages.transforms import tf_message
from rtpose_core.messages.typestore import Message
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.process import run_alone


class RigTfNode(Node):
    """Turns rig_description into the same TF message that a bag gets.

    tf2_ros's static broadcaster is not used, because it ignores a new place for a frame that it has sent before.
    """

    def __init__(self) -> None:
        super().__init__(NodeName.RIG_TF)
        self.settings = self.declare_settings(RigTfParameters)

    def subscribe_to_inputs(self) -> None:
        if self.settings.publish_tf:
            self.listen(topics.RIG_DESCRIPTION, self._on_description)

    def _on_description(self, message: Message) -> None:
        transforms = read_rig_description(message).fixed_transforms()
        self.advertise(topics.TF_STATIC).publish(tf_message(self.now_ns(), transforms))


def main() -> None:
    run_alone(RigTfNode)


if __name__ == "__main__":
    main()
