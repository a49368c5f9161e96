"""The pose node's topics for the rest of a robot: `people` and its standard forms, in the target frame."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Estimate, Header
from rtpose_core.frames.placed_people import PlacedPeople
from rtpose_core.graph.outputs import Output
from rtpose_core.graph.parameters import PoseParameters
from rtpose_core.graph.placer import Placer
from rtpose_core.messages.humans import body_frames_message, tracked_bodies_message
from rtpose_core.messages.people import MESSAGE_BUILDERS
from rtpose_core.messages.typestore import Message
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.endpoints import TF_DEPTH, is_installed
from rtpose_core.nodes.tf_listener import NO_TF, TfListener
from rtpose_core.rig.tf_tree import Matrix, TfSample, TfTree
from rtpose_core.rig.transforms import Mount, Transform, frame_names
from rtpose_core.topics import Topic

CHECK_EVERY_S = 1.0


class PeopleTopics:
    """Publishes each estimate as soon as its transform is known: from the network's thread, or from TF's."""

    def __init__(
        self, node: Node, settings: PoseParameters, message_output: Output[Topic, Callable[[], Message]]
    ) -> None:
        """`message_output` also gets every topic, with the function that builds its message."""
        self._node = node
        self._settings = settings
        self._message_output = message_output
        self._publishers = {topic: node.advertise(topic) for topic in MESSAGE_BUILDERS if is_installed(topic)}
        if settings.publish_humans:
            self._advertise_humans()

        self._lock = threading.Lock()
        """For the tree and the placer."""
        self._tree = TfTree()
        self._placer = Placer(self._tree)
        self._rig_frames: set[str] | None = None
        """None until the rig has described itself, which `ros2 bag play` never does."""
        self._mount: Mount | None = None
        self._gets_recorded_tf = False
        self._latest_header: Header | None = None
        self._latest_placed: PlacedPeople | None = None
        self._has_told_of_overruling = False
        self._tf = TfListener(node, self.add_tf)
        self._listen_to_what_is_needed()
        node.every(CHECK_EVERY_S, self._check_transforms)

    def _advertise_humans(self) -> None:
        missing = [topic.package for topic in (topics.TRACKED_BODIES, topics.TF) if not is_installed(topic)]
        if missing:
            raise InputError(f"publish_humans needs {' and '.join(missing)}: install and source what is missing")
        self._node.advertise(topics.TRACKED_BODIES)
        self._node.advertise(topics.TF, TF_DEPTH)

    # Where things are

    def set_rig(self, transforms: Sequence[Transform], *, with_recorded_tf: bool = False) -> None:
        """`with_recorded_tf` says that `add_tf` will be given the TF of a bag."""
        with self._lock:
            self._tree.set_rig(transforms, rig_wins=self._settings.publish_tf)
            self._rig_frames = frame_names(transforms)
        self._gets_recorded_tf = with_recorded_tf
        self.check(self._settings)
        self._listen_to_what_is_needed()

    def set_mount(self, mount: Mount) -> None:
        """The mount says which way is up. It also stands in for a rig that has not described itself."""
        with self._lock:
            self._mount = mount
            if self._rig_frames is None:
                radar = Transform(self._settings.base_frame, self._settings.radar_frame, mount.matrix)
                self._tree.set_rig([radar], rig_wins=False)

    def add_tf(self, samples: Sequence[TfSample]) -> None:
        with self._lock:
            self._tree.add(samples)
            self._publish_what_is_placed(time.monotonic())

    def fixed_pose(self, source: str, target: str) -> Matrix:
        """That of `TfTree`, from any thread."""
        with self._lock:
            return self._tree.fixed_pose(source, target)

    def check(self, settings: PoseParameters) -> None:
        """Refuse a target frame that can never be known."""
        if not settings.target_frame or self._rig_frames is None or self._tf.can_hear or self._gets_recorded_tf:
            return
        if settings.target_frame not in self._rig_frames:
            raise InputError(
                f"target_frame is {settings.target_frame}, which is not among the rig's own frames "
                f"({', '.join(sorted(self._rig_frames))}). {NO_TF}"
            )

    def apply(self, settings: PoseParameters) -> None:
        self._settings = settings
        self._listen_to_what_is_needed()

    def _listen_to_what_is_needed(self) -> None:
        settings = self._settings
        is_moved = settings.target_frame not in ("", settings.radar_frame)
        with self._lock:
            is_settled = self._tree.is_settled_by_rig(settings.radar_frame, settings.target_frame)
        self._tf.listen(to_static=is_moved or bool(settings.odometry_topic), to_moving=is_moved and not is_settled)

    def _check_transforms(self) -> None:
        """Deadlines also pass while no frame comes."""
        header = self._latest_header
        if header is None:
            return
        with self._lock:
            self._publish_what_is_placed(time.monotonic())
            overruled = self._tree.overruled(header.frame_id, header.stamp_ns)
        if overruled and not self._has_told_of_overruling:
            self._has_told_of_overruling = True
            self._node.get_logger().warning(
                f"{overruled}. To use TF's, set publish_tf to false; if that is another radar, rename radar_frame"
            )

    # Publishing

    def submit(self, estimate: Estimate) -> None:
        """This never waits for a transform. The mount must have been set."""
        assert self._mount is not None
        now_s = time.monotonic()
        with self._lock:
            self._latest_header = estimate.header
            self._placer.add(estimate, self._mount, deadline_s=now_s + self._settings.transform_timeout)
            self._publish_what_is_placed(now_s)

    def pause(self) -> None:
        """Nothing that waits is published later. REP-155's listeners keep a body until a list lacks it."""
        with self._lock:
            self._placer.clear()
            if self._settings.publish_humans and self._latest_placed:
                self._publish_humans(replace(self._latest_placed, people=()))

    def close(self) -> None:
        """What still waits is counted as dropped."""
        self._tf.close()
        with self._lock:
            self._publish_what_is_placed(now_s=math.inf)

    def _publish_what_is_placed(self, now_s: float) -> None:
        for placed in self._placer.take_placed(self._settings.target_frame, now_s):
            self._latest_placed = placed
            for topic, publisher in self._publishers.items():
                build = partial(MESSAGE_BUILDERS[topic], placed)
                publisher.publish_if_subscribed(build)
                self._message_output.send(topic, build)
            if self._settings.publish_humans:
                self._publish_humans(placed)

    def _publish_humans(self, placed: PlacedPeople) -> None:
        """The frames go first, so that a listener can look up a body as soon as it hears of it."""
        namespace = self._node.get_namespace()
        if placed.people:
            self._node.advertise(topics.TF).publish_if_subscribed(partial(body_frames_message, placed, namespace))
        tracked = self._node.advertise(topics.TRACKED_BODIES)
        tracked.publish_if_subscribed(partial(tracked_bodies_message, placed, namespace))

    # Diagnostics

    @property
    def dropped(self) -> int:
        return self._placer.dropped

    def problem(self) -> str:
        problem = self._placer.problem
        if problem and not (self._tf.can_hear or self._gets_recorded_tf):
            return f"{problem}. {NO_TF}"
        return problem
