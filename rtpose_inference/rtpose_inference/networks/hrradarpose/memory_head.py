"""The head that poses a person from the points around them in the last few seconds.

A single-chip radar gives a few dozen points a frame, far too few for a pose. Their ranges are good to centimetres,
while their angles, and their heights above all, scatter along arcs. So points are described along and across the
line of sight, summed frame by frame, and mixed over time by causal layers.

The head is aimed at a place on the floor plan, and poses whoever stands near it.
"""

import numpy as np
import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.people.skeleton import Joint
from rtpose_inference.layers.constants import keep_constants
from rtpose_inference.networks.hrradarpose.memory_encoding import PillarsAndPoints
from rtpose_inference.networks.hrradarpose.memory_settings import MemorySettings
from rtpose_inference.pose_network import Truth, absolute_joints, closest_joints

POINT_FEATURES = 7
FOURIER_FEATURES = 4
"""This many of a point's features are also given as sines and cosines, which make fine detail easy to learn."""
WAVE_NUMBERS = (2.0, 4.0, 8.0)

# These centre and scale the inputs and the outputs.
USUAL_HEIGHT_M = 1.0
USUAL_RANGE_M = 2.0
USUAL_SNR_DB = 13.0
SNR_SCALE_DB = 10
OUTPUT_SCALE_M = 0.3

