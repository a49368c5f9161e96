"""The 3D network's slow layers, swapped for ones that give the same result sooner. For inference only.

Maps are channels-last, so each horizontal plane is one run of memory, and mixing planes is a matrix product.
"""

from functools import cache
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from rtpose_inference.networks.layers import Fusion, Map, Neck

TILE = 4
# Winograd's F(4, 3), at the points 0, 1, -1, 2, -2 and infinity.
INPUT_TRANSFORM = [[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
                   [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1]]  # fmt: skip
KERNEL_TRANSFORM = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
KERNEL_DIVISOR = 24
OUTPUT_TRANSFORM = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]

Volume = Float[Tensor, "z y x channel"]


def accelerate(network: nn.Module, head: nn.Module, *, bfloat16: bool) -> None:
    """In place, except for the head that runs on windows.

    Winograd's transforms would magnify bfloat16's rounding, so they are for float32 alone.
    """
    on_gpu = next(network.parameters()).is_cuda
    spared = set(head.modules())
    for parent in [module for module in network.modules() if module not in spared]:
        for name, layer in parent.named_children():
            if isinstance(layer, Fusion):
                setattr(parent, name, _Fusion())
            elif isinstance(layer, Neck):
                setattr(parent, name, _Neck(layer.mix))
            elif on_gpu and isinstance(layer, nn.GroupNorm):
                setattr(parent, name, _GroupNorm(layer))
            elif isinstance(layer, nn.Conv3d):
                if bfloat16:
                    layer.bfloat16()
                elif not on_gpu and layer.kernel_size == (3, 3, 3) and layer.stride == (1, 1, 1):
                    setattr(parent, name, _Winograd(layer))


def _volume(features: Map) -> Volume:
    (sample,) = features
    return sample.movedim(0, -1).contiguous()


def _map(volume: Volume) -> Map:
    return volume[None].movedim(-1, 1)


@cache
def _stretch(old: int, new: int, dtype: torch.dtype, device: torch.device) -> Float[Tensor, "new old"]:
    return functional.interpolate(torch.eye(old)[None], new, mode="linear", align_corners=True)[0].T.to(device, dtype)


def _added(total: Volume, *others: Volume) -> Volume:
    """In place, resizing the others to `total`. Trilinear resizing is linear along each axis in turn."""
    for volume in (other.to(total.dtype) for other in others):
        if volume.shape == total.shape:
            total += volume
        else:
            z, y, x = (_stretch(volume.shape[a], total.shape[a], total.dtype, total.device) for a in range(3))
            total.flatten(1).addmm_(z, (y @ (x @ volume).flatten(2)).flatten(1))
    return total


class _GroupNorm(nn.Module):
    """Built on batch norm's CUDA kernels. Group norm's own change the layout twice, and leave most of a GPU idle."""

    def __init__(self, norm: nn.GroupNorm) -> None:
        super().__init__()
        self._norm = norm
        group = torch.arange(norm.num_channels, device=norm.weight.device) * norm.num_groups // norm.num_channels
        self._averaging = (group[:, None] == group) * (norm.num_groups / norm.num_channels)

    def forward(self, features: Map) -> Map:
        norm, volume = self._norm, _volume(features)
        rows = volume.flatten(0, 2)
        with torch.autocast("cuda", enabled=False):
            channel_mean, inverse_spread = torch.batch_norm_stats(rows, norm.eps)
            mean = self._averaging @ channel_mean
            apart = channel_mean - mean
            scale = (self._averaging @ inverse_spread.pow(-2).addcmul_(apart, apart)).rsqrt_()
            return _map(torch.batch_norm_elemt(rows, norm.weight, norm.bias, mean, scale, norm.eps).view(volume.shape))


class _Fusion(nn.Module):
    def forward(self, maps: list[Map]) -> Map:
        return _map(_added(_volume(maps[0]).clone(), *map(_volume, maps[1:])))


class _Neck(nn.Module):
    """Mixing channels and resizing commute, so each branch is mixed while it is small."""

    def __init__(self, mix: Any) -> None:
        super().__init__()
        self._weight, self._bias = mix.weight.flatten(1), mix.bias

    def forward(self, branches: list[Map]) -> Map:
        weights = self._weight.split([branch.shape[1] for branch in branches], dim=1)
        biases = [None] * (len(branches) - 1) + [self._bias]
        return _map(_added(*map(functional.linear, map(_volume, branches), weights, biases)))


@cache
def _transforms(depth: int) -> tuple[Float[Tensor, "point tile z"], Float[Tensor, "point z tile"]]:
    """Winograd's input and output transforms for all tiles of a depth, zero padding included."""
    tiles, points = -(-depth // TILE), len(INPUT_TRANSFORM)
    into, out_of = torch.zeros(points, tiles, tiles * TILE + 2), torch.zeros(points, tiles * TILE, tiles)
    for tile in range(tiles):
        into[:, tile, tile * TILE : tile * TILE + points] = torch.tensor(INPUT_TRANSFORM)
        out_of[:, tile * TILE : (tile + 1) * TILE, tile] = torch.tensor(OUTPUT_TRANSFORM).T
    return into[..., 1 : depth + 1].contiguous(), out_of[:, :depth].contiguous()


class _Winograd(nn.Module):
    """Along z: four planes of a 3 x 3 x 3 convolution take six 2D convolutions instead of twelve."""

    def __init__(self, conv: Any) -> None:
        super().__init__()
        kernels = torch.einsum("pz,oizyx->poiyx", torch.tensor(KERNEL_TRANSFORM) / KERNEL_DIVISOR, conv.weight.detach())
        self._kernels = [kernel.contiguous(memory_format=torch.channels_last) for kernel in kernels]
        self._bias = conv.bias

    def forward(self, features: Map) -> Map:
        volume = _volume(features)
        total = volume.new_zeros(*volume.shape[:3], len(self._kernels[0]))
        # A point at a time, since fresh memory for all six costs more than reading the volume again.
        for into, back, kernel in zip(*_transforms(len(volume)), self._kernels, strict=True):
            planes = (into @ volume.flatten(1)).view(-1, *volume.shape[1:])
            convolved = functional.conv2d(planes.movedim(-1, 1), kernel, padding=1).movedim(1, -1)
            total.flatten(1).addmm_(back, convolved.flatten(1))
        return _map(total if self._bias is None else total.add_(self._bias))
