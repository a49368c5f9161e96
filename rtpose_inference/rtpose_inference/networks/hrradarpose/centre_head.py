"""The head that scores each cell for holding a pelvis, and its loss, which is CenterNet's."""

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional

from rtpose_inference.layers.blocks import conv, set_bias
from rtpose_inference.layers.lattice import Lattice, Sites

PRIOR_LOGIT = -2.19
"""The head starts at a probability of 0.1."""
RADIUS_CELLS = 2
SIGMA_CELLS = (2 * RADIUS_CELLS + 1) / 6
FOCAL_ALPHA = 2
FOCAL_BETA = 4
UNKNOWN = -1.0
"""The target of a cell that a partly labelled frame says nothing about."""


class CentreHead(nn.Sequential):
    """Gives the logit of a pelvis in each cell, as a map with one channel."""

    def __init__(self, dims: int, inputs: int, width: int) -> None:
        hidden = conv(dims, inputs, width, 3)
        output = conv(dims, width, 1, 3)
        set_bias(output, PRIOR_LOGIT)
        super().__init__(hidden, nn.ReLU(inplace=True), output)


def target_heatmap(
    lattice: Lattice, pelvises: Sites, complete: Bool[Tensor, " batch"]
) -> Float[Tensor, "batch *space"]:
    """It is 1 at each pelvis and falls off as a Gaussian. Elsewhere it is 0 in a complete sample, or `UNKNOWN`."""
    dims = len(lattice.shape)
    steps = torch.arange(-RADIUS_CELLS, RADIUS_CELLS + 1, device=pelvises.device)
    offsets = torch.cartesian_prod(*[steps] * dims)
    gaussian = (offsets.square().sum(dim=1) / (-2 * SIGMA_CELLS**2)).exp()
    neighbours = pelvises[:, None] + functional.pad(offsets, (1, 0))  # the sample's number gets no offset
    inside = lattice.holds(neighbours[..., 1:])

    background = torch.where(complete, 0.0, UNKNOWN)
    heatmap = background.view(-1, *[1] * dims).repeat(1, *lattice.shape)
    flat_indices = (neighbours[inside] * pelvises.new_tensor(heatmap.stride())).sum(dim=1)
    values = gaussian.expand_as(inside)[inside]
    return heatmap.flatten().scatter_reduce(0, flat_indices, values, "amax").view_as(heatmap)


def focal_loss(logits: Float[Tensor, "batch *space"], heatmap: Float[Tensor, "batch *space"]) -> Float[Tensor, ""]:
    """The sum over all cells. Those that are `UNKNOWN` cost nothing."""
    probability = logits.sigmoid()
    at_pelvis = (1 - probability) ** FOCAL_ALPHA * functional.logsigmoid(logits)
    elsewhere = (1 - heatmap) ** FOCAL_BETA * probability**FOCAL_ALPHA * functional.logsigmoid(-logits)
    elsewhere = torch.where(heatmap == UNKNOWN, 0, elsewhere)
    return -torch.where(heatmap == 1, at_pelvis, elsewhere).sum()
