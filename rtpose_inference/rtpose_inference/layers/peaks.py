"""From a network's heads to people: top-k, threshold and non-maximum suppression."""

import math

import numpy as np
import torch
from jaxtyping import Float, Float64, Int64
from torch import Tensor
from torch.nn import functional

from rtpose_core.people.skeleton import Joint, Person


def peaks(
    logits: Float[Tensor, "1 *space"], top_k: int, threshold: float | None = None
) -> tuple[Float[Tensor, " peak"], Int64[Tensor, "peak 1+dims"]]:
    """The scores and sites of the highest local maxima, best first. With no threshold, scores of -1 fill up."""
    pool = functional.max_pool3d if logits.ndim == 4 else functional.max_pool2d
    is_peak = logits == pool(logits[None], 3, 1, 1)[0]
    scores, flat = torch.where(is_peak, logits.sigmoid(), -1).flatten().topk(min(top_k, logits.numel()))
    if threshold is not None:
        scores, flat = scores[scores >= threshold], flat[scores >= threshold]
    # torch.unravel_index would copy the shape to the device, which a CUDA graph cannot record.
    sizes = logits.shape
    return scores, torch.stack([flat // math.prod(sizes[axis + 1 :]) % size for axis, size in enumerate(sizes)], dim=1)


def distinct_people(scores: list[float], joints: Float64[np.ndarray, "peak 15 3"], radius_m: float) -> list[Person]:
    """Drops each one that stands within the radius of a better one. Ids are ranks."""
    people: list[Person] = []
    for score, pose in zip(scores, joints, strict=True):
        if all(np.hypot(*(pose - person.joints)[Joint.PELVIS, :2]) > radius_m for person in people):
            people.append(Person(len(people), score, pose))
    return people