AIM_ERROR_M = 0.3
"""In training the head is aimed up to this far from the pelvis, as the head that finds people will aim it."""
SAME_PERSON_M = 0.6
"""In an earlier frame, whoever is nearest to a person's pelvis and this close is taken to be that person."""
SETTLING_SHARE = 0.3
"""The oldest frames have little past of their own, so this share of the frames counts for less in the loss."""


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
    """A network on each point, a sum for each frame, blocks that mix the frames, and a pose for each frame."""

    wave_numbers: Tensor

    def __init__(self, settings: MemorySettings, floor_z_m: float) -> None:
        """`floor_z_m` is where the floor lies in the grid's frame."""
        super().__init__()
        self._reach_m = settings.reach_m
        self._middle_z_m = floor_z_m + USUAL_HEIGHT_M
        keep_constants(self, wave_numbers=np.array(WAVE_NUMBERS))
        features = POINT_FEATURES + 2 * FOURIER_FEATURES * len(WAVE_NUMBERS)
        point_width = settings.point_width
        width = settings.width
        self.each_point = nn.Sequential(
            nn.Linear(features, point_width), nn.ReLU(), nn.Linear(point_width, 2 * point_width), nn.ReLU()
        )
        self.each_frame = nn.Linear(2 * point_width, width)
        self.place = nn.Linear(3, width)
        # Gaps of 1, 2, 4 and so on reach every frame of the memory, and then start again.
        octaves = max((settings.frames - 1).bit_length(), 1)
        gaps = [2 ** (block % octaves) for block in range(settings.blocks)]
        self.over_time = nn.Sequential(*(_TimeBlock(width, gap) for gap in gaps))
        self.pose = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, 3 * len(Joint)))

    def hidden_weights(self) -> list[Tensor]:
        """The weights that Muon trains: those of every layer that is neither an input nor an output."""
        layers = [self.each_point[2], self.each_frame, *self.over_time.modules(), self.pose[0]]
        return [layer.weight for layer in layers if isinstance(layer, nn.Linear)]

    def forward(
        self, source: PillarsAndPoints, samples: Int64[Tensor, " site"], aims_m: Float[Tensor, "site 2"]
    ) -> Float[Tensor, "site lag 15 3"]:
        """The joints of whoever stands near each aim, at every lag. Each lag sees only itself and older ones."""
        range_m = aims_m.norm(dim=1).clamp(min=0.1)
        direction = aims_m / range_m[:, None]
        aim_features = torch.stack([range_m - USUAL_RANGE_M, 2 * direction[:, 1], source.mirrored[samples]], dim=1)
        pooled = self._pooled_points(source.points[samples], range_m, direction)
        frames = self.each_frame(pooled) + self.place(aim_features)[:, None]
        frames = functional.layer_norm(self.over_time(frames), frames.shape[-1:])
        pose_m = OUTPUT_SCALE_M * self.pose(frames).unflatten(-1, (len(Joint), 3))

        # The pose is given along and across the line of sight, so it is turned back into the grid's frame.
        along, across, z = absolute_joints(pose_m, pose_m.new_tensor([0, 0, self._middle_z_m])).unbind(dim=-1)
        cos, sin = direction[:, None, None].unbind(dim=-1)
        x = aims_m[:, 0, None, None] + along * cos - across * sin
        y = aims_m[:, 1, None, None] + along * sin + across * cos
        return torch.stack([x, y, z], dim=-1)

    def _pooled_points(
        self,
        points: Float[Tensor, "site lag row 5"],
        range_m: Float[Tensor, " site"],
        direction: Float[Tensor, "site 2"],
    ) -> Float[Tensor, "site lag width"]:
        """For each frame, the sum of the embeddings of the points that are near the aim."""
        features, flat_indices = self._near_point_features(points, range_m, direction)
        phases = (features[:, :FOURIER_FEATURES, None] * self.wave_numbers).flatten(1)
        embeddings = self.each_point(torch.cat([features, phases.sin(), phases.cos()], dim=1))

        sites, lags, rows, _ = points.shape
        frame_of_point = flat_indices // rows
        sums = embeddings.new_zeros(sites * lags, embeddings.shape[1])
        if torch.compiler.is_exporting():  # ONNX's form of index_add loses repeated indices
            sums = sums.scatter_add(0, frame_of_point[:, None].expand_as(embeddings), embeddings)
        else:
            sums = sums.index_add(0, frame_of_point, embeddings)
        return sums.log1p().unflatten(0, (sites, lags))

    def _near_point_features(
        self,
        points: Float[Tensor, "site lag row 5"],
        range_m: Float[Tensor, " site"],
        direction: Float[Tensor, "site 2"],
    ) -> tuple[Float[Tensor, "point 7"], Int64[Tensor, " point"]]:
        """The features of the points within reach of their aim, and each one's flat index in (site, lag, row)."""
        x, y, z, velocity, snr_db = points.unbind(dim=-1)
        cos, sin = direction[:, None, None].unbind(dim=-1)
        aim_range_m = range_m[:, None, None]
        up = z - self._middle_z_m
        farther = (x * x + y * y + up * up).sqrt() - aim_range_m
        across = y * cos - x * sin
        along = x * cos + y * sin - aim_range_m
        is_near = (snr_db > 0) & (farther.abs() < self._reach_m) & (across.abs() < self._reach_m)
        (flat_indices,) = is_near.flatten().nonzero(as_tuple=True)

        strength = (snr_db - USUAL_SNR_DB) / SNR_SCALE_DB
        is_still = (velocity == 0).float()
        columns = [2 * farther, across, up, velocity, along, strength, is_still]
        return torch.stack([column.flatten()[flat_indices] for column in columns], dim=1), flat_indices

    def joint_loss(self, source: PillarsAndPoints, truth: Truth) -> Float[Tensor, ""]:
        """The L1 error in metres, summed over joints and people, and averaged over the lags at which each was there."""
        now = truth.newest()
        pelvises_m = now.joints[:, Joint.PELVIS]
        # This takes the first extra site's jitter. Without extra sites, as in validation, the aim is perfect.
        aim_errors_m = AIM_ERROR_M * now.jitter[:, :1, :2].sum(dim=1)
        found_m = self(source, now.sample, pelvises_m[:, :2] + aim_errors_m)

        lags = torch.arange(found_m.shape[1], device=found_m.device)
        in_same_sample = now.sample[:, None] == truth.sample
        is_at_lag = lags[:, None] == truth.lag
        apart_m = torch.cdist(pelvises_m, truth.joints[:, Joint.PELVIS])
        distances_m = torch.where(in_same_sample[:, None] & is_at_lag, apart_m[:, None], torch.inf)
        targets_m, moved_m = closest_joints(truth, distances_m)

        share_of_past = (len(lags) - lags) / len(lags)
        lag_weights = (share_of_past / SETTLING_SHARE).clamp(max=1)
        weights = torch.where(moved_m < SAME_PERSON_M, lag_weights, 0)
        errors_m = (found_m - targets_m).abs().sum(dim=(2, 3))
        return ((errors_m * weights).sum(dim=1) / weights.sum(dim=1)).sum()
