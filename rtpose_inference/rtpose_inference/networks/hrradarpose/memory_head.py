"""The head that poses a person from the points around them in the last few seconds.

A single-chip radar gives a few dozen points a frame, far too few for a pose. Their ranges are good to centimetres,
while their angles, and their heights above all, scatter along arcs. So points are described along and across the
line of sight, summed frame by frame, and mixed over time by causal layers.
"""

import numpy as np
import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.people.skeleton import Joint
from rtpose_inference.architectures import Memory
from rtpose_inference.models.encodings import PillarsAndPoints
from rtpose_inference.networks.constants import keep_constants
from rtpose_inference.pose_network import Truth, placed

POINT_FEATURES = 7
WAVY_FEATURES = 4
"""Range, side, height and velocity are also given as sines and cosines, which make fine detail easy to learn."""
WAVE_NUMBERS = (2.0, 4.0, 8.0)
USUAL_HEIGHT_M, USUAL_RANGE_M, USUAL_SNR_DB = 1.0, 2.0, 13.0
OUTPUT_SCALE_M = 0.3
AIM_ERROR_M = 0.3
"""In training the head is aimed up to this far from the pelvis, as the head that finds people will aim it."""
SAME_PERSON_M = 0.6
"""In an earlier frame, whoever is nearest to a person's pelvis and this close is taken to be that person."""
SETTLING_SHARE = 0.3
"""The oldest frames have little past of their own, so they count for less in the loss."""


class _TimeBlock(nn.Module):
    """Mixes each frame with the one that is `gap` frames older."""

    def __init__(self, width: int, gap: int) -> None:
        super().__init__()
        self._gap = gap
        self.mix = nn.Sequential(nn.Linear(2 * width, width), nn.GELU(), nn.Linear(width, width))

    def forward(self, frames: Float[Tensor, "site lag width"]) -> Float[Tensor, "site lag width"]:
        newer = functional.layer_norm(frames, frames.shape[-1:])
        older = functional.pad(newer, (0, 0, 0, self._gap))[:, self._gap :]
        return frames + self.mix(torch.cat([newer, older], dim=-1))


