"""One stage of HRRadarPose's backbone, in which parallel resolutions exchange their features."""

from torch import nn

from rtpose_inference.layers.blocks import FeatureMap, Fusion, ResidualBlock, normed_conv
from rtpose_inference.settings import Norm


class Stage(nn.Module):
    """Adds a branch at half the coarsest resolution, runs a block on each, and fuses every branch into every other."""

    def __init__(self, dims: int, norm: Norm, widths: tuple[int, ...]) -> None:
        """`widths` are those of the branches that leave the stage, the new one last."""
        super().__init__()
        self.new_branch = normed_conv(dims, norm, widths[-2], widths[-1], stride=2)
        self.blocks = nn.ModuleList(ResidualBlock(dims, norm, width) for width in widths)
        self.links = nn.ModuleList()
        for target in range(len(widths)):
            self.links.extend(_link(dims, norm, widths, source, target) for source in range(len(widths)))
        self.fusion = Fusion()

    def forward(self, branches: list[FeatureMap]) -> list[FeatureMap]:
        branches = [*branches, self.new_branch(branches[-1]).relu_()]
        branches = [block(branch) for block, branch in zip(self.blocks, branches, strict=True)]
        fused = []
        for target in range(len(branches)):
            first_link = target * len(branches)
            linked = [self.links[first_link + source](branch) for source, branch in enumerate(branches)]
            fused.append(self.fusion(linked).relu_())
        return fused


def _link(dims: int, norm: Norm, widths: tuple[int, ...], source: int, target: int) -> nn.Module:
    """Gives the source branch the target's width. A finer source is also shrunk; `Fusion` enlarges a coarser one."""
    if source == target:
        return nn.Identity()
    if source > target:
        return normed_conv(dims, norm, widths[source], widths[target], size=1)
    halvings: list[nn.Module] = []
    for _ in range(target - source - 1):
        halvings += [normed_conv(dims, norm, widths[source], widths[source], stride=2), nn.ReLU(inplace=True)]
    return nn.Sequential(*halvings, normed_conv(dims, norm, widths[source], widths[target], stride=2))
