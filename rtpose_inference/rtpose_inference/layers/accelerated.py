"""Replacements for the slow layers of a 3D network, which give the same result sooner. They cannot be trained.

Maps are channels-last, so each horizontal plane is one run of memory, and mixing planes is a matrix product.
"""

import math
from functools import cache

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from rtpose_inference.layers.blocks import Convolution, FeatureMap, Fusion, Neck

# The matrices of Winograd's F(4, 3), at the points 0, 1, -1, 2, -2 and infinity.
TILE_PLANES = 4
INPUT_TRANSFORM = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
KERNEL_TRANSFORM = [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
KERNEL_DIVISOR = 24
OUTPUT_TRANSFORM = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]

Volume = Float[Tensor, "z y x channel"]
"""The feature map of a batch of one, as it lies in memory."""


def accelerate(network: nn.Module, joint_head: nn.Module, *, bfloat16: bool) -> None:
    """Replaces the network's layers in place. The joints' head runs on small windows, and is left as it is."""
    on_gpu = next(network.parameters()).is_cuda
    head_modules = set(joint_head.modules())
    parents = [module for module in network.modules() if module not in head_modules]
    for parent in parents:
        for name, layer in list(parent.named_children()):
            setattr(parent, name, _faster(layer, on_gpu=on_gpu, bfloat16=bfloat16))


def _faster(layer: nn.Module, *, on_gpu: bool, bfloat16: bool) -> nn.Module:
    """The layer's replacement, or the layer itself if it has none."""
    if isinstance(layer, Fusion):
        return _Fusion()
    if isinstance(layer, Neck):
        return _Neck(layer.mix)
    if isinstance(layer, nn.GroupNorm) and on_gpu:
        return _GroupNorm(layer)
    if isinstance(layer, nn.Conv3d):
        if bfloat16:  # Winograd's transforms would magnify its rounding
            return layer.bfloat16()
        if not on_gpu and layer.kernel_size == (3, 3, 3) and layer.stride == (1, 1, 1):
            return _Winograd(layer)
    return layer


def _as_volume(features: FeatureMap) -> Volume:
    (sample,) = features
    return sample.movedim(0, -1).contiguous()


def _as_map(volume: Volume) -> FeatureMap:
    return volume[None].movedim(-1, 1)


@cache
def _resizing_matrix(old: int, new: int, dtype: torch.dtype, device: torch.device) -> Float[Tensor, "new old"]:
    """Linear interpolation along one axis, as a matrix."""
    resized = functional.interpolate(torch.eye(old)[None], new, mode="linear", align_corners=True)
    return resized[0].T.to(device, dtype)


def _add_resized(total: Volume, other: Volume) -> None:
    """Adds `other` to `total` in place. Trilinear resizing is linear resizing along each axis in turn."""
    other = other.to(total.dtype)
    if other.shape == total.shape:
        total += other
        return
    along_z, along_y, along_x = (
        _resizing_matrix(other.shape[axis], total.shape[axis], total.dtype, total.device) for axis in range(3)
    )
    planes = along_y @ (along_x @ other).flatten(2)
    total.flatten(1).addmm_(along_z, planes.flatten(1))


class _GroupNorm(nn.Module):
    """Group norm on batch norm's CUDA kernels. Its own change the layout twice, and leave most of a GPU idle."""

    def __init__(self, norm: nn.GroupNorm) -> None:
        super().__init__()
        self._norm = norm
        group = torch.arange(norm.num_channels, device=norm.weight.device) * norm.num_groups // norm.num_channels
        in_same_group = group[:, None] == group
        # Multiplying by this matrix gives each channel the mean of its group.
        self._group_mean = torch.where(in_same_group, norm.num_groups / norm.num_channels, 0.0)

    def forward(self, features: FeatureMap) -> FeatureMap:
        norm = self._norm
        volume = _as_volume(features)
        rows = volume.flatten(0, 2)
        with torch.autocast("cuda", enabled=False):
            channel_mean, channel_inverse_std = torch.batch_norm_stats(rows, norm.eps)
            mean = self._group_mean @ channel_mean
            deviation = channel_mean - mean
            variance = self._group_mean @ channel_inverse_std.pow(-2).addcmul_(deviation, deviation)
            normed = torch.batch_norm_elemt(rows, norm.weight, norm.bias, mean, variance.rsqrt_(), norm.eps)
        return _as_map(normed.view(volume.shape))


