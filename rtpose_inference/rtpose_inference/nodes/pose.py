"""The pose node: it turns tensors into tracked skeletons, their markers and the people topics."""

import time
from collections.abc import Callable
from functools import partial

from rtpose_core import topics
from rtpose_core.errors import InputError
from rtpose_core.frames.frames import Estimate, RadarTensor
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.outputs import Output
from rtpose_core.graph.parameters import ParameterValues, PoseParameters, number_or_none
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.markers import markers_message
from rtpose_core.messages.rig_description import read_rig_description
from rtpose_core.messages.skeletons import skeletons_message
from rtpose_core.messages.tensors import read_tensor, tensor_topic
from rtpose_core.messages.typestore import Message
from rtpose_core.nodes.lifecycle import Pausable
from rtpose_core.nodes.parameters import SettingsWatch, declare
from rtpose_core.nodes.process import run_alone
from rtpose_core.nodes.stage import StageNode
from rtpose_core.people.skeleton import Labels
from rtpose_core.progress import note
from rtpose_core.rig.early_info import can_be_judged, is_same_radar
from rtpose_core.rig.radar import AnyInfo
from rtpose_core.topics import Topic
from rtpose_inference.models.card import DEFAULT_MODEL, read_any_card, why_not_served
from rtpose_inference.models.odometry_use import check_uses_odometry
from rtpose_inference.nodes.odometry_input import OdometryInput
from rtpose_inference.nodes.people_topics import PeopleTopics
from rtpose_inference.runtime.pipeline import PosePipeline, open_estimator
from rtpose_inference.runtime.warning_log import WarningLog

WARNINGS_EVERY_S = 1.0


