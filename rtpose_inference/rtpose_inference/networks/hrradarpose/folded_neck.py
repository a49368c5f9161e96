"""The neck of a 3D network folded into its centre head, for inference on a CPU.

Nothing but linear steps lies between the branches and the head's first ReLU: resizing, the neck's 1 x 1 convolution
and the head's 3 x 3 x 3 one. Taken together they need less than half of the products, and the neck's wide map is
never made. The joints' head reads that map only around people, and those cells are computed for it.
"""

from collections.abc import Sequence
from functools import cache
from itertools import product

import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.compute.parallel import slices
from rtpose_inference.layers.blocks import FeatureMap, Neck
from rtpose_inference.layers.resizing import resizing_matrix
from rtpose_inference.layers.volumes import Volume, as_volume, resized_planes
from rtpose_inference.layers.windows import LazyMap, cells_of
from rtpose_inference.networks.hrradarpose.centre_head import CentreHead

TAPS = 3
"""The size of the head's kernel along each axis."""
STRIP_COLUMNS = 40
"""This many columns are worked on at a time, so that they stay in the cache."""


def folded(neck: nn.Module, head: nn.Module, widths: Sequence[int], dtype: torch.dtype) -> tuple[nn.Module, nn.Module]:
    """Replacements for the neck and the centre head, which work only together. `widths` are those of the branches."""
    assert isinstance(neck, Neck)
    assert isinstance(head, CentreHead)
    return _LazyNeck(neck), _FoldedHead(neck, head, widths, dtype)


