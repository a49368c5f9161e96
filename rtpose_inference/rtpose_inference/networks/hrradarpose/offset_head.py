"""The paper's head: each joint as an offset from the cell of its pelvis."""

from itertools import pairwise
from typing import Any

import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.people.skeleton import Joint
from rtpose_inference.networks.lattice import Lattice
from rtpose_inference.networks.layers import Map, conv, windows


def head_layers(dims: int, widths: tuple[int, ...], pointwise: int = 0) -> list[nn.Module]:
    sizes = [3] * (len(widths) - 1 - pointwise) + [1] * pointwise
    convs = [conv(dims, *pair, size) for pair, size in zip(pairwise(widths), sizes, strict=True)]
    return [layer for each in convs for layer in (each, nn.ReLU(inplace=True))][:-1]


class OffsetHead(nn.Sequential):
    """Called on a map, it runs everywhere. `offsets` gives the same at some cells, without running anywhere else."""

    def offsets(self, maps: list[Map], sites: Int64[Tensor, "site 1+dims"]) -> Float[Tensor, "site 15 3"]:
        convs: list[Any] = list(self)[::2]
        reach, dims = sum(each.padding[0] for each in convs), sites.shape[1] - 1
        steps = torch.arange(-reach, reach + 1, device=sites.device)
        window, inside = windows(maps, sites[:, 0], [sites[:, 1 + axis, None] + steps for axis in range(dims)])
        for each in convs[:-1]:
            # Beyond the volume's edge a padded convolution reads zeros.
            window = _convolved(window * inside[..., None], each).relu()
            inside = inside[(slice(None), *[slice(each.padding[0], -each.padding[0] or None)] * dims)]
        with torch.autocast(sites.device.type, enabled=False):
            return _convolved((window * inside[..., None]).float(), convs[-1]).view(-1, len(Joint), 3)

    def joints(
        self, maps: list[Map], sites: Int64[Tensor, "site 1+dims"], lattice: Lattice
    ) -> Float[Tensor, "site 15 3"]:
        return lattice.in_metres(lattice.centres(sites)[:, None] + self.offsets(maps, sites))

    def joint_losses(
        self, maps: list[Map], sites: Int64[Tensor, "site 1+dims"], lattice: Lattice, wanted: Float[Tensor, "site 15 3"]
    ) -> Float[Tensor, "site 15"]:
        """L1, in cells."""
        return (self.offsets(maps, sites) + lattice.centres(sites)[:, None] - lattice.in_cells(wanted)).abs().sum(-1)


def _convolved(window: Float[Tensor, "site *space channel"], layer: Any) -> Float[Tensor, "site *inner channel"]:
    """Without padding."""
    if window.shape[1:-1] == layer.kernel_size:  # one cell is left, and a matrix product is far quicker for that
        cell = functional.linear(window.flatten(1), layer.weight.movedim(1, -1).flatten(1), layer.bias)
        return cell.view(len(cell), *[1] * len(layer.kernel_size), layer.out_channels)
    convolve = functional.conv3d if window.ndim == 5 else functional.conv2d
    return convolve(window.movedim(-1, 1), layer.weight, layer.bias).movedim(1, -1)
