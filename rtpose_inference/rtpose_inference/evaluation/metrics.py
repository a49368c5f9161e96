"""Pose errors and detection rates, as the paper defines them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import Joint, Labels, Person, Status

GATE_M = 0.5
JOINT_GROUPS = ("thorax", "head", "ankle", "wrist")
"""Those of the paper's Table 3."""


@dataclass
class Tally:
    """The outcome of one sequence."""

    pairs: list[Float64[np.ndarray, "estimate_truth=2 15 3"]] = field(default_factory=list)
    missed: list[Float64[np.ndarray, "15 3"]] = field(default_factory=list)
    false: list[Float64[np.ndarray, "15 3"]] = field(default_factory=list)
    frames: int = 0

    def add(self, people: Sequence[Person], labels: Labels | None) -> None:
        """Pairs people by pelvis. Someone unpaired is false only if the frame's labels are complete."""
        if labels is None or labels.status == Status.REJECTED:
            return
        found, truth = [p.joints for p in people], [p.joints for p in labels.people]
        pairs = dict(nearest_pairs([j[Joint.PELVIS] for j in found], [j[Joint.PELVIS] for j in truth], GATE_M))
        self.frames += 1
        self.pairs += [np.stack([found[i], truth[j]]) for i, j in pairs.items()]
        self.missed += [joints for j, joints in enumerate(truth) if j not in pairs.values()]
        if labels.status == Status.COMPLETE:
            self.false += [joints for i, joints in enumerate(found) if i not in pairs]

    def add_top(self, people: Sequence[Person], labels: Labels | None) -> None:
        """The paper's protocol: the best detection against the label, however far apart.

        The paper's data has one label a frame. Where there are several, the nearest is taken.
        """
        if labels and labels.people and labels.status != Status.REJECTED:
            best = max(people, key=lambda person: person.score).joints
            nearest = min(labels.people, key=lambda person: np.linalg.norm((person.joints - best)[Joint.PELVIS]))
            self.frames += 1
            self.pairs.append(np.stack([best, nearest.joints]))

    def within(self, nearest_m: float, farthest_m: float) -> "Tally":
        def kept(joints: np.ndarray) -> bool:
            return bool(nearest_m <= np.linalg.norm(joints[Joint.PELVIS]) < farthest_m)

        pairs = [pair for pair in self.pairs if kept(pair[1])]
        return Tally(pairs, list(filter(kept, self.missed)), list(filter(kept, self.false)), self.frames)


@dataclass(frozen=True)
class Scores:
    """Errors are averaged within each sequence and then over sequences, and are None when nothing matched."""

    mrpe_cm: float | None
    mpjpe_cm: float | None
    abs_mpjpe_cm: float | None
    mean_pose_mpjpe_cm: float | None
    """The MPJPE of always answering with the mean of the true poses: what a model has to beat."""
    precision: float | None
    recall: float | None
    matched: int
    missed: int
    false_detections: int
    joint_error_cm: dict[str, float] | None
    """Pelvis-aligned."""
    mae_cm: float | None = None
    rmse_cm: float | None = None
    """As MARS defines them: for each coordinate of each joint over all frames, unaligned, and then their mean."""

    @classmethod
    def of(cls, tallies: Iterable[Tally]) -> "Scores":
        tallies = list(tallies)
        runs = [100 * np.stack(tally.pairs, axis=1) for tally in tallies if tally.pairs]
        matched, missed, false = (sum(len(getattr(t, name)) for t in tallies) for name in ("pairs", "missed", "false"))
        precision = matched / (matched + false) if matched + false else None
        recall = matched / (matched + missed) if matched + missed else None
        if not runs:
            return cls(None, None, None, None, precision, recall, matched, missed, false, None)

        def by_joint(differences: Iterable[np.ndarray]) -> Float64[np.ndarray, "15"]:
            return np.mean([np.linalg.norm(run, axis=-1).mean(axis=0) for run in differences], axis=0)

        aligned = [run - run[:, :, Joint.PELVIS, None] for run in runs]
        mean_pose = np.mean([truth.mean(axis=0) for _, truth in aligned], axis=0)
        absolute, relative = by_joint(a - b for a, b in runs), by_joint(a - b for a, b in aligned)
        differences = np.concatenate([found - truth for found, truth in runs])
        return cls(
            mrpe_cm=float(absolute[Joint.PELVIS]),
            mpjpe_cm=float(relative.mean()),
            abs_mpjpe_cm=float(absolute.mean()),
            mean_pose_mpjpe_cm=float(by_joint(truth - mean_pose for _, truth in aligned).mean()),
            precision=precision,
            recall=recall,
            matched=matched,
            missed=missed,
            false_detections=false,
            joint_error_cm={joint.name.lower(): float(relative[joint]) for joint in Joint},
            mae_cm=float(np.abs(differences).mean()),
            rmse_cm=float(np.sqrt(np.square(differences).mean(axis=0)).mean()),
        )

    def group_errors_cm(self) -> list[float | None]:
        """For each of `JOINT_GROUPS`, left and right together."""
        sides = [[cm for name, cm in (self.joint_error_cm or {}).items() if name.endswith(g)] for g in JOINT_GROUPS]
        return [sum(cm) / len(cm) if cm else None for cm in sides]

    def errors_summary(self) -> str:
        if self.mpjpe_cm is None:
            return "nobody matched"
        return (
            f"MRPE {self.mrpe_cm:.1f} cm, MPJPE {self.mpjpe_cm:.1f} cm (constant mean pose: "
            f"{self.mean_pose_mpjpe_cm:.1f}), Abs-MPJPE {self.abs_mpjpe_cm:.1f} cm, "
            f"MAE {shown(self.mae_cm, 2)} cm, RMSE {shown(self.rmse_cm, 2)} cm"
        )

    def summary(self) -> str:
        return f"{self.errors_summary()}, precision {shown(self.precision, 3)}, recall {shown(self.recall, 3)}"


def shown(value: float | None, digits: int = 1) -> str:
    return "-" if value is None else f"{value:.{digits}f}"
