"""Finding the peaks of a map of scores."""

import math

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional

from rtpose_inference.layers.lattice import Sites


def peaks(
    logits: Float[Tensor, "1 *space"], top_k: int, threshold: float | None = None
) -> tuple[Float[Tensor, " site"], Sites]:
    """The scores and sites of the highest local maxima, best first.

    Without a threshold there are always `top_k` of them, and those that are no maxima have the score -1.
    """
    is_peak = logits == _highest_around(logits)
    all_scores = torch.where(is_peak, logits.sigmoid(), -1).flatten()
    scores, flat_indices = all_scores.topk(min(top_k, logits.numel()))
    if threshold is not None:
        kept = scores >= threshold
        scores = scores[kept]
        flat_indices = flat_indices[kept]
    # torch.unravel_index would copy the shape to the device, which a CUDA graph cannot record.
    indices = []
    for axis, size in enumerate(logits.shape):
        stride = math.prod(logits.shape[axis + 1 :])
        indices.append(flat_indices // stride % size)
    return scores, torch.stack(indices, dim=1)


def _highest_around(logits: Float[Tensor, "1 *space"]) -> Float[Tensor, "1 *space"]:
    """For each cell, the highest of its own value and its neighbours'."""
    is_volume = logits.ndim == 4
    if not (is_volume and logits.is_cpu):
        max_pool = functional.max_pool3d if is_volume else functional.max_pool2d
        return max_pool(logits[None], kernel_size=3, stride=1, padding=1)[0]
    # On a CPU, one axis after another is ten times as fast as torch's 3D pooling.
    highest = functional.pad(logits, [1] * 6, value=-torch.inf)
    for axis in (1, 2, 3):
        before, here, after = (highest.narrow(axis, start, logits.shape[axis]) for start in range(3))
        highest = before.maximum(here).maximum(after)
    return highest
