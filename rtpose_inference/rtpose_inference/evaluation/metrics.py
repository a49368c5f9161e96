"""Pose errors and detection rates, as the paper defines them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from jaxtyping import Float64

from rtpose_core.people.matching import nearest_pairs
from rtpose_core.people.skeleton import BOUND_90_SIGMAS, Joint, Labels, Person, Status

GATE_M = 0.5
"""An estimate and a label can be paired if their pelvises are at most this far apart."""
JOINT_GROUPS = ("thorax", "head", "ankle", "wrist")
"""The joints of the paper's Table 3."""


@dataclass
class Tally:
    """The matched, missed and false people of one sequence. It is filled frame by frame."""

    pairs: list[Float64[np.ndarray, "estimate_truth=2 15 3"]] = field(default_factory=list)
    missed: list[Float64[np.ndarray, "15 3"]] = field(default_factory=list)
    false: list[Float64[np.ndarray, "15 3"]] = field(default_factory=list)
    frames: int = 0
    sigmas: list[Float64[np.ndarray, "15"] | None] = field(default_factory=list)
    """For each pair, the estimate's `Person.sigma`."""

    def add(self, people: Sequence[Person], labels: Labels | None) -> None:
        """Pairs people by pelvis. Someone unpaired is false only if the frame's labels are complete."""
        if labels is None or labels.rejected:
            return
        label_of = dict(nearest_pairs(_pelvises(people), _pelvises(labels.people), GATE_M))
        self.frames += 1
        for index, person in enumerate(people):
            if index in label_of:
                self._add_pair(person, labels.people[label_of[index]])
            elif labels.status == Status.COMPLETE:
                self.false.append(person.joints)
        self.missed += [label.joints for index, label in enumerate(labels.people) if index not in label_of.values()]

    def add_top(self, people: Sequence[Person], labels: Labels | None) -> None:
        """The paper's protocol: the best detection against the label, however far apart.

        The paper's data has one label a frame. Where there are several, the nearest is taken.
        """
        if labels is None or labels.rejected or not labels.people:
            return
        best = max(people, key=lambda person: person.score)
        nearest = min(labels.people, key=lambda label: np.linalg.norm((label.joints - best.joints)[Joint.PELVIS]))
        self.frames += 1
        self._add_pair(best, nearest)

    def _add_pair(self, estimate: Person, label: Person) -> None:
        self.pairs.append(np.array([estimate.joints, label.joints]))
        self.sigmas.append(estimate.sigma)

    def within(self, nearest_m: float, farthest_m: float) -> "Tally":
        """The same tally with only the people in that span of range. A pair has the range of its label."""

        def is_within(joints: Float64[np.ndarray, "15 3"]) -> bool:
            return bool(nearest_m <= np.linalg.norm(joints[Joint.PELVIS]) < farthest_m)

        kept = [index for index, (_, truth) in enumerate(self.pairs) if is_within(truth)]
        return Tally(
            pairs=[self.pairs[index] for index in kept],
            sigmas=[self.sigmas[index] for index in kept],
            missed=[joints for joints in self.missed if is_within(joints)],
            false=[joints for joints in self.false if is_within(joints)],
            frames=self.frames,
        )


