"""What the tensor and pose nodes share: they work on one stream of frames, as radar/info describes it."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any, Generic, TypeVar

from rtpose_core.frames.frames import RadarFrame, RadarTensor
from rtpose_core.graph.worker import Worker
from rtpose_core.messages import topics
from rtpose_core.messages.diagnostics import Counts, Loss
from rtpose_core.messages.topics import Topic
from rtpose_core.messages.typestore import deserialized
from rtpose_core.nodes.base import Node
from rtpose_core.nodes.info_watch import InfoWatch
from rtpose_core.rig.radar import AnyInfo

Item = TypeVar("Item", bound=RadarFrame | RadarTensor)

EARLY_FRAMES, EARLY_BYTES = 100, 2**29
"""How much is kept of what arrives while a node waits for radar/info, or warms up."""
SETTLING_FRAMES = 8
"""Even a node that is ready takes long over its first large messages, whose memory is new."""
LARGE_DEPTH = 10
"""Small messages may come in a burst. Large ones are slow to take, so a long queue of them would make results late."""


class StageNode(Node, Generic[Item]):
    """Beside the rig it is handed frames in memory. Alone, it subscribes from its first moment."""

    def __init__(self, name: str, used: tuple[str, ...], overrides: Mapping[str, Any] | None) -> None:
        super().__init__(name, used, overrides)
        self.info: AnyInfo | None = None
        """The latest."""
        self.frames = 0
        self.losses = Counter[Loss]()
        self._first_info: AnyInfo | None = None
        self._configured: AnyInfo | None = None
        self._watch: InfoWatch | None = None
        self._gaps = self.frame_gaps()
        self._has_heard = False
        self._worker: Worker[tuple[AnyInfo | None, Item]] = Worker(name, self._run, self.fail, paused=True)

    def input_topic(self, info: AnyInfo) -> Topic:
        raise NotImplementedError

    def read(self, message: Any) -> Item:
        raise NotImplementedError

    def configure(self, info: AnyInfo) -> None:
        """Get ready for this radar. It may take seconds."""
        raise NotImplementedError

    def work(self, item: Item) -> None:
        raise NotImplementedError

    def feed_in_memory(self, info: AnyInfo) -> None:
        self._prepare(info)
        self.set_info(info)

    def subscribe(self, *inputs: Topic) -> None:
        self._watch = self._watch or InfoWatch(self, self.set_info)
        for topic in inputs:
            if topic not in self.inlets:
                depth = LARGE_DEPTH if topic in (topics.ADC, topics.TENSOR) else EARLY_FRAMES
                self.listen_to_bytes(topic, partial(self._on_bytes, topic), depth)

    def set_info(self, info: AnyInfo) -> None:
        """It holds for the frames that are submitted from now on, and the first also for those before it."""
        self.info = info
        if self._first_info is None:
            self._first_info = info
            self._worker.resume_after(partial(self._prepare, info))

    def _on_bytes(self, topic: Topic, data: bytes) -> None:
        if not self._has_heard:
            self._has_heard = True
            frames = SETTLING_FRAMES if self.was_awaited else EARLY_FRAMES
            self._worker.allow_backlog(min(frames, EARLY_BYTES // max(len(data), 1)))
            self.losses[Loss.BEFORE_LISTENING] = self.inlets[topic].sent_before
        self.submit(self.read(deserialized(data, topic)))

    def submit(self, item: Item) -> None:
        if self._in_conflict:
            self.losses[Loss.TWO_RIGS] += 1
            return
        self._gaps.saw(item.number)
        if isinstance(item, RadarFrame) and not item.complete:
            self.losses[Loss.INCOMPLETE] += 1
        else:
            self._worker.submit((self.info, item))

    @property
    def _in_conflict(self) -> bool:
        return self._watch is not None and self._watch.in_conflict

    def busy(self) -> bool:
        return self._worker.backlog > 0

    def _prepare(self, info: AnyInfo | None) -> None:
        if info is not None and info is not self._configured:
            if info != self._configured:
                self.configure(info)
            self._configured = info

    def _run(self, job: tuple[AnyInfo | None, Item]) -> None:
        info, item = job
        self._prepare(info or self._first_info)
        self.work(item)

    def needed_topics(self) -> list[Topic] | None:
        if self.info is None or self._configured is None or self._in_conflict:
            return None
        return [self.input_topic(self.info)]

    def start(self) -> None:
        self.report_health(self._awaited, self._counts)
        self.report_readiness()

    def _awaited(self) -> str:
        return self.why_silent(self.input_topic(self.info) if self.info else topics.INFO)

    def close(self) -> None:
        self._worker.close()

    def problem(self) -> str:
        return f"two rigs publish different {topics.INFO.name}; stop one of them" if self._in_conflict else ""

    def _counts(self) -> Counts:
        losses = {
            Loss.TOO_SLOW: self._worker.dropped,
            Loss.NOT_READY: self._worker.dropped_while_paused,
            Loss.NEVER_ARRIVED: self._gaps.missing,
            **self.losses.copy(),
        }
        return Counts(self.frames, losses, self._worker.latencies_s.copy(), problem=self.problem())
