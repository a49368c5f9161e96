"""The layers that the networks on tensors share. Each works in 3D on a volume, and in 2D on pillars."""

from collections.abc import Sequence

import torch
from jaxtyping import Bool, Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_inference.architectures import NORM_GROUPS, Norm

Map = Float[Tensor, "batch channel *space"]


class _GroupNorm(nn.GroupNorm):
    def forward(self, features: Map) -> Map:
        if self.training and features.is_cpu and not features.requires_grad:
            # On a small channels-last map, torch's backward pass crashes unless the input wants a gradient too.
            features = features.detach().requires_grad_()
        # On CPUs, torch's backward pass for channels-last bfloat16 is five times slower than for float32.
        return super().forward(features.float() if features.requires_grad and features.is_cpu else features)


class _Conv3d(nn.Conv3d):
    def forward(self, features: Map) -> Map:
        if features.is_cpu and torch.is_grad_enabled() and features.shape[2] == 2:
            # With AVX-512 bfloat16, torch 2.13's weight gradient is garbage for a map of depth 2, and right for
            # any other shape. Such a map is the coarsest, and costs next to nothing in float32.
            with torch.autocast("cpu", enabled=False):
                return super().forward(features.float())
        return super().forward(features)


def conv(dims: int, inputs: int, outputs: int, size: int, stride: int = 1, *, bias: bool = True) -> nn.Module:
    return (_Conv3d if dims == 3 else nn.Conv2d)(inputs, outputs, size, stride, size // 2, bias=bias)


def unit(dims: int, norm: Norm, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = conv(dims, inputs, outputs, size, stride, bias=False)
    if norm == "group":
        return nn.Sequential(_GroupNorm(NORM_GROUPS, inputs), convolution)
    return nn.Sequential(convolution, (nn.BatchNorm3d if dims == 3 else nn.BatchNorm2d)(outputs))


class Block(nn.Module):
    def __init__(self, dims: int, norm: Norm, width: int) -> None:
        super().__init__()
        self.first, self.second = unit(dims, norm, width, width), unit(dims, norm, width, width)

    def forward(self, features: Map) -> Map:
        return self.second(self.first(features).relu_()).add_(features).relu_()


def blocks(dims: int, norm: Norm, width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(Block(dims, norm, width) for _ in range(count)))


def _resized(features: Map, like: Map) -> Map:
    if features.shape[2:] == like.shape[2:]:
        return features
    mode = "trilinear" if like.ndim == 5 else "bilinear"
    return functional.interpolate(features, like.shape[2:], mode=mode, align_corners=True)


class Fusion(nn.Module):
    """The sum of maps, at the size of the first, which is the largest."""

    def forward(self, maps: list[Map]) -> Map:
        return sum((_resized(features, maps[0]) for features in maps[1:]), start=maps[0])


class Neck(nn.Module):
    """A 1 x 1 convolution over all branches, at the size of the first."""

    def __init__(self, dims: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.mix = conv(dims, inputs, outputs, 1)

    def forward(self, branches: list[Map]) -> Map:
        return self.mix(torch.cat([_resized(branch, branches[0]) for branch in branches], dim=1))


def windows(
    maps: list[Map], samples: Int64[Tensor, " site"], cells: Sequence[Int64[Tensor, "site cell"]]
) -> tuple[Float[Tensor, "site *window channel"], Bool[Tensor, "site *window"]]:
    """The maps' channels at some cells along each axis, and which of those lie inside. The others repeat the edge."""
    space = maps[0].shape[2:]
    index = samples.view(-1, *[1] * len(space))
    inside = torch.ones_like(index, dtype=torch.bool)
    for axis, (size, chosen) in enumerate(zip(space, cells, strict=True)):
        along = chosen.view(-1, *[chosen.shape[1] if a == axis else 1 for a in range(len(space))])
        index, inside = index * size + along.clamp(0, size - 1), inside & (along >= 0) & (along < size)
    rows = [m.movedim(1, -1).reshape(-1, m.shape[1]).index_select(0, index.flatten()) for m in maps]
    return torch.cat(rows, dim=1).view(*index.shape, sum(m.shape[1] for m in maps)), inside
