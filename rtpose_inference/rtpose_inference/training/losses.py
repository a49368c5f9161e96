"""The paper's two losses, as sums, so that a batch gives the same total however it is cut into parts."""

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from rtpose_core.skeleton import Joint

FOCAL_ALPHA, FOCAL_BETA = 2, 4


def focal_loss(logits: Float[Tensor, "batch *space"], centres: Float[Tensor, "batch *space"]) -> Float[Tensor, ""]:
    """Cells marked -1 cost nothing: a partly labelled frame does not say that they are empty."""
    probability = logits.sigmoid()
    present = (1 - probability) ** FOCAL_ALPHA * functional.logsigmoid(logits)
    absent = (1 - centres) ** FOCAL_BETA * probability**FOCAL_ALPHA * functional.logsigmoid(-logits)
    return -torch.where(centres == 1, present, absent * (centres >= 0)).sum()


def offset_loss(
    offsets: Float[Tensor, "site 15 3"], wanted: Float[Tensor, "site 15 3"], pelvis_weight: float
) -> Float[Tensor, ""]:
    errors = (offsets - wanted).abs()
    return errors.sum() + (pelvis_weight - 1) * errors[:, Joint.PELVIS].sum()
