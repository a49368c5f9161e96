"""Scores a model on labelled sequences, on this machine or on a cluster."""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from rtpose_core.compute.cluster import on_cluster
from rtpose_core.errors import InputError
from rtpose_core.progress import progress_bar
from rtpose_dataset.store.dataset import Dataset
from rtpose_dataset.store.inputs import checked_sources, datasets_and_others
from rtpose_dataset.store.sequence import LabelledSequence, SequenceInfo, SourceSequence
from rtpose_dataset.store.stored_sequence import StoredSequence
from rtpose_driver.sources.opening import SourceSpec
from rtpose_inference.evaluation.results import Evaluation, SplitPart
from rtpose_inference.evaluation.tallies import Tallies, tally_sequence
from rtpose_inference.models.card import SHIPPED, AnyCard, model_path
from rtpose_inference.models.general_card import GeneralCard
from rtpose_inference.runtime.pipeline import PosePipeline, open_estimator


class ScoredSequence(NamedTuple):
    info: SequenceInfo
    tallies: Tallies
    was_trained_on: bool


class Scorer:
    """Scores one sequence at a time. It loads its model when first used, so until then it can be sent to a worker."""

    def __init__(
        self, model: str, device: str, *, threshold: float | None, paper_protocol: bool, held_out: bool, part: SplitPart
    ) -> None:
        """With `held_out`, sequences that the model was trained on are left out."""
        self.paper_protocol = paper_protocol
        self.part = part
        self._model = model if model in SHIPPED else model_path(model).absolute()
        self._device = device
        self._threshold = threshold
        self._held_out = held_out

    def __call__(
        self, sequence: LabelledSequence, on_frame: Callable[[], object] = lambda: None
    ) -> ScoredSequence | None:
        """Returns None if the sequence is left out."""
        info = sequence.info
        was_trained_on = self._was_trained_on(info)
        if was_trained_on and self._held_out:
            return None
        spans = self.part.spans(info.metadata)
        if spans is not None:
            sequence = sequence.only(spans)
        tallies = tally_sequence(self._pipeline, sequence, with_top=self.paper_protocol, on_frame=on_frame)
        # The info is read again, because only now does it count the withheld frames.
        return ScoredSequence(sequence.info, tallies, was_trained_on)

    @cached_property
    def _pipeline(self) -> PosePipeline:
        return PosePipeline(open_estimator(self._model, self._device), self._threshold)

    @cached_property
    def _training_fingerprints(self) -> set[str]:
        return set(self._pipeline.estimator.card.trained_on)

    def _was_trained_on(self, info: SequenceInfo) -> bool:
        """Whether the model has seen the frames of this sequence that are scored."""
        if info.fingerprint not in self._training_fingerprints:
            return False
        if self.part == SplitPart.TEST and info.metadata.test_frames:
            return info.fingerprint not in self._pipeline.estimator.card.spared_test_frames
        return True


def sequences_for(card: AnyCard, specs: list[SourceSpec]) -> tuple[Iterator[LabelledSequence], int]:
    """Every input on this model's grid, and how many frames they have. Sources are processed as they are read."""
    datasets, others = datasets_and_others(specs)
    stored = [sequence for dataset in datasets for sequence in _stored_for(card, dataset)]
    sources = checked_sources(others)
    for source in sources:
        card.check_radar(source.radar, source.name)
    computed = (SourceSequence(source, card.grid_for(source.radar)) for source in sources)
    frames = sum(len(sequence) for sequence in stored) + sum(source.frames for source in sources)
    return chain(stored, computed), frames


def _stored_for(card: AnyCard, path: Path) -> list[StoredSequence]:
    """A dataset's sequences, once it is clear that the model can read them."""
    dataset = Dataset(path)
    grid = dataset.grid if card.takes(dataset.grid) else card.grid
    if isinstance(card, GeneralCard):
        sequences = dataset.sequences_for(grid, points_only=False)
        for sequence in sequences:
            card.check_radar(sequence.info.radar, sequence.info.name)
        return sequences
    sequences = dataset.sequences_for(grid, points_only=not card.config.reads_tensors)
    model_viewpoint = card.grid.viewpoint(card.radar.mount)
    for sequence in sequences:
        radar = sequence.info.radar
        card.check_radar(radar, sequence.info.name)
        difference = grid.viewpoint(radar.mount).difference(model_viewpoint)
        if difference:
            raise InputError(
                f"{path} is not levelled for this model: its {difference}. Convert it again, or name its sources"
            )
    return sequences


def evaluate(scorer: Scorer, sequences: Iterable[LabelledSequence], frames: int, cluster: str | None) -> Evaluation:
    """`frames` is the length of the progress bar, and `cluster` the address of a Dask scheduler."""
    if cluster:
        results = _scored_on_cluster(scorer, list(sequences), frames, cluster)
    else:
        results = _scored_here(scorer, sequences, frames)
    scored = [result for result in results if result is not None]
    if not scored:
        raise InputError("--held-out leaves nothing: this model was trained on every one of these sequences")
    return Evaluation(
        outcomes=[(result.info, result.tallies) for result in scored],
        seen_in_training=sum(result.was_trained_on for result in scored),
        paper_protocol=scorer.paper_protocol,
        part=scorer.part,
    )


def _scored_here(scorer: Scorer, sequences: Iterable[LabelledSequence], frames: int) -> list[ScoredSequence | None]:
    results = []
    with progress_bar("Evaluating", frames) as bar:
        for sequence in sequences:
            end = bar.n + len(sequence)
            results.append(scorer(sequence, bar.update))
            bar.update(max(end - bar.n, 0))  # skips the frames that were not needed
    return results


def _scored_on_cluster(
    scorer: Scorer, sequences: list[LabelledSequence], frames: int, cluster: str
) -> list[ScoredSequence | None]:
    results: list[ScoredSequence | None] = [None] * len(sequences)
    jobs = [partial(copy(scorer), sequence) for sequence in sequences]
    with progress_bar("Evaluating", frames) as bar:
        for number, result in on_cluster(cluster, jobs):
            results[number] = result
            bar.update(len(sequences[number]))
    return results
