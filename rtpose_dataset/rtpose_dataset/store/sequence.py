"""A sequence is the tensors of one recording with their labels, whether stored or computed as they are read."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple, Self

from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.frames.data_health import HealthLog
from rtpose_core.frames.frames import RadarTensor
from rtpose_core.frames.grid import Grid, Levelled
from rtpose_core.people.skeleton import Labels
from rtpose_core.rig.radar import AnyRadar, Radar
from rtpose_core.schema import Frozen
from rtpose_driver.metadata import FrameSpans, Metadata
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import Source
from rtpose_processing.processor import Processor

PAST_S = 12.0
"""Frames up to this long before the selected ones are read too. It covers any model's memory, and the tracker's."""


class SequenceInfo(Frozen):
    """Which recording a sequence was made from."""

    name: str
    fingerprint: str
    radar: AnyRadar
    simulated: bool
    metadata: Metadata
    withheld_frames: int = Field(default=0, ge=0)
    """How many frames were left out because their ADC cannot be trusted. A source knows it once it has been read."""


class Example(NamedTuple):
    """One frame of a sequence."""

    tensor: RadarTensor
    labels: Labels | None


class LabelledSequence(ABC):
    """What training and evaluation read. `only` selects a part of it, such as the frames for validation."""

    grid: Grid
    spans: FrameSpans | None = None
    """The selected frames, or None for all. Only they have labels, and only they and their past are read."""

    @property
    @abstractmethod
    def info(self) -> SequenceInfo: ...

    @abstractmethod
    def __len__(self) -> int:
        """How many frames the whole sequence has."""

    @abstractmethod
    def examples(self) -> Iterator[Example]:
        """The frames in order. Unlabelled ones come too, because they are the past of the labelled ones."""

    def only(self, spans: FrameSpans) -> Self:
        """The same sequence, with only these frames selected."""
        part = copy(self)
        part.spans = spans
        return part

    def is_selected(self, number: int) -> bool:
        return self.spans is None or _is_within(number, self.spans)

    def indices_to_read(self, numbers: Sequence[int]) -> list[int]:
        """The indices in `numbers` of the selected frames, and of those shortly before them."""
        if self.spans is None:
            return list(range(len(numbers)))
        past_frames = math.ceil(PAST_S / self.info.radar.frame_period_s)
        with_past = tuple((first - past_frames, end) for first, end in self.spans)
        return [index for index, number in enumerate(numbers) if _is_within(number, with_past)]


def _is_within(number: int, spans: FrameSpans) -> bool:
    return any(first <= number < end for first, end in spans)


class LabelledSource(NamedTuple):
    """A source that is known to open and to have labels. It is not kept open, since there may be thousands."""

    spec: SourceSpec
    name: str
    radar: AnyRadar
    frames: int
    contents: str
    """A digest of its labels and of all that shapes its frames, so that nothing is reused after one has changed."""


class SourceSequence(LabelledSequence):
    """A sequence that is computed from a source as it is read.

    It opens the source when first used, so until then it can be sent to another machine.
    """

    def __init__(self, source: LabelledSource, grid: Grid, *, with_points: bool = False) -> None:
        self.grid = grid
        self._name = source.name
        self._frame_count = source.frames
        self._spec = source.spec.anchored()
        self._with_points = with_points
        self._opened: Source | None = None
        self._withheld_frames = 0

    @property
    def _source(self) -> Source:
        if self._opened is None:
            self._opened = self._spec.open()
        return self._opened

    @property
    def info(self) -> SequenceInfo:
        source = self._source
        return SequenceInfo(
            name=self._name,
            fingerprint=source.fingerprint,
            radar=source.info.radar,
            simulated=source.info.simulated,
            metadata=source.metadata,
            withheld_frames=self._withheld_frames,
        )

    def __len__(self) -> int:
        return self._frame_count

    def examples(self) -> Iterator[Example]:
        source = self._source
        complete = source.complete_numbers
        numbers = [complete[index] for index in self.indices_to_read(complete)]
        tensors = Processor(source.info, self.grid).tensors(source.read, numbers, with_points=self._with_points)
        health = HealthLog(self._name)
        for tensor in health.trusted(tensors):
            labels = source.labels(tensor.number) if self.is_selected(tensor.number) else None
            yield Example(tensor, labels)
        self._withheld_frames = health.untrusted


def labels_digest(frames: Iterable[Labels | None]) -> str:
    """A digest of each frame's status and joints. Datasets and benchmarks store it, so it must not change."""
    digest = hashlib.sha256()
    for labels in frames:
        content = None
        if labels is not None:
            content = (int(labels.status), [person.joints.round(4).tolist() for person in labels.people])
        digest.update(repr(content).encode())
    return digest.hexdigest()[:16]


def check_same_rig(sequences: Sequence[SequenceInfo | LabelledSource], grid: Grid) -> None:
    """Refuse to mix radars, since one model learns one kind of data. On a levelled grid their mounts may differ."""
    for sequence in sequences:
        difference = _radar_difference(sequence.radar, sequences[0].radar, grid)
        if difference:
            raise InputError(
                f"rigs are mixed: in {sequence.name}, {difference} as in {sequences[0].name}. Use one rig at a time"
            )


def _radar_difference(radar: AnyRadar, other: AnyRadar, grid: Grid) -> str | None:
    if isinstance(radar, Radar) and isinstance(other, Radar):
        difference = radar.model_copy(update={"mount": other.mount}).difference(other)
        if difference:
            return difference
    elif radar.measures_elevation != other.measures_elevation:
        return f"measures_elevation is {radar.measures_elevation}, not {other.measures_elevation}"
    if isinstance(grid.recipe, Levelled):
        return None
    return radar.mount.difference(other.mount)
