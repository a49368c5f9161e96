"""Replacements for the slow layers of a 3D network, which give the same result sooner. They cannot be trained."""

import torch
from torch import nn

from rtpose_inference.layers.blocks import FeatureMap, Fusion, Neck
from rtpose_inference.layers.volumes import as_map, as_volume, resized_sum
from rtpose_inference.layers.winograd import Winograd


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
        return _Neck(layer)
    if isinstance(layer, nn.GroupNorm) and on_gpu:
        return _GroupNorm(layer)
    if isinstance(layer, nn.Conv3d):
        if bfloat16:  # Winograd's transforms would take the time that they save, and magnify its rounding
            return layer.bfloat16()
        if not on_gpu and layer.kernel_size == (3, 3, 3) and layer.stride == (1, 1, 1):
            return Winograd(layer)
        if not on_gpu and torch.backends.mkldnn.is_available():
            return _OneDnnConv(layer)
    return layer


class _OneDnnConv(nn.Module):
    """A convolution by oneDNN. For one small map in float32, torch would choose its own, which is far slower."""

    def __init__(self, conv: nn.Conv3d) -> None:
        super().__init__()
        self._conv = conv

    def forward(self, features: FeatureMap) -> FeatureMap:
        conv = self._conv
        assert not isinstance(conv.padding, str)
        return torch.mkldnn_convolution(
            features, conv.weight, conv.bias, conv.padding, conv.stride, conv.dilation, conv.groups
        )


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
        volume = as_volume(features)
        rows = volume.flatten(0, 2)
        with torch.autocast("cuda", enabled=False):
            channel_mean, channel_inverse_std = torch.batch_norm_stats(rows, norm.eps)
            mean = self._group_mean @ channel_mean
            deviation = channel_mean - mean
            variance = self._group_mean @ channel_inverse_std.pow(-2).addcmul_(deviation, deviation)
            normed = torch.batch_norm_elemt(rows, norm.weight, norm.bias, mean, variance.rsqrt_(), norm.eps)
        return as_map(normed.view(volume.shape))


class _Fusion(nn.Module):
    """`Fusion`, without a resized copy of each map."""

    def forward(self, maps: list[FeatureMap]) -> FeatureMap:
        return as_map(resized_sum([as_volume(features) for features in maps]))


class _Neck(nn.Module):
    """`Neck`, with each branch mixed while it is small."""

    def __init__(self, neck: Neck) -> None:
        super().__init__()
        self._mixed_apart = neck.mixed_apart

    def forward(self, branches: list[FeatureMap]) -> FeatureMap:
        return _Fusion()(self._mixed_apart(branches))