class MemoryHead(nn.Module):
    wave_numbers: Tensor

    def __init__(self, settings: Memory, floor_z_m: float) -> None:
        """`floor_z_m` is where the floor lies in the grid's frame."""
        super().__init__()
        self._reach_m = settings.reach_m
        self._middle_z_m = floor_z_m + USUAL_HEIGHT_M
        keep_constants(self, wave_numbers=np.array(WAVE_NUMBERS))
        features = POINT_FEATURES + 2 * WAVY_FEATURES * len(WAVE_NUMBERS)
        point_width, width = settings.point_width, settings.width
        self.each_point = nn.Sequential(
            nn.Linear(features, point_width), nn.ReLU(), nn.Linear(point_width, 2 * point_width), nn.ReLU()
        )
        self.each_frame = nn.Linear(2 * point_width, width)
        self.place = nn.Linear(3, width)
        # Gaps of 1, 2, 4 and so on reach every frame of the memory, and then start again.
        octaves = max((settings.frames - 1).bit_length(), 1)
        self.over_time = nn.Sequential(*(_TimeBlock(width, 2 ** (block % octaves)) for block in range(settings.blocks)))
        self.pose = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, 3 * len(Joint)))

    def hidden_weights(self) -> list[Tensor]:
        layers = [self.each_point[2], self.each_frame, *self.over_time.modules(), self.pose[0]]
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear)]

    def forward(
        self, source: PillarsAndPoints, samples: Int64[Tensor, " site"], aims_m: Float[Tensor, "site 2"]
    ) -> Float[Tensor, "site lag 15 3"]:
        """The joints of whoever stands near each aim, at every lag. Each lag knows only itself and older ones."""
        range_m = aims_m.norm(dim=1).clamp(min=0.1)
        ahead = aims_m / range_m[:, None]
        place = torch.stack([range_m - USUAL_RANGE_M, 2 * ahead[:, 1], source.mirrored[samples]], dim=1)
        frames = self.each_frame(self._summed(source.points[samples], range_m, ahead)) + self.place(place)[:, None]
        frames = functional.layer_norm(self.over_time(frames), frames.shape[-1:])
        pose = OUTPUT_SCALE_M * self.pose(frames).unflatten(-1, (len(Joint), 3))

        along, across, up = placed(pose, pose.new_tensor([0, 0, self._middle_z_m])).unbind(dim=-1)
        cos, sin = ahead[:, 0, None, None], ahead[:, 1, None, None]
        x = aims_m[:, 0, None, None] + along * cos - across * sin
        y = aims_m[:, 1, None, None] + along * sin + across * cos
        return torch.stack([x, y, up], dim=-1)

    def _summed(
        self, points: Float[Tensor, "site lag row 5"], range_m: Float[Tensor, " site"], ahead: Float[Tensor, "site 2"]
    ) -> Float[Tensor, "site lag width"]:
        """What the points within reach say, for each frame."""
        x, y, z, velocity, snr_db = points.unbind(dim=-1)
        cos, sin, aim_m = ahead[:, 0, None, None], ahead[:, 1, None, None], range_m[:, None, None]
        up = z - self._middle_z_m
        farther = (x * x + y * y + up * up).sqrt() - aim_m
        across = y * cos - x * sin
        along = x * cos + y * sin - aim_m
        near = (snr_db > 0) & (farther.abs() < self._reach_m) & (across.abs() < self._reach_m)
        (chosen,) = near.flatten().nonzero(as_tuple=True)

        columns = [2 * farther, across, up, velocity, along, (snr_db - USUAL_SNR_DB) / 10, (velocity == 0).float()]
        plain = torch.stack([column.flatten()[chosen] for column in columns], dim=1)
        phases = (plain[:, :WAVY_FEATURES, None] * self.wave_numbers).flatten(1)
        said = self.each_point(torch.cat([plain, phases.sin(), phases.cos()], dim=1))

        sites, lags, rows = near.shape
        sums, frame = said.new_zeros(sites * lags, said.shape[1]), chosen // rows
        if torch.compiler.is_exporting():  # ONNX's form of index_add loses repeated indices
            sums = sums.scatter_add(0, frame[:, None].expand_as(said), said)
        else:
            sums = sums.index_add(0, frame, said)
        return sums.log1p().unflatten(0, (sites, lags))

    def joint_loss(self, source: PillarsAndPoints, truth: Truth) -> Float[Tensor, ""]:
        """L1 in metres, summed over joints and people, and averaged over the lags at which each was there."""
        now = truth.lag == 0
        samples, pelvises = truth.sample[now], truth.joints[now, Joint.PELVIS]
        # Without extra sites, as in validation, the aim is perfect.
        aims_m = pelvises[:, :2] + AIM_ERROR_M * truth.nudges[now, :1, :2].sum(dim=1)
        found = self(source, samples, aims_m)

        lags = torch.arange(found.shape[1], device=found.device)
        apart_m = torch.cdist(pelvises, truth.joints[:, Joint.PELVIS])
        candidate = (samples[:, None] == truth.sample)[:, None] & (lags[:, None] == truth.lag)
        distances_m = torch.where(candidate, apart_m[:, None], torch.inf)
        nearest_m, nearest = functional.pad(distances_m, (0, 1), value=torch.inf).min(dim=-1)
        wanted = functional.pad(truth.joints, (0, 0, 0, 0, 0, 1))[nearest]

        past_share = (len(lags) - lags) / len(lags)
        weights = (nearest_m < SAME_PERSON_M) * (past_share / SETTLING_SHARE).clamp(max=1)
        errors_m = (found - wanted).abs().sum(dim=(2, 3))
        return ((errors_m * weights).sum(dim=1) / weights.sum(dim=1)).sum()
