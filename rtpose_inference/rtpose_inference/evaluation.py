"""Scores a model on labelled sequences, whole and broken down."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

from rtpose_core.errors import InputError
from rtpose_core.progress import progress_bar
from rtpose_dataset.sequence import LabelledSequence, SequenceInfo
from rtpose_driver.sources.source import Metadata
from rtpose_inference.estimator import Estimator
from rtpose_inference.metrics import Scores, Tally

DISTANCE_EDGES_M = (0, 3, 4, 5, 6, 7, float("inf"))
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Evaluation:
    runs: list[tuple[SequenceInfo, Tally]]
    seen_in_training: int
    paper_protocol: bool

    @property
    def overall(self) -> Scores:
        return Scores.of(tally for _, tally in self.runs)

    def grouped(self, key: Callable[[Metadata], str | None]) -> dict[str, list[Tally]]:
        groups: dict[str, list[Tally]] = {}
        for info, tally in self.runs:
            groups.setdefault(key(info.metadata) or UNKNOWN, []).append(tally)
        return dict(sorted(groups.items()))

    def breakdowns(self) -> dict[str, dict[str, Scores]]:
        distances = {
            f"{near}-{far} m".replace("-inf", "+"): [tally.within(near, far) for _, tally in self.runs]
            for near, far in pairwise(DISTANCE_EDGES_M)
        }
        tables = {
            "action": self.grouped(lambda metadata: metadata.action),
            "occlusion": self.grouped(lambda metadata: metadata.occlusion),
            "distance": {name: ts for name, ts in distances.items() if any(t.pairs or t.missed or t.false for t in ts)},
        }
        return {title: {name: Scores.of(ts) for name, ts in rows.items()} for title, rows in tables.items()}

    def as_json(self) -> dict[str, Any]:
        return {
            **asdict(self.overall),
            "protocol": "paper" if self.paper_protocol else "matched",
            "sequences": len(self.runs),
            "frames": sum(tally.frames for _, tally in self.runs),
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
        if any(info.simulated for info, _ in self.runs):
            warnings.append("This data is simulated. The scores are not accuracy on a real radar.")
        return warnings


def evaluate(
    estimator: Estimator,
    sequences: Iterable[LabelledSequence],
    frames: int | None = None,
    *,
    paper_protocol: bool = False,
    held_out: bool = False,
) -> Evaluation:
    runs, seen, trained_on = [], 0, set(estimator.card.trained_on)
    with progress_bar("Evaluating", frames) as bar:
        for sequence in sequences:
            estimator.card.check_radar(sequence.info.radar, sequence.info.name)
            known = sequence.info.fingerprint in trained_on
            if known and held_out:
                bar.update(len(sequence))
                continue
            tally = Tally()
            estimator.reset()
            for tensor, labels in sequence.examples():
                if paper_protocol:
                    tally.add_top(estimator.detections(tensor, 0.0), labels)
                else:
                    tally.add(estimator(tensor).people, labels)
                bar.update()
            runs.append((sequence.info, tally))
            seen += known
    if not runs:
        raise InputError("--held-out leaves nothing: this model was trained on every one of these sequences")
    return Evaluation(runs, seen, paper_protocol)
