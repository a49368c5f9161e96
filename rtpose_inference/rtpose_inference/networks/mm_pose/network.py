"""mm-Pose draws the points as two small images, and runs one fork of a CNN on each.

This is a re-implementation of Sengupta et al. (2020), from that paper's abstract, introduction and conclusion, with
layer sizes from a third party's code. It differs from the original in these ways:

- Both images come from one radar's points.
- The loss is L1, since the squared error did worse than the mean pose.
- Joints are given from the pelvis, and start at the mean pose of the training labels, with inputs scaled to the data.
  Otherwise the noise of dropout drowns the movements, and the network answers with a constant.
- An added output says whether anyone is there.

Its input holds it back: one frame, no Doppler, and points as sorted pixels.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from jaxtyping import Float, Float64
from torch import Tensor, nn

from rtpose_core.people.skeleton import Joint
from rtpose_inference.layers.constants import keep_constants
from rtpose_inference.pose_network import OnePerson, absolute_joints

FULL_SCALE_DB = 40.0
X, Y, Z, POWER = range(4)
VIEWS = ([X, Y, POWER], [X, Z, POWER])
"""What the three colours of each image hold."""


class MmPose(OnePerson):
    """`MmPoseSettings` explains the arguments."""

    mean_pelvis_m: Tensor
    mean_offsets_m: Tensor
    spread_m: Tensor

    def __init__(
        self,
        *,
        lags: int,
        side: int,
        convolutions: tuple[int, ...],
        dense: tuple[int, ...],
        convolution_dropout: float,
        dense_dropout: float,
        mean_pose_m: Float64[np.ndarray, "15 3"],
        spread_m: Float64[np.ndarray, "3"],
    ) -> None:
        super().__init__()
        self._side = side
        mean_pelvis_m = mean_pose_m[Joint.PELVIS]
        keep_constants(self, mean_pelvis_m=mean_pelvis_m, mean_offsets_m=mean_pose_m - mean_pelvis_m, spread_m=spread_m)

        self.forks = nn.ModuleList()
        for colours in VIEWS:
            fork_widths = pairwise((len(colours) * lags, *convolutions))
            layers = [nn.Conv2d(inputs, outputs, 3, padding=1) for inputs, outputs in fork_widths]
            self.forks.append(_with_relu_and_dropout(layers, convolution_dropout))
        dense_widths = pairwise((len(VIEWS) * convolutions[-1] * side**2, *dense))
        self.dense = _with_relu_and_dropout([nn.Linear(*widths) for widths in dense_widths], dense_dropout)
        self.output = nn.Linear(dense[-1], 1 + 3 * len(Joint))

    def images(self, points: Float[Tensor, "batch lag point 5"]) -> list[Float[Tensor, "batch colour side side"]]:
        """Each point becomes one pixel, the nearest point first. The remaining pixels are black."""
        points = points[:, :, : self._side**2]
        xyz_m = points[..., :3]
        snr_db = points[..., 4:]
        is_point = snr_db != 0
        colours = torch.cat([(xyz_m - self.mean_pelvis_m) / self.spread_m, snr_db / FULL_SCALE_DB], dim=-1)
        colours = torch.where(is_point, colours, 0)
        by_range = torch.where(is_point, xyz_m.norm(dim=-1, keepdim=True), torch.inf).argsort(dim=2)
        colours = colours.gather(2, by_range.expand_as(colours))
        pixels = colours.transpose(2, 3).unflatten(3, (self._side, self._side))
        return [pixels[:, :, view].flatten(1, 2) for view in VIEWS]

    def forward(
        self, points: Float[Tensor, "batch lag point 5"]
    ) -> tuple[Float[Tensor, " batch"], Float[Tensor, "batch 15 3"]]:
        features = [fork(image).flatten(1) for fork, image in zip(self.forks, self.images(points), strict=True)]
        output = self.output(self.dense(torch.cat(features, dim=1))).float()
        pose = output[:, 1:].unflatten(1, (len(Joint), 3))
        pelvis_m = self.spread_m * pose[:, :1]  # the pelvis is scaled as the images are
        pose_m = torch.cat([pelvis_m, pose[:, 1:]], dim=1)
        return output[:, 0], absolute_joints(pose_m, self.mean_pelvis_m) + self.mean_offsets_m


def _with_relu_and_dropout(layers: Sequence[nn.Module], dropout: float) -> nn.Sequential:
    stack = nn.Sequential()
    for layer in layers:
        stack.extend([layer, nn.ReLU(), nn.Dropout(dropout)])
    return stack
