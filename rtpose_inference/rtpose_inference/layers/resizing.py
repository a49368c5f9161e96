"""Linear resizing of feature maps."""

from functools import cache

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn import functional


def resized(
    features: Float[Tensor, "batch channel *old"], like: Float[Tensor, "batch other *new"]
) -> Float[Tensor, "batch channel *new"]:
    if features.shape[2:] == like.shape[2:]:
        return features
    if not (features.is_cpu and features.requires_grad and not torch.compiler.is_exporting()):
        mode = "trilinear" if like.ndim == 5 else "bilinear"
        return functional.interpolate(features, like.shape[2:], mode=mode, align_corners=True)
    # On a CPU, the backward pass of `interpolate` is far slower than that of a matrix product along each axis.
    cells = features.movedim(1, -1)
    for axis in reversed(range(1, cells.ndim - 1)):
        matrix = resizing_matrix(cells.shape[axis], like.shape[axis + 1], cells.dtype, cells.device)
        cells = (matrix @ cells.flatten(axis + 1)).unflatten(-1, cells.shape[axis + 1 :])
    return cells.movedim(-1, 1)


@cache
@torch.inference_mode(False)  # training may use a matrix that inference has made
def resizing_matrix(old: int, new: int, dtype: torch.dtype, device: torch.device) -> Float[Tensor, "new old"]:
    """Linear interpolation along one axis, as a matrix."""
    matrix = functional.interpolate(torch.eye(old)[None], new, mode="linear", align_corners=True)
    return matrix[0].T.to(device, dtype).contiguous()
