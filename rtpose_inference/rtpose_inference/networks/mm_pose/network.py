"""mm-Pose (Sengupta et al., IEEE Sensors Journal 2020): points as two small images, and a forked CNN."""

from itertools import pairwise

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.architectures import MmPoseSettings
from rtpose_inference.networks.constants import keep_constants
from rtpose_inference.pose_network import OnePerson, placed

FULL_SCALE_DB = 40.0
VIEWS = ([0, 1, 3], [0, 2, 3])
"""The colours of each image: depth, then sideways or height, then power."""


class MmPose(OnePerson):
    middle_m: Tensor
    half_m: Tensor
    usual_pose_m: Tensor

    def __init__(self, settings: MmPoseSettings, grid: Grid) -> None:
        super().__init__()
        self._side = settings.side
        mean_pose_m = np.array(settings.mean_pose_m or [grid.middle_m] * len(Joint))
        keep_constants(
            self,
            middle_m=mean_pose_m[Joint.PELVIS],
            half_m=np.array(settings.spread_m or grid.extent_m / 2),
            usual_pose_m=mean_pose_m - mean_pose_m[Joint.PELVIS],
        )

        def fork() -> nn.Sequential:
            widths = pairwise((3 * len(settings.lags_s), *settings.convolutions))
            return _stack([nn.Conv2d(*pair, 3, padding=1) for pair in widths], settings.convolution_dropout)

        self.forks = nn.ModuleList(fork() for _ in VIEWS)
        widths = len(VIEWS) * settings.convolutions[-1] * settings.side**2, *settings.dense
        self.dense = _stack([nn.Linear(*pair) for pair in pairwise(widths)], settings.dense_dropout)
        self.output = nn.Linear(widths[-1], 1 + 3 * len(Joint))

    def images(self, points: Float[Tensor, "batch lag point 5"]) -> list[Float[Tensor, "batch colour side side"]]:
        """A pixel for each point, nearest first. The rest are black."""
        points = points[:, :, : self._side**2]
        xyz_m, snr_db = points[..., :3], points[..., 4:]
        colours = torch.cat([(xyz_m - self.middle_m) / self.half_m, snr_db / FULL_SCALE_DB], dim=-1) * (snr_db != 0)
        order = torch.where(snr_db != 0, xyz_m.norm(dim=-1, keepdim=True), torch.inf).argsort(dim=2)
        pixels = colours.gather(2, order.expand_as(colours)).transpose(2, 3).unflatten(3, (self._side, self._side))
        return [pixels[:, :, view].flatten(1, 2) for view in VIEWS]

    def forward(self, points: Float[Tensor, "batch lag point 5"]) -> tuple[Tensor, Float[Tensor, "batch 15 3"]]:
        features = [fork(image).flatten(1) for fork, image in zip(self.forks, self.images(points), strict=True)]
        output = self.output(self.dense(torch.cat(features, dim=1))).float()
        pose = output[:, 1:].unflatten(1, (len(Joint), 3))
        pelvis_m = self.half_m * pose[:, :1]  # on the scale of the images
        return output[:, 0], placed(torch.cat([pelvis_m, pose[:, 1:]], dim=1), self.middle_m) + self.usual_pose_m


def _stack(layers: list[nn.Module], dropout: float) -> nn.Sequential:
    return nn.Sequential(*(part for layer in layers for part in (layer, nn.ReLU(), nn.Dropout(dropout))))