def _pelvises(people: Sequence[Person]) -> list[Float64[np.ndarray, "3"]]:
    return [person.joints[Joint.PELVIS] for person in people]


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
    """The error of each joint, once the pelvises are aligned."""
    mae_cm: float | None = None
    rmse_cm: float | None = None
    """As MARS defines them: for each coordinate of each joint over all frames, unaligned, and then their mean."""
    within_90_bound: float | None = None
    """The share of all matched joints that lie within their stated 90% bound. None if the model gives no sigma."""
    worst_tenth_error_ratio: float | None = None
    """The mean error of the tenth of those joints with the largest sigma, over that of all. At 1 sigma says nothing."""

    @classmethod
    def of(cls, tallies: Iterable[Tally]) -> "Scores":
        """The scores of some sequences together, with one tally for each."""
        tallies = list(tallies)
        matched = sum(len(tally.pairs) for tally in tallies)
        missed = sum(len(tally.missed) for tally in tallies)
        false = sum(len(tally.false) for tally in tallies)
        counts = cls(
            mrpe_cm=None,
            mpjpe_cm=None,
            abs_mpjpe_cm=None,
            mean_pose_mpjpe_cm=None,
            precision=matched / (matched + false) if matched + false else None,
            recall=matched / (matched + missed) if matched + missed else None,
            matched=matched,
            missed=missed,
            false_detections=false,
            joint_error_cm=None,
        )
        if matched == 0:
            return counts

        # Each sequence is one array of (estimate or truth, pair, joint, axis).
        sequences_cm = [100 * np.stack(tally.pairs, axis=1) for tally in tallies if tally.pairs]
        aligned_cm = [sequence - sequence[:, :, Joint.PELVIS, None] for sequence in sequences_cm]
        differences_cm = [found - truth for found, truth in sequences_cm]
        absolute_cm = _error_by_joint(differences_cm)
        relative_cm = _error_by_joint([found - truth for found, truth in aligned_cm])
        mean_pose_cm = np.mean([truth.mean(axis=0) for _, truth in aligned_cm], axis=0)
        mean_pose_error_cm = _error_by_joint([truth - mean_pose_cm for _, truth in aligned_cm])
        all_differences_cm = np.concatenate(differences_cm)
        within_90_bound, worst_tenth_error_ratio = _sigma_scores(tallies)
        return replace(
            counts,
            mrpe_cm=float(absolute_cm[Joint.PELVIS]),
            mpjpe_cm=float(relative_cm.mean()),
            abs_mpjpe_cm=float(absolute_cm.mean()),
            mean_pose_mpjpe_cm=float(mean_pose_error_cm.mean()),
            joint_error_cm={joint.name.lower(): float(relative_cm[joint]) for joint in Joint},
            mae_cm=float(np.abs(all_differences_cm).mean()),
            rmse_cm=float(np.sqrt(np.square(all_differences_cm).mean(axis=0)).mean()),
            within_90_bound=within_90_bound,
            worst_tenth_error_ratio=worst_tenth_error_ratio,
        )

    def group_errors_cm(self) -> list[float | None]:
        """The error of each of `JOINT_GROUPS`, with left and right together."""
        by_joint = self.joint_error_cm or {}
        means: list[float | None] = []
        for group in JOINT_GROUPS:
            errors_cm = [error_cm for joint, error_cm in by_joint.items() if joint.endswith(group)]
            means.append(sum(errors_cm) / len(errors_cm) if errors_cm else None)
        return means

    def errors_summary(self) -> str:
        """The errors as one line of text."""
        if self.mpjpe_cm is None:
            return "nobody matched"
        return (
            f"MRPE {self.mrpe_cm:.1f} cm, MPJPE {self.mpjpe_cm:.1f} cm (constant mean pose: "
            f"{self.mean_pose_mpjpe_cm:.1f}), Abs-MPJPE {self.abs_mpjpe_cm:.1f} cm, "
            f"MAE {shown(self.mae_cm, 2)} cm, RMSE {shown(self.rmse_cm, 2)} cm"
        )

    def summary(self) -> str:
        """The errors, precision and recall as one line of text."""
        return f"{self.errors_summary()}, precision {shown(self.precision, 3)}, recall {shown(self.recall, 3)}"

    def sigma_summary(self) -> list[str]:
        """A sentence on how well sigma foretells the errors, or none if the model gives no sigma."""
        if self.within_90_bound is None:
            return []
        return [
            f"{self.within_90_bound:.1%} of joints lie within the 90% bound. "
            f"The worst tenth by sigma has {shown(self.worst_tenth_error_ratio, 2)} times the mean error."
        ]


def _sigma_scores(tallies: Sequence[Tally]) -> tuple[float | None, float | None]:
    """`Scores.within_90_bound` and `Scores.worst_tenth_error_ratio`. Errors are unaligned, as sigma is."""
    pairs = []
    sigmas_by_pair = []
    for tally in tallies:
        for pair, sigma in zip(tally.pairs, tally.sigmas, strict=True):
            if sigma is not None:
                pairs.append(pair)
                sigmas_by_pair.append(sigma)
    if not pairs:
        return None, None
    estimates, truths = np.array(pairs).swapaxes(0, 1)
    errors_m = np.linalg.norm(estimates - truths, axis=-1).ravel()
    sigmas_m = np.concatenate(sigmas_by_pair)
    within_bound = float(np.mean(errors_m <= BOUND_90_SIGMAS * sigmas_m))
    if not errors_m.any():
        return within_bound, None
    # Joints that tie with the last of the worst tenth count too, so that their order cannot matter.
    least_of_worst_m = np.sort(sigmas_m)[-math.ceil(len(sigmas_m) / 10)]
    return within_bound, float(errors_m[sigmas_m >= least_of_worst_m].mean() / errors_m.mean())


def _error_by_joint(differences: Sequence[Float64[np.ndarray, "pair 15 3"]]) -> Float64[np.ndarray, "15"]:
    """Each joint's mean distance within each sequence, and then the mean over the sequences."""
    return np.mean([np.linalg.norm(sequence, axis=-1).mean(axis=0) for sequence in differences], axis=0)


def shown(value: float | None, digits: int = 1) -> str:
    """A score as text, or a dash if there is none."""
    return "-" if value is None else f"{value:.{digits}f}"
