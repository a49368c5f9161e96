"""Convolutions, residual blocks and resizing. Each works in 3D on a volume, and in 2D on pillars, as `dims` says."""

import math

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from rtpose_inference.layers.resizing import resized
from rtpose_inference.layers.small_group_norm import SmallGroupNorm
from rtpose_inference.settings import NORM_GROUPS, Norm

FeatureMap = Float[Tensor, "batch channel *space"]
Convolution = nn.Conv2d | nn.Conv3d

SMALL_MAP_CELLS = 2048
"""Below this size, torch's backward pass of a group norm on a CPU goes through the map one group at a time."""


class _GroupNorm(nn.GroupNorm):
    """torch's group norm, with workarounds for training on CPUs."""

    def forward(self, features: FeatureMap) -> FeatureMap:
        is_small = math.prod(features.shape[2:]) < SMALL_MAP_CELLS
        if self.training and features.is_cpu and is_small and torch.is_grad_enabled():
            return SmallGroupNorm.apply(features, self.weight, self.bias, self.num_groups, self.eps)
        if self.training and features.is_cpu and not features.requires_grad:
            # On a small channels-last map, torch's backward pass crashes unless the input wants a gradient too.
            features = features.detach().requires_grad_()
        if features.is_cpu and features.requires_grad:
            # torch's backward pass for channels-last bfloat16 is five times slower than for float32.
            features = features.float()
        return super().forward(features)


class _Conv3d(nn.Conv3d):
    """torch's 3D convolution, with a workaround for training on CPUs."""

    def forward(self, features: FeatureMap) -> FeatureMap:
        if features.is_cpu and torch.is_grad_enabled() and features.shape[2] == 2:
            # With AVX-512 bfloat16, torch 2.13's weight gradient is garbage for a map of depth 2, and right for
            # any other shape. Such a map is the coarsest, and costs next to nothing in float32.
            with torch.autocast("cpu", enabled=False):
                return super().forward(features.float())
        return super().forward(features)


def conv(dims: int, inputs: int, outputs: int, size: int, stride: int = 1, *, bias: bool = True) -> Convolution:
    """A convolution that is padded, so that with a stride of 1 the map keeps its size."""
    layer_class = _Conv3d if dims == 3 else nn.Conv2d
    return layer_class(inputs, outputs, size, stride, padding=size // 2, bias=bias)


def normed_conv(dims: int, norm: Norm, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """A convolution with a group norm before it, or with a batch norm after it."""
    convolution = conv(dims, inputs, outputs, size, stride, bias=False)
    if norm == "group":
        return nn.Sequential(_GroupNorm(NORM_GROUPS, inputs), convolution)
    batch_norm = nn.BatchNorm3d(outputs) if dims == 3 else nn.BatchNorm2d(outputs)
    return nn.Sequential(convolution, batch_norm)


def set_bias(layer: Convolution, value: float) -> None:
    """Chooses what an output layer gives before it has learnt anything."""
    assert layer.bias is not None
    nn.init.constant_(layer.bias, value)


class ResidualBlock(nn.Module):
    """Two convolutions, whose result is added to the input."""

    def __init__(self, dims: int, norm: Norm, width: int) -> None:
        super().__init__()
        self.first = normed_conv(dims, norm, width, width)
        self.second = normed_conv(dims, norm, width, width)

    def forward(self, features: FeatureMap) -> FeatureMap:
        hidden = self.first(features).relu_()
        return self.second(hidden).add_(features).relu_()


def residual_blocks(dims: int, norm: Norm, width: int, count: int) -> nn.Sequential:
    return nn.Sequential(*(ResidualBlock(dims, norm, width) for _ in range(count)))


class Fusion(nn.Module):
    """The sum of several maps, at the size of the first, which is the largest."""

    def forward(self, maps: list[FeatureMap]) -> FeatureMap:
        total = maps[0]
        for features in maps[1:]:
            total = total + resized(features, like=maps[0])
        return total


class Neck(nn.Module):
    """A 1 x 1 convolution over the channels of all branches, at the size of the first."""

    def __init__(self, dims: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.mix = conv(dims, inputs, outputs, 1)

    def forward(self, branches: list[FeatureMap]) -> FeatureMap:
        if self.training and branches[0].is_cpu and torch.is_grad_enabled():
            return Fusion()(self.mixed_apart(branches))
        return self.mix(torch.cat([resized(branch, like=branches[0]) for branch in branches], dim=1))

    def mixed_apart(self, branches: list[FeatureMap]) -> list[FeatureMap]:
        """The maps whose sum is the neck's, before resizing. That commutes with mixing, which costs less here."""
        weights = self.mix.weight.flatten(1).split([branch.shape[1] for branch in branches], dim=1)
        # The bias is added once, to the smallest branch.
        biases = [None] * (len(branches) - 1) + [self.mix.bias]
        return [
            functional.linear(branch.movedim(1, -1), weight, bias).movedim(-1, 1)
            for branch, weight, bias in zip(branches, weights, biases, strict=True)
        ]
