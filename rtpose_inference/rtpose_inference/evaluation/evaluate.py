"""Scores a model on labelled sequences, whole and broken down."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from functools import cached_property, partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rtpose_core.compute.cluster import on_cluster
from rtpose_core.errors import InputError
from rtpose_core.progress import progress_bar
from rtpose_dataset.store.dataset import StoredSequence, read_dataset, read_manifest
from rtpose_dataset.store.inputs import checked_sources, datasets_and_others
from rtpose_dataset.store.sequence import LabelledSequence, SequenceInfo, SourceSequence
from rtpose_driver.sources.opening import SourceSpec
from rtpose_driver.sources.source import FrameSpans, Metadata
from rtpose_inference.evaluation.metrics import Scores, Tally
from rtpose_inference.models.card import DEMO, ModelCard, model_path
from rtpose_inference.runtime.estimator import Estimator

DISTANCE_EDGES_M = (0, 3, 4, 5, 6, 7, float("inf"))
UNKNOWN = "unknown"

T = TypeVar("T")


def grouped(runs: Iterable[tuple[SequenceInfo, T]], key: Callable[[Metadata], str | None]) -> dict[str, list[T]]:
    groups: dict[str, list[T]] = {}
    for info, outcome in runs:
        groups.setdefault(key(info.metadata) or UNKNOWN, []).append(outcome)
    return dict(sorted(groups.items()))


class Part(StrEnum):
    """Which frames are scored in a sequence that its publisher has split by time. Other sequences count whole."""

    TEST = "test"
    VALIDATION = "validation"
    ALL = "all"

    def spans(self, metadata: Metadata) -> FrameSpans | None:
        if self == Part.ALL or not (metadata.test_frames or metadata.validation_frames):
            return None
        return metadata.test_frames if self == Part.TEST else metadata.validation_frames


class Tallies(NamedTuple):
    """The outcome of one sequence, both ways."""

    paired: Tally
    """The tracked people, paired with the labels."""
    top: Tally
    """The paper's protocol. Empty unless it was asked for."""


def tallied(
    estimator: Estimator, sequence: LabelledSequence, *, with_top: bool, on_frame: Callable[[], object] = lambda: None
) -> Tallies:
    tallies = Tallies(Tally(), Tally())
    estimator.reset()
    for tensor, labels in sequence.examples():
        found = estimator.detections(tensor, estimator.least_score, at_least_one=with_top)
        tallies.paired.add(estimator.tracked(tensor, found).people, labels)
        if with_top:
            tallies.top.add_top(found, labels)
        on_frame()
    return tallies


@dataclass(frozen=True)
class Evaluation:
    outcomes: list[tuple[SequenceInfo, Tallies]]
    seen_in_training: int
    paper_protocol: bool
    part: Part

    @property
    def runs(self) -> list[tuple[SequenceInfo, Tally]]:
        """Those that the errors come from."""
        return [(info, tallies.top if self.paper_protocol else tallies.paired) for info, tallies in self.outcomes]

    @property
    def overall(self) -> Scores:
        return self._scores([tallies for _, tallies in self.outcomes])

    def _scores(self, outcomes: list[Tallies]) -> Scores:
        paired = Scores.of(tallies.paired for tallies in outcomes)
        if not self.paper_protocol:
            return paired
        # That protocol pairs every label with something, so only the tracked people can be missed or false.
        return replace(
            Scores.of(tallies.top for tallies in outcomes),
            precision=paired.precision,
            recall=paired.recall,
            missed=paired.missed,
            false_detections=paired.false_detections,
        )

    @property
    def frames(self) -> int:
        return sum(tally.frames for _, tally in self.runs)

    @property
    def withheld_frames(self) -> int:
        return sum(info.withheld_frames for info, _ in self.outcomes)

    @property
    def split(self) -> str:
        if any(self.part.spans(info.metadata) is not None for info, _ in self.outcomes):
            return f"the publisher's {self.part} frames"
        return "whole sequences"

    def breakdowns(self) -> dict[str, dict[str, Scores]]:
        distances = {}
        for near_m, far_m in pairwise(DISTANCE_EDGES_M):
            parts = [Tallies(*(tally.within(near_m, far_m) for tally in tallies)) for _, tallies in self.outcomes]
            if any(tally.pairs or tally.missed or tally.false for tallies in parts for tally in tallies):
                distances[f"{near_m}-{far_m} m".replace("-inf", "+")] = parts
        tables = {
            "action": grouped(self.outcomes, lambda metadata: metadata.action),
            "subject": grouped(self.outcomes, lambda metadata: ", ".join(metadata.subjects)),
            "occlusion": grouped(self.outcomes, lambda metadata: metadata.occlusion),
            "distance": distances,
        }
        return {title: {name: self._scores(group) for name, group in rows.items()} for title, rows in tables.items()}

    def as_json(self) -> dict[str, Any]:
        return {
            "version": 1,
            **asdict(self.overall),
            "protocol": "paper" if self.paper_protocol else "matched",
            "split": self.split,
            "sequences": len(self.runs),
            "frames": self.frames,
            "withheld_frames": self.withheld_frames,
            "simulated_sequences": sum(info.simulated for info, _ in self.runs),
            "training_sequences": self.seen_in_training,
            "warnings": self.warnings(),
        } | {f"by_{title}": {name: asdict(s) for name, s in rows.items()} for title, rows in self.breakdowns().items()}

    def warnings(self) -> list[str]:
        warnings = []
        if self.seen_in_training:
            warnings.append(
                f"{self.seen_in_training} of {len(self.runs)} sequences are this model's own training data, "
                "so these scores flatter it; --held-out leaves them out."
            )
        if self.withheld_frames:
            warnings.append(
                f"{self.withheld_frames:,} frames are not scored, since their radar data cannot be trusted; "
                "`rtpose info` on their recordings names the cause."
            )
        if any(info.simulated for info, _ in self.runs):
            warnings.append("This data is simulated. The scores are not accuracy on a real radar.")
        return warnings


