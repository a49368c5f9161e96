"""What the tensor and pose nodes share: each works on the frames of the radar that radar/info describes."""

from abc import ABC, abstractmethod
from collections import Counter
from functools import partial
from typing import Generic, TypeVar

from rtpose_core import topics
from rtpose_core.frames.frames import RadarFrame, RadarTensor
from rtpose_core.graph.node_names import NodeName
from rtpose_core.graph.parameters import ParameterValues
from rtpose_core.graph.worker import Worker
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.typestore import Message, deserialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.info_watch import InfoWatch
from rtpose_core.rig.radar import AnyInfo
from rtpose_core.topics import Topic

Item = TypeVar("Item", bound=RadarFrame | RadarTensor)

# How much a node keeps of what arrives while it waits for radar/info, or warms up.
EARLY_FRAMES = 100
EARLY_BYTES = 2**29
SETTLING_FRAMES = 8
"""A node that was ready keeps only this many. Its first large messages are still slow, since their memory is new."""

LARGE_TOPICS = (topics.ADC, topics.TENSOR)
LARGE_DEPTH = 10
"""Large messages are slow to take, so a long queue of them would make results late. Small ones may come in a burst."""


class StageNode(Node, ABC, Generic[Item]):
    """A node that works on each frame on a thread of its own, and drops the oldest if it falls behind.

    Frames come from a topic after `subscribe_to_inputs`. Or they come in memory, through `submit`, after `prepare`.
    """

    def __init__(self, name: NodeName, overrides: ParameterValues | None) -> None:
        super().__init__(name, overrides)
        self.frames = 0
        """How many frames have given a result."""
        self.losses = Counter[Loss]()
        self._first_info: AnyInfo | None = None
        self._latest_info: AnyInfo | None = None
        self._configured_info: AnyInfo | None = None
        self._info_watch: InfoWatch | None = None
        self._gaps = self.frame_gap_counter()
        self._has_had_message = False
        self._worker: Worker[tuple[AnyInfo | None, Item]] = Worker(name, self._run, self.fail, paused=True)

    @abstractmethod
    def possible_inputs(self) -> tuple[Topic, ...]:
        """The topics on which frames may come. The node subscribes before it knows the radar, so as to miss none."""

    @abstractmethod
    def input_topic(self, info: AnyInfo) -> Topic:
        """The topic on which this radar's frames come."""

    @abstractmethod
    def read(self, message: Message) -> Item:
        """The frame in a message of an input topic."""

    @abstractmethod
    def configure(self, info: AnyInfo) -> None:
        """Get ready for this radar. It may take seconds."""

    @abstractmethod
    def work(self, item: Item) -> None:
        """Turn one frame into results, and publish them."""

    def subscribe_to_inputs(self) -> None:
        self._info_watch = InfoWatch(self, self.set_info)
        for topic in self.possible_inputs():
            depth = LARGE_DEPTH if topic in LARGE_TOPICS else EARLY_FRAMES
            self.listen_to_bytes(topic, partial(self._on_bytes, topic), depth)

    def prepare(self, info: AnyInfo) -> None:
        """Get ready for this radar now, on the caller's thread."""
        self._configure_if_changed(info)
        self.set_info(info)

    def set_info(self, info: AnyInfo) -> None:
        """The info holds for the frames that are submitted from now on. The first also holds for earlier frames."""
        self._latest_info = info
        if self._first_info is None:
            self._first_info = info
            self._worker.resume_after(partial(self._configure_if_changed, info))

    def submit(self, item: Item) -> None:
        """Queue a frame. This never waits."""
        if self._rigs_disagree:
            self.losses[Loss.TWO_RIGS] += 1
            return
        self._gaps.add(item.number)
        if isinstance(item, RadarFrame) and not item.complete:
            self.losses[Loss.INCOMPLETE] += 1
        else:
            self._worker.submit((self._latest_info, item))

    @property
    def is_busy(self) -> bool:
        """Whether frames are queuing."""
        return self._worker.backlog > 0

    def start(self) -> None:
        self.report_diagnostics()
        self.report_readiness()

    def close(self) -> None:
        self._worker.close()

    def _on_bytes(self, topic: Topic, data: bytes) -> None:
        if not self._has_had_message:
            self._has_had_message = True
            frames = SETTLING_FRAMES if self.has_reported_ready else EARLY_FRAMES
            frames_that_fit = EARLY_BYTES // max(len(data), 1)
            self._worker.allow_backlog(min(frames, frames_that_fit))
            self.losses[Loss.BEFORE_LISTENING] = self.inputs[topic].sent_before
        self.submit(self.read(deserialized(data, topic)))

    def _run(self, job: tuple[AnyInfo | None, Item]) -> None:
        info, item = job
        self._configure_if_changed(info or self._first_info)
        self.work(item)

    def _configure_if_changed(self, info: AnyInfo | None) -> None:
        # This runs for each frame, and comparing two infos is slow. So the same object is not compared again.
        if info is None or info is self._configured_info:
            return
        if info != self._configured_info:
            self.configure(info)
        self._configured_info = info

    @property
    def _rigs_disagree(self) -> bool:
        return self._info_watch is not None and self._info_watch.in_conflict

    def needed_topics(self) -> list[Topic] | None:
        if self._latest_info is None or self._configured_info is None or self._rigs_disagree:
            return None
        return [self.input_topic(self._latest_info)]

    def awaited_input(self) -> str:
        if self._latest_info is None:
            return self.why_silent(topics.INFO)
        return self.why_silent(self.input_topic(self._latest_info))

    def problem(self) -> str:
        """What /diagnostics should warn of now, beside losses and silence."""
        if self._rigs_disagree:
            return f"two rigs publish different {topics.INFO.name}; stop one of them"
        return ""

    def counts(self) -> Counts:
        # The copies are needed because the worker's thread goes on counting.
        losses = {
            Loss.TOO_SLOW: self._worker.dropped,
            Loss.NOT_READY: self._worker.dropped_while_paused,
            Loss.NEVER_ARRIVED: self._gaps.missing,
            **self.losses.copy(),
        }
        return Counts(self.frames, losses, self._worker.latencies_s.copy(), problem=self.problem())
