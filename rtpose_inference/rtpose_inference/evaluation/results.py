"""The result of scoring a model, as a whole and broken down."""

import math
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import TypeVar

from rtpose_dataset.store.sequence import SequenceInfo
from rtpose_driver.metadata import FrameSpans, Metadata
from rtpose_inference.evaluation.metrics import Scores, Tally
from rtpose_inference.evaluation.tallies import Tallies

DISTANCE_EDGES_M = (0, 3, 4, 5, 6, 7, math.inf)
UNKNOWN = "unknown"

T = TypeVar("T")


def grouped(runs: Iterable[tuple[SequenceInfo, T]], key: Callable[[Metadata], str | None]) -> dict[str, list[T]]:
    """The sequences' outcomes, grouped by something in their metadata, with the groups sorted by name."""
    groups: dict[str, list[T]] = {}
    for info, outcome in runs:
        groups.setdefault(key(info.metadata) or UNKNOWN, []).append(outcome)
    return dict(sorted(groups.items()))


class SplitPart(StrEnum):
    """Which frames are scored in a sequence that its publisher has split by time. Other sequences count whole."""

    TEST = "test"
    VALIDATION = "validation"
    ALL = "all"

    def spans(self, metadata: Metadata) -> FrameSpans | None:
        """The frames of this part, or None if the whole sequence is scored."""
        if self == SplitPart.ALL or not (metadata.test_frames or metadata.validation_frames):
            return None
        return metadata.test_frames if self == SplitPart.TEST else metadata.validation_frames


@dataclass(frozen=True)
class Evaluation:
    """The tallies of every sequence that was scored, and the figures that follow from them."""

    outcomes: list[tuple[SequenceInfo, Tallies]]
    seen_in_training: int
    """How many of the sequences the model was trained on."""
    paper_protocol: bool
    part: SplitPart

    @property
    def runs(self) -> list[tuple[SequenceInfo, Tally]]:
        """Each sequence with the tally that its errors come from."""
        return [(info, tallies.top if self.paper_protocol else tallies.paired) for info, tallies in self.outcomes]

    @property
    def overall(self) -> Scores:
        return self._scores([tallies for _, tallies in self.outcomes])

    @property
    def frames(self) -> int:
        return sum(tally.frames for _, tally in self.runs)

    @property
    def withheld_frames(self) -> int:
        return sum(info.withheld_frames for info, _ in self.outcomes)

    @property
    def split(self) -> str:
        """What was scored, in words."""
        if any(self.part.spans(info.metadata) is not None for info, _ in self.outcomes):
            return f"the publisher's {self.part} frames"
        return "whole sequences"

    def breakdowns(self) -> dict[str, dict[str, Scores]]:
        """Tables of scores by action, subject, occlusion and distance. Each has one row for each group."""
        groupings = {
            "action": grouped(self.outcomes, lambda metadata: metadata.action),
            "subject": grouped(self.outcomes, lambda metadata: ", ".join(metadata.subjects)),
            "occlusion": grouped(self.outcomes, lambda metadata: metadata.occlusion),
            "distance": self._by_distance(),
        }
        tables = {}
        for title, groups in groupings.items():
            tables[title] = {name: self._scores(group) for name, group in groups.items()}
        return tables

    def warnings(self) -> list[str]:
        """What a reader must know before trusting the scores."""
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

    def as_json(self) -> dict[str, object]:
        """What `evaluate --json` prints."""
        document: dict[str, object] = {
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
        }
        for title, rows in self.breakdowns().items():
            document[f"by_{title}"] = {name: asdict(scores) for name, scores in rows.items()}
        return document

    def _by_distance(self) -> dict[str, list[Tallies]]:
        groups = {}
        for near_m, far_m in pairwise(DISTANCE_EDGES_M):
            group = [tallies.within(near_m, far_m) for _, tallies in self.outcomes]
            if any(tallies.has_people for tallies in group):
                name = f"{near_m}+ m" if math.isinf(far_m) else f"{near_m}-{far_m} m"
                groups[name] = group
        return groups

    def _scores(self, outcomes: list[Tallies]) -> Scores:
        paired = Scores.of(tallies.paired for tallies in outcomes)
        if not self.paper_protocol:
            return paired
        # The paper's protocol pairs every label with something, so only the tracked people can be missed or false.
        return replace(
            Scores.of(tallies.top for tallies in outcomes),
            precision=paired.precision,
            recall=paired.recall,
            missed=paired.missed,
            false_detections=paired.false_detections,
        )
