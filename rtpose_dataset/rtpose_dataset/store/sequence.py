"""A run of tensors with their labels, whether stored or computed as it is read."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from typing import NamedTuple, Protocol, Self

from pydantic import Field

from rtpose_core.errors import InputError
from rtpose_core.frames.data_health import HealthLog
from rtpose_core.frames.frames import RadarTensor
from rtpose_core.frames.grid import Grid, Levelled
from rtpose_core.people.skeleton import Labels, Status
from rtpose_core.rig.radar import AnyRadar, Radar
from rtpose_core.schema import Frozen
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import FrameSpans, Metadata, Source
from rtpose_processing.processor import Processor

PAST_S = 12.0
"""Frames up to this long before those that count are read too. It covers any model's memory, and the tracker's."""


class SequenceInfo(Frozen):
    name: str
    fingerprint: str
    radar: AnyRadar
    simulated: bool
    metadata: Metadata
    withheld_frames: int = Field(default=0, ge=0)
    """Left out, since their ADC cannot be trusted. For a source, it is known once its examples have been read."""


class Example(NamedTuple):
    tensor: RadarTensor
    labels: Labels | None


class LabelledSequence(ABC):
    grid: Grid
    spans: FrameSpans | None = None
    """If given, only these frames have labels, and only they and their past are read."""

    @property
    @abstractmethod
    def info(self) -> SequenceInfo: ...

    @abstractmethod
    def __len__(self) -> int:
        """How many frames the whole sequence has."""

    @abstractmethod
    def examples(self) -> Iterator[Example]:
        """Unlabelled frames come too: they are the past of the labelled ones."""

    def only(self, spans: FrameSpans) -> Self:
        part = copy(self)
        part.spans = spans
        return part

    def counts(self, number: int) -> bool:
        return self.spans is None or any(first <= number < end for first, end in self.spans)

    def needed(self, numbers: Sequence[int]) -> list[int]:
        """The places in `numbers` of the frames that count, and of those shortly before them."""
        if self.spans is None:
            return list(range(len(numbers)))
        past = math.ceil(PAST_S / self.info.radar.frame_period_s)
        spans = [(first - past, end) for first, end in self.spans]
        return [place for place, number in enumerate(numbers) if any(first <= number < end for first, end in spans)]


class Checked(NamedTuple):
    """A source that opens and has labels. It is closed again, since there may be thousands."""

    spec: SourceSpec
    name: str
    radar: AnyRadar
    frames: int
    contents: str
    """A digest of its labels and of all that shapes its frames, so that nothing is reused after one has changed."""


class SourceSequence(LabelledSequence):
    """It opens its source when first used, so until then it can be sent to another machine."""

    def __init__(self, source: Checked, grid: Grid, *, with_points: bool = False) -> None:
        self.grid = grid
        self._checked = source
        self._spec = source.spec.anchored()
        self._with_points = with_points
        self._opened: Source | None = None
        self._withheld_frames = 0

    @property
    def _source(self) -> Source:
        self._opened = self._opened or self._spec.open()
        return self._opened

    @property
    def info(self) -> SequenceInfo:
        source = self._source
        return SequenceInfo(
            name=self._checked.name,
            fingerprint=source.fingerprint,
            radar=source.info.radar,
            simulated=source.info.simulated,
            metadata=source.metadata,
            withheld_frames=self._withheld_frames,
        )

    def __len__(self) -> int:
        return self._checked.frames

    def examples(self) -> Iterator[Example]:
        source = self._source
        complete = source.complete_numbers
        numbers = [complete[place] for place in self.needed(complete)]
        tensors = Processor(source.info, self.grid).tensors(source.read, numbers, with_points=self._with_points)
        log = HealthLog(self._checked.name)
        for tensor in log.trusted(tensors):
            yield Example(tensor, source.labels(tensor.number) if self.counts(tensor.number) else None)
        self._withheld_frames = log.untrusted


def checked_labels(source: Source) -> str:
    """Reads every label, so that a bad one is found before any work is done. Returns their digest."""
    labels = [source.labels(number) for number in source.complete_numbers]
    if all(label is None or label.status == Status.REJECTED for label in labels):
        raise InputError(f"{source.name} has no labels, neither inside it nor in a .labels.jsonl file beside it")
    return labels_digest(labels)


def labels_digest(frames: Iterable[Labels | None]) -> str:
    digest = hashlib.sha256()
    for labels in frames:
        digest.update(
            repr(labels and (int(labels.status), [p.joints.round(4).tolist() for p in labels.people])).encode()
        )
    return digest.hexdigest()[:16]


class _OnRig(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def radar(self) -> AnyRadar: ...


def check_same_rig(sequences: Sequence[_OnRig], grid: Grid) -> None:
    """One model learns one kind of data. On a levelled grid, the radar may stand anywhere."""
    for sequence in sequences:
        if difference := _difference(sequence.radar, sequences[0].radar, grid):
            raise InputError(
                f"rigs are mixed: in {sequence.name}, {difference} as in {sequences[0].name}. Use one rig at a time"
            )


def _difference(radar: AnyRadar, other: AnyRadar, grid: Grid) -> str | None:
    if isinstance(radar, Radar) and isinstance(other, Radar):
        if difference := radar.model_copy(update={"mount": other.mount}).difference(other):
            return difference
    elif radar.measures_elevation != other.measures_elevation:
        return f"measures_elevation is {radar.measures_elevation}, not {other.measures_elevation}"
    return None if isinstance(grid.recipe, Levelled) else radar.mount.difference(other.mount)