class PoseNode(StageNode[RadarTensor], Pausable):
    """Runs a `PosePipeline` on each tensor. If the default model cannot serve the radar, it says so and is silent."""

    def __init__(self, overrides: ParameterValues | None = None) -> None:
        super().__init__(NodeName.POSE, overrides)
        self.settings = PoseParameters.of(self.given_parameters)
        self._model = self.settings.model or DEFAULT_MODEL
        self._card = read_any_card(self._model)
        if self.settings.threshold == "":  # ROS's tools then show the number in force, and can set another
            self.settings = self.settings.model_copy(update={"threshold": self._card.decoding.threshold})
        declare(self, self.settings)

        self.estimate_output: Output[Estimate] = Output()
        self.message_output: Output[Topic, Callable[[], Message]] = Output()
        """The skeletons and the people topics, each with the function that builds its message."""
        self._skeletons = self.advertise(topics.SKELETONS)
        self._skeleton_markers = self.advertise(topics.SKELETON_MARKERS)
        self.people = PeopleTopics(self, self.settings, self.message_output)
        self.odometry: OdometryInput | None = None
        if self.settings.odometry_topic:
            check_uses_odometry(self._card, self._model)
            self.odometry = OdometryInput(self, topics.odometry(self.settings.odometry_topic), self.people.fixed_pose)

        self._grid = self._card.grid
        """The grid that tensors must be on. It is adjusted to the radar's mount, once that is known."""
        self._tensor_topic = tensor_topic(self._grid)
        self._pipeline: PosePipeline | None = None
        self._info: AnyInfo | None = None
        self._why_not_served = ""
        self._caveats_told: set[str] = set()
        self._warnings: list[str] = []
        self._warning_log = WarningLog(self.get_logger().warning)
        self._next_warnings_s = 0.0
        self._frames_while_paused = 0
        SettingsWatch(self, self.settings, self.people.check, self._change_settings)
        self.offer_lifecycle(autostart=self.settings.autostart)

    def subscribe_to_inputs(self) -> None:
        super().subscribe_to_inputs()
        self.listen(topics.RIG_DESCRIPTION, self._on_rig_description)
        if self.odometry:
            self.odometry.subscribe()

    def _on_rig_description(self, message: Message) -> None:
        self.people.set_rig(read_rig_description(message).fixed_transforms())

    def _change_settings(self, settings: PoseParameters) -> None:
        """The network's thread takes up a new threshold at its next frame."""
        self.settings = settings
        self.people.apply(settings)

    def on_pause(self) -> None:
        self.people.pause()

    def close(self) -> None:
        super().close()
        self.people.close()

    def possible_inputs(self) -> tuple[Topic, ...]:
        return (self._tensor_topic,)

    def input_topic(self, info: AnyInfo) -> Topic:  # noqa: ARG002
        return self._tensor_topic

    def read(self, message: Message) -> RadarTensor:
        return read_tensor(message)

    def configure(self, info: AnyInfo) -> None:
        """While the radar stays the same, so does the pipeline, with its remembered frames and people's ids."""
        self._check_radar(info)
        if self._why_not_served:
            self._pipeline = None
        elif self._pipeline is None or self._info is None or not is_same_radar(info, self._info):
            estimator = open_estimator(self._model, self.settings.device)
            estimator.warm_up()
            self._pipeline = PosePipeline(estimator)
        self._info = info
        self._grid = self._card.grid_for(info.radar)
        self.people.set_mount(info.radar.mount)

    def _check_radar(self, info: AnyInfo) -> None:
        """Only a model that the user named stops the run if it cannot serve."""
        remarks = []
        if not self.settings.model:
            self._why_not_served = why_not_served(self._card, info.radar, topics.INFO.name)
            remarks.append(self._why_not_served)
        elif can_be_judged(info):
            self._card.check_radar(info.radar, topics.INFO.name)
            remarks += self._card.caveats(info)
        for remark in remarks:
            if remark and remark not in self._caveats_told:
                self._caveats_told.add(remark)
                note(remark)

    def work(self, item: RadarTensor) -> None:
        if self._pipeline is None:
            self.estimate_output.send(Estimate(item.header, item.number, ()))  # the report and the view go on
            return
        if not self.is_active:
            self._pipeline.estimator.reset()  # someone who rests may leave meanwhile
            self._frames_while_paused += 1
            return
        if item.grid != self._grid:
            raise InputError(
                f"{self._tensor_topic.name} is not on the grid that this model needs for this radar; "
                f"set the tensor node's grid parameter to {self._grid.model_dump_json()}"
            )
        self._pipeline.set_threshold(number_or_none(self.settings.threshold))
        twist = self.odometry.twist_at(item.header) if self.odometry else None
        estimate = self._pipeline(item, twist)
        if self.is_active:  # it may have been paused while the network ran
            self._publish(estimate)
        if time.monotonic() >= self._next_warnings_s:
            self._next_warnings_s = time.monotonic() + WARNINGS_EVERY_S
            self._warnings = self._pipeline.warnings()
            self._warning_log.add(self._warnings)

    def _publish(self, estimate: Estimate) -> None:
        build_skeletons = partial(skeletons_message, estimate.header, Labels(estimate.people))
        self._skeletons.publish(build_skeletons())
        self.message_output.send(topics.SKELETONS, build_skeletons)
        self.people.submit(estimate)
        self._skeleton_markers.publish(markers_message(estimate.header, estimate.people))
        self.estimate_output.send(estimate)
        self.frames += 1

    @property
    def why_no_model(self) -> str:
        """Empty unless the default model has turned out not to serve the radar. Estimates then mean nothing."""
        return self._why_not_served

    def problem(self) -> str:
        problems = [self._why_not_served or super().problem() or self.people.problem()]
        if self.odometry and self.is_active:
            problems.append(self.odometry.problem())
        return "; ".join(problem for problem in problems if problem)

    def counts(self) -> Counts:
        counts = super().counts()
        extra = {"paused_frames": self._frames_while_paused}
        if self.odometry:
            extra["frames_without_odometry"] = self.odometry.frames_without
        return counts._replace(
            losses={**counts.losses, Loss.NO_TRANSFORM: self.people.dropped},
            extra=extra,
            caveat=" ".join(self._warnings),
            is_paused=not self.is_active,
        )


def main() -> None:
    run_alone(PoseNode)


if __name__ == "__main__":
    main()
