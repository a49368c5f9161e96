"""What the finder and the poser are trained to make small.

The distances between joints are trained too. Without that, a pose that the points leave open shrinks, and walkers
glide. `sigma` is trained to be the mean error. The network knows its few real people by heart, so their errors are
widened for that.
"""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from rtpose_core.people.skeleton import BONES, Joint
from rtpose_inference.networks.general.network import Poses
from rtpose_inference.pretraining.examples import FinderExample, PoserTruth

SPANS = (
    *((first, second, 0.012) for first, second in BONES.tolist()),
    (Joint.LEFT_ANKLE, Joint.RIGHT_ANKLE, 0.07),
    (Joint.LEFT_KNEE, Joint.RIGHT_KNEE, 0.03),
    (Joint.LEFT_WRIST, Joint.RIGHT_WRIST, 0.02),
    (Joint.LEFT_SHOULDER, Joint.RIGHT_SHOULDER, 0.015),
)
"""Pairs of joints whose distance should be right, with weights.

Where the points do not say which leg is in front, the least error comes from a shrunken body that glides along with
its feet together. These keep it whole, and striding.
"""
SPAN_WEIGHTS = torch.tensor([weight for _, _, weight in SPANS])
SPAN_ENDS = torch.eye(len(Joint))[[span[0] for span in SPANS]] - torch.eye(len(Joint))[[span[1] for span in SPANS]]
ROUGH_WEIGHT, VELOCITY_WEIGHT, SIGMA_WEIGHT = 0.25, 0.04, 0.02
UNSEEN_PERSON_M = 0.055
"""The network knows its few real people by heart. Their errors are widened by this much, to those of a stranger."""


def finder_loss(logits: Float[Tensor, " row"], batch: FinderExample) -> Float[Tensor, ""]:
    is_person = torch.from_numpy(batch.is_person).float()
    return functional.binary_cross_entropy_with_logits(logits, is_person, torch.from_numpy(batch.counts).float())


def poser_loss(poses: Poses[Tensor], truth: PoserTruth) -> tuple[Float[Tensor, ""], float]:
    """The loss, and the mean error of the joints in metres."""
    joints = torch.from_numpy(truth.joints)
    counts = torch.from_numpy(truth.counts).float()
    offsets_m = poses.joints - joints
    errors_m = _lengths(offsets_m)
    aligned_errors_m = _lengths(offsets_m - offsets_m[:, Joint.PELVIS, None])
    span_errors_m = (_lengths(SPAN_ENDS @ poses.joints) - _lengths(SPAN_ENDS @ joints)).abs()
    pose_loss = (
        (errors_m + aligned_errors_m).mean(dim=1) / 2
        + span_errors_m @ SPAN_WEIGHTS
        + ROUGH_WEIGHT * _lengths(poses.rough_joints - joints).mean(dim=1)
        + VELOCITY_WEIGHT * _lengths(poses.velocity_mps - torch.from_numpy(truth.velocities_mps))
    )
    # Poor input leaves large errors that no network could remove. They must not drown those that it can.
    clarity = 0.15 / (poses.sigma_m.detach().mean(dim=1) + 0.05)

    # This is least where sigma is the mean error.
    widened_m = torch.hypot(errors_m.detach(), UNSEEN_PERSON_M * torch.from_numpy(truth.is_real)[:, None])
    sigma_loss = (widened_m / poses.sigma_m + poses.sigma_m.log()).mean(dim=1)

    loss = (counts * (clarity * pose_loss + SIGMA_WEIGHT * sigma_loss)).mean()
    return loss, float(errors_m.detach().mean(dim=1) @ counts / counts.sum().clamp(min=1))


def _lengths(vectors: Float[Tensor, "*vector 3"]) -> Float[Tensor, "*vector"]:
    """The small term keeps the gradient finite at zero."""
    return ((vectors * vectors) @ vectors.new_ones(3) + 1e-6).sqrt()
