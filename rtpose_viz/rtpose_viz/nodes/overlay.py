"""The overlay node: it draws the skeletons on both camera images. It needs a full ROS install."""

from functools import partial

import message_filters
import numpy as np
from cv_bridge import CvBridge, CvBridgeError
from jaxtyping import UInt8

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import ParameterValues
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.headers import read_header
from rtpose_core.messages.radar_info import read_info
from rtpose_core.messages.rig_description import read_rig_description
from rtpose_core.messages.sensors import image_message
from rtpose_core.messages.skeletons import read_labels
from rtpose_core.messages.transforms import read_transform
from rtpose_core.messages.typestore import Message
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import DEPTH, TF_DEPTH, ros_class
from rtpose_core.nodes.process import run_alone
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.rig.transforms import Transform, pose_between
from rtpose_viz.pictures.overlay import draw_people

PAIRING_QUEUE = 15
SLOP_PERIODS = 0.501
"""An image belongs to a radar frame whose stamp is within half a frame period."""
CHECK_VIEWERS_EVERY_S = 0.25


class OverlayNode(Node):
    """Pairs each image with the skeletons of its radar frame. It takes images only while someone watches.

    The cameras' places come from rig_description. `ros2 bag play` does not publish that, so /tf_static serves too.
    """

    def __init__(self, overrides: ParameterValues | None = None) -> None:
        super().__init__(NodeName.OVERLAY, overrides)
        self._overlays = {side: self.advertise(topics.overlay(side)) for side in topics.SIDES}
        self._rig_transforms: list[Transform] = []
        self._tf_static: dict[str, Transform] = {}
        """By child frame."""
        self._radar_period_s: float | None = None
        self._lenses: dict[str, Lens | None] = {}
        self._paired_inputs: dict[str, list[message_filters.Subscriber]] = {}
        self._bridge = CvBridge()
        self._drawn = 0
        self._not_drawn = 0

    def subscribe_to_inputs(self) -> None:
        self.listen(topics.RIG_DESCRIPTION, self._on_rig_description)
        self.listen(topics.TF_STATIC, self._on_tf_static, TF_DEPTH)
        self.listen(topics.INFO, self._on_radar_info)
        for side in topics.SIDES:
            self.listen(topics.camera_info(side), partial(self._on_camera_info, side))

    def start(self) -> None:
        self.every(CHECK_VIEWERS_EVERY_S, self._follow_viewers)
        self.report_diagnostics()

    def _on_rig_description(self, message: Message) -> None:
        self._rig_transforms = read_rig_description(message).fixed_transforms()

    def _on_tf_static(self, message: Message) -> None:
        for stamped in message.transforms:
            try:
                self._tf_static[stamped.child_frame_id] = read_transform(stamped)
            except InputError as error:  # it may be a frame of the robot that has nothing to do with the rig
                self.get_logger().warning(str(error))

    def _on_radar_info(self, message: Message) -> None:
        period_s = read_info(message).radar.frame_period_s
        if period_s != self._radar_period_s:
            self._radar_period_s = period_s
            for side in topics.SIDES:  # `_follow_viewers` starts them again, with the new period
                self._stop_pairing(side)

    def _on_camera_info(self, side: str, message: Message) -> None:
        self._lenses[side] = read_camera_info(message, topics.camera_info(side).name)

    def _follow_viewers(self) -> None:
        for side, publisher in self._overlays.items():
            if publisher.subscribers == 0:
                self._stop_pairing(side)
            elif side not in self._paired_inputs and self._radar_period_s is not None:
                self._start_pairing(side, slop_s=SLOP_PERIODS * self._radar_period_s)

    def _start_pairing(self, side: str, slop_s: float) -> None:
        subscribers = [
            message_filters.Subscriber(self, ros_class(topic.typename), topic.name, qos_profile=DEPTH)
            for topic in (topics.image(side), topics.SKELETONS)
        ]
        synchronizer = message_filters.ApproximateTimeSynchronizer([], PAIRING_QUEUE, slop_s)

        def clear_queue_if_time_went_back(message: Message, index: int) -> None:
            """After a bag loops, the synchronizer would keep its old, later stamps and throw away each new one."""
            queue = synchronizer.queues[index]
            if any(stamp_ns > read_header(message).stamp_ns for stamp_ns in queue):
                queue.clear()

        # Callbacks run in the order of their registration, so these come before the synchronizer's own.
        for index, subscriber in enumerate(subscribers):
            subscriber.registerCallback(clear_queue_if_time_went_back, index)
        synchronizer.connectInput(subscribers)
        synchronizer.registerCallback(self._on_pair, side)
        self._paired_inputs[side] = subscribers

    def _stop_pairing(self, side: str) -> None:
        for subscriber in self._paired_inputs.pop(side, []):
            self.destroy_subscription(subscriber.sub)

    def _on_pair(self, image: Message, skeletons: Message, side: str) -> None:
        try:
            picture = self._drawn_picture(image, skeletons, side)
        except (CvBridgeError, InputError) as error:
            self._not_drawn += 1
            warning = f"nothing is drawn on {topics.image(side).name}: {error}"
            self.get_logger().warning(warning, throttle_duration_sec=10)
            return
        self._overlays[side].publish(image_message(read_header(image), picture, "bgr8"))
        self._drawn += 1

    def _drawn_picture(self, image: Message, skeletons: Message, side: str) -> UInt8[np.ndarray, "row column bgr"]:
        lens = self._lenses.get(side)
        if lens is None:
            raise InputError(f"{topics.camera_info(side).name} has no calibration")
        lens.check_size(image.width, image.height, f"the {side} camera")
        transforms = self._rig_transforms or self._tf_static.values()
        to_camera = pose_between(transforms, skeletons.header.frame_id, image.header.frame_id)
        if to_camera is None:
            raise InputError(f"nothing says where {image.header.frame_id!r} sits; add the camera to the rig file")
        picture = np.array(self._bridge.imgmsg_to_cv2(image, "bgr8"))
        draw_people(picture, read_labels(skeletons, topics.SKELETONS.name).people, to_camera, lens)
        return picture

    def awaited_input(self) -> str:
        if self._radar_period_s is None:
            return self.why_silent(topics.INFO)
        return f"{topics.SKELETONS.name} and camera images, or nobody watches"

    def counts(self) -> Counts:
        return Counts(self._drawn, {Loss.NOT_DRAWN: self._not_drawn})


def main() -> None:
    run_alone(OverlayNode)


if __name__ == "__main__":
    main()