class _Fusion(nn.Module):
    """`Fusion`, without a resized copy of each map."""

    def forward(self, maps: list[FeatureMap]) -> FeatureMap:
        total = _as_volume(maps[0]).clone()
        for features in maps[1:]:
            _add_resized(total, _as_volume(features))
        return _as_map(total)


class _Neck(nn.Module):
    """`Neck` in the other order. Mixing channels and resizing commute, so each branch is mixed while it is small."""

    def __init__(self, mix: Convolution) -> None:
        super().__init__()
        self._weight = mix.weight.flatten(1)
        self._bias = mix.bias

    def forward(self, branches: list[FeatureMap]) -> FeatureMap:
        weights = self._weight.split([branch.shape[1] for branch in branches], dim=1)
        # The bias is added once, to the smallest branch.
        biases = [None] * (len(branches) - 1) + [self._bias]
        total, *smaller = (
            functional.linear(_as_volume(branch), weight, bias)
            for branch, weight, bias in zip(branches, weights, biases, strict=True)
        )
        for volume in smaller:
            _add_resized(total, volume)
        return _as_map(total)


@cache
def _winograd_transforms(depth: int) -> tuple[Float[Tensor, "point tile z"], Float[Tensor, "point z tile"]]:
    """The input and output transforms for all tiles of a volume of this depth, zero padding included."""
    tiles = math.ceil(depth / TILE_PLANES)
    points = len(INPUT_TRANSFORM)
    inward = torch.zeros(points, tiles, tiles * TILE_PLANES + 2)
    outward = torch.zeros(points, tiles * TILE_PLANES, tiles)
    for tile in range(tiles):
        first = tile * TILE_PLANES
        inward[:, tile, first : first + points] = torch.tensor(INPUT_TRANSFORM)
        outward[:, first : first + TILE_PLANES, tile] = torch.tensor(OUTPUT_TRANSFORM).T
    return inward[..., 1 : depth + 1].contiguous(), outward[:, :depth].contiguous()


class _Winograd(nn.Module):
    """A 3 x 3 x 3 convolution with Winograd's method along z. Four planes take six 2D convolutions, not twelve."""

    def __init__(self, conv: nn.Conv3d) -> None:
        super().__init__()
        transform = torch.tensor(KERNEL_TRANSFORM) / KERNEL_DIVISOR
        kernels = torch.einsum("pz,oizyx->poiyx", transform, conv.weight.detach())
        self._kernels = [kernel.contiguous(memory_format=torch.channels_last) for kernel in kernels]
        self._bias = conv.bias

    def forward(self, features: FeatureMap) -> FeatureMap:
        volume = _as_volume(features)
        total = volume.new_zeros(*volume.shape[:3], len(self._kernels[0]))
        inward_transforms, outward_transforms = _winograd_transforms(len(volume))
        # The six points are taken one at a time, since memory for all costs more than reading the volume again.
        for inward, outward, kernel in zip(inward_transforms, outward_transforms, self._kernels, strict=True):
            planes = (inward @ volume.flatten(1)).view(-1, *volume.shape[1:])
            convolved = functional.conv2d(planes.movedim(-1, 1), kernel, padding=1).movedim(1, -1)
            total.flatten(1).addmm_(outward, convolved.flatten(1))
        if self._bias is not None:
            total.add_(self._bias)
        return _as_map(total)
