"""Draws the skeletons on both camera images. It needs a full ROS install."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import message_filters
import numpy as np
from cv_bridge import CvBridge, CvBridgeError

from rtpose_core.errors import InputError
from rtpose_core.graph.parameters import FRAME_IDS, SOURCE
from rtpose_core.messages import topics
from rtpose_core.messages.conversions import read_header, read_labels
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.sensors import image_message
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.ports import DEPTH, ros_class
from rtpose_core.nodes.process import run_alone
from rtpose_core.rig.lens import Lens, read_camera_info
from rtpose_core.rig.transforms import CAMERA_FRAMES, RADAR_FRAME, pose_between
from rtpose_driver.playback.feeds import feed
from rtpose_viz.pictures.overlay import draw_people

QUEUE = 15
LOOK_EVERY_S = 0.25


class OverlayNode(Node):
    """It takes a camera's images only while someone watches that camera's overlay."""

    def __init__(self, overrides: Mapping[str, Any] | None = None) -> None:
        super().__init__("overlay", SOURCE + FRAME_IDS, overrides)
        source = feed(self.settings)
        poses = {side: pose_between(source.transforms, RADAR_FRAME, frame) for side, frame in CAMERA_FRAMES.items()}
        self._to_camera = {side: pose for side, pose in poses.items() if pose is not None}
        if not self._to_camera:
            raise InputError(f"the overlay needs a camera's place, and {source.name} has none; add it to the rig file")
        self._slop_s = 0.501 * source.info.radar.frame_period_s
        self._outlets = {side: self.outlet(topics.overlay(side)) for side in self._to_camera}
        self._inputs: dict[str, list[message_filters.Subscriber]] = {}
        self._lenses: dict[str, Lens | None] = {}
        self._bridge, self._drawn, self._refused = CvBridge(), 0, 0

    def start(self) -> None:
        for side in self._outlets:
            self.listen(topics.camera_info(side), partial(self._on_lens, side))
        self.every(LOOK_EVERY_S, self._follow_viewers)
        awaited = f"{topics.SKELETONS.name} and camera images, or nobody watches"
        self.report_health(lambda: awaited, lambda: Counts(self._drawn, {Loss.NOT_DRAWN: self._refused}))

    def _on_lens(self, side: str, message: Any) -> None:
        self._lenses[side] = read_camera_info(message, topics.camera_info(side).name)

    def _follow_viewers(self) -> None:
        for side, outlet in self._outlets.items():
            if not outlet.subscribers:
                for subscriber in self._inputs.pop(side, ()):
                    self.destroy_subscription(subscriber.sub)
            elif side not in self._inputs:
                self._inputs[side] = self._synchronized(side)

    def _synchronized(self, side: str) -> list[message_filters.Subscriber]:
        inputs = [
            message_filters.Subscriber(self, ros_class(topic.typename), topic.name, qos_profile=DEPTH)
            for topic in (topics.image(side), topics.SKELETONS)
        ]
        pairs = message_filters.ApproximateTimeSynchronizer([], QUEUE, self._slop_s)

        def forget_the_future(message: Any, index: int) -> None:
            """After a bag loops, the synchronizer would keep its old stamps and throw away each new one."""
            if any(stamp_ns > read_header(message).stamp_ns for stamp_ns in pairs.queues[index]):
                pairs.queues[index].clear()

        for index, subscriber in enumerate(inputs):
            subscriber.registerCallback(forget_the_future, index)
        pairs.connectInput(inputs)
        pairs.registerCallback(self._draw, side)
        return inputs

    def _draw(self, image: Any, skeletons: Any, side: str) -> None:
        name, lens = topics.image(side).name, self._lenses.get(side)
        try:
            if not lens:
                raise InputError(f"{topics.camera_info(side).name} has no calibration")
            lens.check_size(image.width, image.height, f"the {side} camera")
            picture = np.array(self._bridge.imgmsg_to_cv2(image, "bgr8"))
            draw_people(picture, read_labels(skeletons, topics.SKELETONS.name).people, self._to_camera[side], lens)
        except (CvBridgeError, InputError) as error:
            self._refused += 1
            self.get_logger().warning(f"nothing is drawn on {name}: {error}", throttle_duration_sec=10)
            return
        self._outlets[side].send(image_message(read_header(image), picture, "bgr8"))
        self._drawn += 1


def main() -> None:
    run_alone(OverlayNode)


if __name__ == "__main__":
    main()
