"""HRRadarPose: parallel resolutions that keep exchanging features, a centre head and an offset head."""

from itertools import pairwise
from typing import Any

import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.skeleton import Joint
from rtpose_inference.config import NORM_GROUPS, ModelConfig
from rtpose_inference.inputs import NetworkInput
from rtpose_inference.pillars import PillarStem

CENTRE_PRIOR = -2.19
"""The centre head starts at a probability of 0.1."""
TORCH_THREADS = torch.get_num_threads()
"""As the process started."""

Map = Float[Tensor, "batch channel *space"]


class _GroupNorm(nn.GroupNorm):
    def forward(self, features: Map) -> Map:
        # On CPUs, torch's backward pass for channels-last bfloat16 is five times slower than for float32.
        return super().forward(features.float() if features.requires_grad and features.is_cpu else features)


def _conv(dims: int, inputs: int, outputs: int, size: int, stride: int = 1, *, bias: bool = True) -> nn.Module:
    return (nn.Conv3d if dims == 3 else nn.Conv2d)(inputs, outputs, size, stride, size // 2, bias=bias)


def _unit(dims: int, inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(_GroupNorm(NORM_GROUPS, inputs), _conv(dims, inputs, outputs, size, stride, bias=False))


def _head(dims: int, widths: tuple[int, ...], pointwise: int = 0) -> nn.Sequential:
    sizes = [3] * (len(widths) - 1 - pointwise) + [1] * pointwise
    convs = [_conv(dims, *pair, size) for pair, size in zip(pairwise(widths), sizes, strict=True)]
    return nn.Sequential(*[layer for conv in convs for layer in (conv, nn.ReLU(inplace=True))][:-1])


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
        self.mix = _conv(dims, inputs, outputs, 1)

    def forward(self, branches: list[Map]) -> Map:
        return self.mix(torch.cat([_resized(branch, branches[0]) for branch in branches], dim=1))


class _Block(nn.Module):
    def __init__(self, dims: int, width: int) -> None:
        super().__init__()
        self.first, self.second = _unit(dims, width, width), _unit(dims, width, width)

    def forward(self, features: Map) -> Map:
        return self.second(self.first(features).relu_()).add_(features).relu_()


class _Stage(nn.Module):
    """Adds a branch at half the coarsest resolution, runs a block on each, and fuses every branch into every other."""

    def __init__(self, dims: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.new_branch = _unit(dims, widths[-2], widths[-1], stride=2)
        self.blocks = nn.ModuleList(_Block(dims, width) for width in widths)
        count = range(len(widths))
        self.links = nn.ModuleList(self._link(dims, widths, source, target) for target in count for source in count)
        self.fusion = Fusion()

    @staticmethod
    def _link(dims: int, widths: tuple[int, ...], source: int, target: int) -> nn.Module:
        if source == target:
            return nn.Identity()
        if source > target:
            return _unit(dims, widths[source], widths[target], size=1)
        halvings: list[nn.Module] = []
        for _ in range(target - source - 1):
            halvings += [_unit(dims, widths[source], widths[source], stride=2), nn.ReLU(inplace=True)]
        return nn.Sequential(*halvings, _unit(dims, widths[source], widths[target], stride=2))

    def forward(self, branches: list[Map]) -> list[Map]:
        branches = [*branches, self.new_branch(branches[-1]).relu_()]
        branches = [block(branch) for block, branch in zip(self.blocks, branches, strict=True)]
        links = iter(self.links)
        return [self.fusion([next(links)(source) for source in branches]).relu_() for _ in branches]


class HRRadarPose(nn.Module):
    """On a dense tensor it is the paper's 3D network. With pillars, the same layers run in 2D on the floor plan."""

    def __init__(self, config: ModelConfig, channels: int) -> None:
        super().__init__()
        network, pillars = config.network, config.network.pillars
        dims, widths = (2 if pillars else 3), network.branches
        self.pillars = PillarStem(pillars, config.grid, channels) if pillars else None
        inputs = pillars.width if pillars else channels
        adapter = nn.Identity() if inputs == widths[0] else _conv(dims, inputs, widths[0], 1)
        self.stem = nn.Sequential(adapter, _Block(dims, widths[0]))
        self.stages = nn.ModuleList(_Stage(dims, widths[:count]) for count in range(2, len(widths) + 1))
        self.neck = Neck(dims, sum(widths), network.neck)
        self.centre_head = _head(dims, (network.neck, network.centre_head, 1))
        nn.init.constant_(self.centre_head[-1].bias, CENTRE_PRIOR)  # type: ignore[arg-type]
        # The narrow backbone only has to find people, so the offset head also reads the pillars.
        read = network.neck + (inputs if pillars else 0)
        hidden = *network.offset_head, *network.offset_tail
        self.offset_head = _head(dims, (read, *hidden, 3 * len(Joint)), len(network.offset_tail))

    def forward(self, source: NetworkInput) -> tuple[Float[Tensor, "batch *space"], list[Map]]:
        """The logit of a pelvis in each cell, and the maps that `offsets` reads."""
        entering = source if self.pillars is None else self.pillars(source)
        branches = [self.stem(entering)]
        for stage in self.stages:
            branches = stage(branches)
        features = self.neck(branches)
        maps = [features] if self.pillars is None else [features, entering]
        return self.centre_head(features)[:, 0].float(), maps  # type: ignore[return-value]

    def offsets(self, maps: list[Map], sites: Int64[Tensor, "site 1+dims"]) -> Float[Tensor, "site 15 3"]:
        """What `offset_head` gives at some cells (sample, then position), without running it anywhere else."""
        convs: list[Any] = list(self.offset_head)[::2]
        reach, space = sum(conv.padding[0] for conv in convs), maps[0].shape[2:]
        steps = torch.arange(-reach, reach + 1, device=sites.device)
        index = sites[:, 0].view(-1, *[1] * len(space))
        inside = torch.ones_like(index, dtype=torch.bool)
        for axis, size in enumerate(space):
            along = (sites[:, 1 + axis, None] + steps).view(
                -1, *[len(steps) if a == axis else 1 for a in range(len(space))]
            )
            index, inside = index * size + along.clamp(0, size - 1), inside & (along >= 0) & (along < size)
        rows = [m.movedim(1, -1).reshape(-1, m.shape[1]).index_select(0, index.flatten()) for m in maps]
        window = torch.cat(rows, dim=1).view(*index.shape, sum(m.shape[1] for m in maps))
        for conv in convs[:-1]:
            # Beyond the volume's edge a padded convolution reads zeros.
            window = _convolved(window * inside[..., None], conv).relu()
            inside = inside[(slice(None), *[slice(conv.padding[0], -conv.padding[0] or None)] * len(space))]
        with torch.autocast(sites.device.type, enabled=False):
            return _convolved((window * inside[..., None]).float(), convs[-1]).view(-1, len(Joint), 3)


def _convolved(window: Float[Tensor, "site *space channel"], conv: Any) -> Float[Tensor, "site *inner channel"]:
    """Without padding."""
    if window.shape[1:-1] == conv.kernel_size:  # one cell is left, and a matrix product is far quicker for that
        cell = functional.linear(window.flatten(1), conv.weight.movedim(1, -1).flatten(1), conv.bias)
        return cell.view(len(cell), *[1] * len(conv.kernel_size), conv.out_channels)
    convolve = functional.conv3d if window.ndim == 5 else functional.conv2d
    return convolve(window.movedim(-1, 1), conv.weight, conv.bias).movedim(1, -1)