class NeckMap(LazyMap):
    """The neck's map for a batch of one."""

    def __init__(self, branches: list[FeatureMap], weight: Float[Tensor, "out in"], bias: Tensor | None) -> None:
        self.branches = branches
        self.shape = (1, len(weight), *branches[0].shape[2:])
        self._weight = weight
        self._bias = bias

    def cells(self, flat_index: Int64[Tensor, " cell"]) -> Float[Tensor, "cell channel"]:
        finest, *coarser = self.branches
        _, _, depth, rows, columns = self.shape
        indices = torch.stack([flat_index % columns, flat_index // columns % rows, flat_index // (rows * columns)])
        last_indices = torch.tensor([columns - 1, rows - 1, depth - 1]).clamp(min=1)
        places = (2 * indices.T / last_indices - 1)[None, None, None]  # from -1 to 1, as `grid_sample` takes them
        parts = [cells_of(finest, flat_index).float()]
        for branch in coarser:
            sampled = functional.grid_sample(branch.float(), places, align_corners=True)
            parts.append(sampled[0, :, 0, 0].T)
        with torch.autocast("cpu", enabled=False):
            return functional.linear(torch.cat(parts, dim=1), self._weight, self._bias)


class _LazyNeck(nn.Module):
    def __init__(self, neck: Neck) -> None:
        super().__init__()
        self._weight = neck.mix.weight.detach().flatten(1)
        self._bias = neck.mix.bias

    def forward(self, branches: list[FeatureMap]) -> NeckMap:
        return NeckMap(branches, self._weight, self._bias)


class _FoldedHead(nn.Module):
    """The centre head, with a kernel for each branch in place of its first layer."""

    def __init__(self, neck: Neck, head: CentreHead, widths: Sequence[int], dtype: torch.dtype) -> None:
        super().__init__()
        hidden, output = (layer for layer in head if isinstance(layer, nn.Conv3d))
        assert neck.mix.bias is not None
        assert output.bias is not None
        # The head reads zeros beyond the map's edge, so the neck's bias counts as a branch of one voxel that holds 1.
        weights = [*neck.mix.weight.flatten(1).split(list(widths), dim=1), neck.mix.bias[:, None]]
        finest, *coarser = (torch.einsum("onzyx,ni->oizyx", hidden.weight, weight).detach() for weight in weights)
        self.finest = nn.Conv3d(widths[0], hidden.out_channels, TAPS, padding=1)
        self.finest.weight = nn.Parameter(finest.contiguous(memory_format=torch.channels_last_3d))
        self.finest.bias = hidden.bias
        self._coarser_kernels = [_taps_as_channels(kernel).to(dtype) for kernel in coarser]
        self._output_taps = output.weight.detach()[0].flatten(1).T.to(dtype)
        self._output_bias = output.bias.item()

    def forward(self, features: NeckMap) -> Float[Tensor, "1 1 z y x"]:
        finest, *coarser = features.branches
        total = as_volume(self.finest(finest))
        volumes = [as_volume(branch).to(total.dtype) for branch in coarser] + [total.new_ones(1, 1, 1, 1)]
        columns = total.shape[2]
        widened = [_widened(volume, columns) for volume in volumes]
        for strip in slices(columns, STRIP_COLUMNS):
            self._finish_strip(total, widened, strip)
        return self._logits(total)

    def _finish_strip(self, total: Volume, widened: list[Volume], strip: slice) -> None:
        """Adds the coarser branches to some columns of `total`, and applies the ReLU.

        A branch is convolved along x while it is still small along y and z. Along those, the kernel's taps are added
        up by the same matrices that resize it.
        """
        depth, rows, _, channels = total.shape
        part = total[:, :, strip].clone(memory_format=torch.contiguous_format)
        for volume, kernel in zip(widened, self._coarser_kernels, strict=True):
            planes, lines = volume.shape[:2]
            with_neighbours = volume[:, :, strip.start : strip.stop + TAPS - 1].contiguous()
            mixed = functional.conv2d(with_neighbours.movedim(-1, 1), kernel).movedim(1, -1)
            by_tap = mixed.unflatten(3, (TAPS, TAPS, channels))  # z, y, x, tap along z, tap along y, channel
            by_tap = by_tap.permute(3, 0, 4, 1, 2, 5).reshape(TAPS * planes, TAPS * lines, -1)
            all_rows = _tap_matrix(lines, rows, total.dtype) @ by_tap
            part.flatten(1).addmm_(_tap_matrix(planes, depth, total.dtype), all_rows.flatten(1))
        total[:, :, strip] = part.relu_()

    def _logits(self, hidden: Volume) -> Float[Tensor, "1 1 z y x"]:
        """The head's last layer. As a convolution, its single channel would cost as much as sixteen."""
        depth, rows, columns, _ = hidden.shape
        by_tap = (self._output_taps @ hidden.flatten(0, 2).T).view(-1, depth, rows, columns)
        padded = torch.full((depth + 2, rows + 2, columns + 2), self._output_bias)
        # The first tap reads the voxel before, so it adds to the voxel after.
        for values, (z, y, x) in zip(by_tap, product((2, 1, 0), repeat=3), strict=True):
            padded[z : z + depth, y : y + rows, x : x + columns] += values
        return padded[None, None, 1:-1, 1:-1, 1:-1]


def _taps_as_channels(kernel: Float[Tensor, "out in z y x"]) -> Float[Tensor, "z*y*out in 1 x"]:
    """A kernel along x alone, with output channels of its own for each tap along z and y."""
    return kernel.permute(2, 3, 0, 1, 4).flatten(0, 2)[:, :, None].contiguous(memory_format=torch.channels_last)


def _widened(volume: Volume, columns: int) -> Volume:
    """The volume resized along x, with a column of zeros on each side."""
    return functional.pad(resized_planes(volume, volume.shape[1], columns), (0, 0, 1, 1))


@cache
def _tap_matrix(old: int, new: int, dtype: torch.dtype) -> Float[Tensor, "new tap*old"]:
    """Resizing along one axis, and then the shift of each of a kernel's taps, with zeros beyond the edges."""
    padded = functional.pad(resizing_matrix(old, new, dtype, torch.device("cpu")), (0, 0, 1, 1))
    return torch.cat([padded[tap : tap + new] for tap in range(TAPS)], dim=1)
