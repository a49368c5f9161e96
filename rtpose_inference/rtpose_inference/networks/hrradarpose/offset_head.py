"""The paper's head for the joints, which gives each as an offset from the cell of its pelvis."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from jaxtyping import Bool, Float
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.people.skeleton import Joint
from rtpose_inference.layers.blocks import Convolution, conv
from rtpose_inference.layers.lattice import Lattice, Sites
from rtpose_inference.layers.windows import AnyMap, cut_windows

SITES_ROUNDED_TO = 8


class OffsetHead(nn.Sequential):
    """Called on a map, it runs at every cell. `offsets` gives the same at some sites, and runs only around them."""

    def __init__(self, dims: int, inputs: int, widths: tuple[int, ...], tail_widths: tuple[int, ...]) -> None:
        """There is a convolution for each width, and one for the output. The last ones are 1 x 1, one for each tail."""
        all_widths = (inputs, *widths, *tail_widths, 3 * len(Joint))
        kernel_sizes = [3] * (len(widths) + 1) + [1] * len(tail_widths)
        layers: list[nn.Module] = []
        for (layer_inputs, layer_outputs), size in zip(pairwise(all_widths), kernel_sizes, strict=True):
            if layers:
                layers.append(nn.ReLU(inplace=True))
            layers.append(conv(dims, layer_inputs, layer_outputs, size))
        super().__init__(*layers)

    def offsets(self, maps: Sequence[AnyMap], sites: Sites) -> Float[Tensor, "site 15 3"]:
        """Each joint's offset from the middle of the site's cell, measured in cells."""
        convolutions = [layer for layer in self if isinstance(layer, Convolution)]
        reach = sum(_margin(layer) for layer in convolutions)
        steps = torch.arange(-reach, reach + 1, device=sites.device)
        cells = [index[:, None] + steps for index in sites[:, 1:].unbind(dim=1)]
        windows, inside = cut_windows(maps, sites[:, 0], cells)
        # Masking gives each layer zeros beyond the map's edge, which is what it reads there on the whole map.
        for layer in convolutions[:-1]:
            windows = _convolved(windows * inside[..., None], layer).relu()
            inside = _cropped(inside, _margin(layer))
        with torch.autocast(sites.device.type, enabled=False):
            offsets = _convolved((windows * inside[..., None]).float(), convolutions[-1])
        return offsets.view(-1, len(Joint), 3)

    def joints(self, maps: Sequence[AnyMap], sites: Sites, lattice: Lattice) -> Float[Tensor, "site 15 3"]:
        """Each joint in metres."""
        return lattice.in_metres(lattice.centres(sites)[:, None] + self.offsets(maps, sites))

    def joint_losses(
        self, maps: Sequence[AnyMap], sites: Sites, lattice: Lattice, targets_m: Float[Tensor, "site 15 3"]
    ) -> Float[Tensor, "site 15"]:
        """Each joint's L1 error, measured in cells."""
        offsets = self._offsets_of_distinct(maps, sites) if sites.is_cpu else self.offsets(maps, sites)
        found = offsets + lattice.centres(sites)[:, None]
        return (found - lattice.in_cells(targets_m)).abs().sum(dim=-1)

    def _offsets_of_distinct(self, maps: Sequence[AnyMap], sites: Sites) -> Float[Tensor, "site 15 3"]:
        """The same as `offsets`, with each cell computed once. A person's sites in training often fall in one cell."""
        distinct, index = sites.unique(dim=0, return_inverse=True)
        # oneDNN compiles code for each new number of sites, so one is repeated up to a round number.
        spare = distinct[:1].repeat(-len(distinct) % SITES_ROUNDED_TO, 1)
        return self.offsets(maps, torch.cat([distinct, spare]))[index]


def _margin(layer: Convolution) -> int:
    """How many cells a window loses on each side when it passes through the layer."""
    return layer.kernel_size[0] // 2


def _cropped(inside: Bool[Tensor, "site *window"], margin: int) -> Bool[Tensor, "site *inner"]:
    for axis in range(1, inside.ndim):
        inside = inside.narrow(axis, margin, inside.shape[axis] - 2 * margin)
    return inside


def _convolved(
    windows: Float[Tensor, "site *window channel"], layer: Convolution
) -> Float[Tensor, "site *inner channel"]:
    """The layer's convolution, without its padding."""
    if windows.shape[1:-1] == layer.kernel_size:
        # One cell is left, and a matrix product is far quicker for that.
        cell = functional.linear(windows.flatten(1), layer.weight.movedim(1, -1).flatten(1), layer.bias)
        return cell.view(len(cell), *[1] * len(layer.kernel_size), layer.out_channels)
    convolve = functional.conv3d if windows.ndim == 5 else functional.conv2d
    return convolve(windows.movedim(-1, 1), layer.weight, layer.bias).movedim(1, -1)