def sequences_for(card: ModelCard, specs: list[SourceSpec]) -> tuple[Iterator[LabelledSequence], int]:
    """Every input on this model's grid, and how many frames they have. Sources are processed as they are read."""
    datasets, others = datasets_and_others(specs)
    stored = [sequence for dataset in datasets for sequence in _stored_for(card, dataset)]
    sources = checked_sources(others)
    for source in sources:
        card.check_radar(source.radar, source.name)
    computed = (SourceSequence(source, card.grid_for(source.radar)) for source in sources)
    return chain(stored, computed), sum(map(len, stored)) + sum(source.frames for source in sources)


def _stored_for(card: ModelCard, dataset: Path) -> list[StoredSequence]:
    grid = read_manifest(dataset).grid
    wanted = grid if card.takes(grid) else card.config.grid
    sequences = read_dataset(dataset, wanted, points_only=not card.config.reads_tensors)
    for sequence in sequences:
        radar = sequence.info.radar
        card.check_radar(radar, sequence.info.name)
        if difference := wanted.viewpoint(radar.mount).difference(card.config.grid.viewpoint(card.radar.mount)):
            raise InputError(
                f"{dataset} is not levelled for this model: its {difference}. Convert it again, or name its sources"
            )
    return sequences


class Scorer:
    """It loads its model when first used, so until then it can be sent to another machine."""

    def __init__(
        self, model: str, device: str, *, threshold: float | None, paper_protocol: bool, held_out: bool, part: Part
    ) -> None:
        self.paper_protocol = paper_protocol
        self.part = part
        self._model = model if model == DEMO else model_path(model).absolute()
        self._device = device
        self._threshold = threshold
        self._held_out = held_out

    @cached_property
    def _estimator(self) -> Estimator:
        return Estimator(self._model, self._device, self._threshold)

    @cached_property
    def _trained_on(self) -> set[str]:
        return set(self._estimator.card.trained_on)

    def _was_trained_on(self, info: SequenceInfo) -> bool:
        if info.fingerprint not in self._trained_on:
            return False
        on_test_frames = self.part == Part.TEST and bool(info.metadata.test_frames)
        return not (on_test_frames and info.fingerprint in self._estimator.card.spared_test_frames)

    def __call__(
        self, sequence: LabelledSequence, on_frame: Callable[[], object] = lambda: None
    ) -> tuple[SequenceInfo, Tallies, bool] | None:
        """Also says whether the model was trained on it. None if it is left out for that."""
        info = sequence.info
        if (known := self._was_trained_on(info)) and self._held_out:
            return None
        if (spans := self.part.spans(info.metadata)) is not None:
            sequence = sequence.only(spans)
        tallies = tallied(self._estimator, sequence, with_top=self.paper_protocol, on_frame=on_frame)
        return sequence.info, tallies, known  # only now does the info count the withheld frames


def evaluate(scorer: Scorer, sequences: Iterable[LabelledSequence], frames: int, cluster: str | None) -> Evaluation:
    with progress_bar("Evaluating", frames) as bar:
        if cluster:
            sent, ended = list(sequences), {}
            for number, outcome in on_cluster(cluster, [partial(copy(scorer), sequence) for sequence in sent]):
                ended[number] = outcome
                bar.update(len(sent[number]))
            outcomes = [ended[number] for number in range(len(sent))]
        else:
            outcomes = []
            for sequence in sequences:
                end = bar.n + len(sequence)
                outcomes.append(scorer(sequence, bar.update))
                bar.update(max(end - bar.n, 0))  # the frames that were not needed
    if not (scored := list(filter(None, outcomes))):
        raise InputError("--held-out leaves nothing: this model was trained on every one of these sequences")
    seen = sum(known for *_, known in scored)
    return Evaluation([run[:2] for run in scored], seen, scorer.paper_protocol, scorer.part)
