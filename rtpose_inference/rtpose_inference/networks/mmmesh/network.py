"""In mmMesh, attention over all points finds the body, and a grid of anchors around it finds the pose.

This is a re-implementation of Xue et al. (2021), with facts from the authors' code. It differs in these ways:

- It gives joints instead of an SMPL mesh, since there are no mesh labels. The pelvis is given from the anchors.
- The LSTMs start again for each frame and see 8 frames. The original trains on 64 and keeps its state.
- An added output says whether anyone is there.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Float64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.layers.constants import keep_constants
from rtpose_inference.pose_network import (
    Losses,
    NetworkInput,
    OnePerson,
    Truth,
    absolute_joints,
    joint_loss,
    nearest_people,
    presence_loss,
)
from rtpose_inference.settings import Schedule

ANCHORS = (9, 3, 3)
"""The number of anchors along z, y and x."""
ANCHOR_SPACING_M = 0.3
POINTS_PER_ANCHOR = 8
SNR_SCALE_DB = 10
POINT_WIDTHS = (8, 16, 24)
POINT_FEATURES = 4 + POINT_WIDTHS[-1]
"""A point's x, y, z and range, and then its learnt features."""
ATTENTION_WIDTHS = (32, 48, 64)
BODY_LAYERS = ((96, (3, 3, 3)), (128, (5, 1, 1)), (64, (3, 1, 1)))
"""The widths and kernels of unpadded convolutions, which reduce the grid of anchors to one cell."""
LSTM_WIDTH = 64
LSTM_DROPOUT = 0.1
LOCATING_WIDTH = 16
POSING_WIDTH = 128


class _PointMlp(nn.Sequential):
    """The same small network, run on each point."""

    def __init__(self, *widths: int) -> None:
        super().__init__()
        for inputs, outputs in pairwise(widths):
            self.extend([nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)])

    def forward(self, points: Float[Tensor, "*point channel"]) -> Float[Tensor, "*point width"]:
        return super().forward(points.flatten(0, -2)).view(*points.shape[:-1], -1)


class _AttentionPooling(nn.Module):
    """A mean of the points' features, with learnt weights."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.each = _PointMlp(inputs, *ATTENTION_WIDTHS)
        self.weight = nn.Linear(ATTENTION_WIDTHS[-1], 1, bias=False)

    def forward(self, points: Float[Tensor, "*set point channel"]) -> Float[Tensor, "*set width"]:
        features = self.each(points)
        return (features * self.weight(features).softmax(dim=-2)).sum(dim=-2)


class _Outputs(NamedTuple):
    """The outputs for every lag, the newest first."""

    presence_logits: Float[Tensor, "batch lag"]
    joints_m: Float[Tensor, "batch lag 15 3"]
    locations_m: Float[Tensor, "batch lag 2"]
    """Where the anchors were put, in the top view."""


class MmMesh(OnePerson):
    """Its LSTMs start afresh for each frame, at the oldest of the lags."""

    middle_m: Tensor
    half_extent_m: Tensor
    anchors_m: Tensor

    def __init__(self, grid: Grid, *, points: int, lstm_layers: int) -> None:
        super().__init__()
        self._points = points
        keep_constants(self, middle_m=grid.middle_m, half_extent_m=grid.extent_m / 2, anchors_m=_anchor_offsets_m())
        self.base = _PointMlp(6, *POINT_WIDTHS)

        self.global_attention = _AttentionPooling(POINT_FEATURES)
        self.global_lstm = _lstm(ATTENTION_WIDTHS[-1], lstm_layers)
        self.locate = nn.Sequential(nn.Linear(LSTM_WIDTH, LOCATING_WIDTH), nn.ReLU(), nn.Linear(LOCATING_WIDTH, 2))

        self.anchor_attention = _AttentionPooling(3 + POINT_FEATURES)
        self.body = nn.Sequential()
        inputs = ATTENTION_WIDTHS[-1]
        for width, kernel in BODY_LAYERS:
            self.body.extend([nn.Conv3d(inputs, width, kernel, bias=False), nn.BatchNorm3d(width), nn.ReLU()])
            inputs = width
        self.anchor_lstm = _lstm(inputs, lstm_layers)
        self.pose = nn.Sequential(
            nn.Linear(2 * LSTM_WIDTH, POSING_WIDTH), nn.ReLU(), nn.Linear(POSING_WIDTH, 1 + 3 * len(Joint))
        )

    def forward(
        self, points: Float[Tensor, "batch lag row 5"]
    ) -> tuple[Float[Tensor, " batch"], Float[Tensor, "batch 15 3"]]:
        outputs = self._all_lags(points)
        return outputs.presence_logits[:, 0], outputs.joints_m[:, 0]

    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Losses:  # noqa: ARG002
        """The location and the joints are trained at every step of the LSTMs."""
        assert isinstance(source, Tensor)
        outputs = self._all_lags(source)
        lags = source.shape[1]
        targets_m, has_target = nearest_people(truth, lags)
        location_loss = (outputs.locations_m - targets_m[:, :, Joint.PELVIS, :2])[has_target].abs().sum()
        pose_loss = joint_loss(outputs.joints_m[has_target], targets_m[has_target])
        detection_loss = presence_loss(outputs.presence_logits[:, 0], truth) + location_loss / lags
        return Losses(detection=detection_loss, joints=pose_loss / lags)

    def _all_lags(self, points: Float[Tensor, "batch lag row 5"]) -> _Outputs:
        features = self._point_features(points.flip(1))  # the LSTMs read the oldest frame first
        global_state, _ = self.global_lstm(self.global_attention(features))
        location = functional.pad(self.locate(global_state).float(), (0, 1))
        centres_m = self.middle_m + self.half_extent_m * location

        body_features = self._body_features(features.flatten(0, 1), centres_m.flatten(0, 1))
        body_state, _ = self.anchor_lstm(body_features.unflatten(0, points.shape[:2]))
        output = self.pose(torch.cat([global_state, body_state], dim=-1)).float()
        joints_m = absolute_joints(output[..., 1:].unflatten(-1, (len(Joint), 3)), centres_m)
        return _Outputs(output[..., 0].flip(1), joints_m.flip(1), centres_m[..., :2].flip(1))

    def _point_features(self, points: Float[Tensor, "batch lag row 5"]) -> Float[Tensor, "batch lag point 28"]:
        """A frame with too few points repeats them."""
        count = (points[..., 4] != 0).sum(dim=-1, keepdim=True).clamp(min=1)
        rows = torch.arange(self._points, device=points.device) % count
        points = points.gather(2, rows[..., None].expand(-1, -1, -1, 5))
        xyz_m, velocity_mps, snr_db = points.split([3, 1, 1], dim=-1)
        position_m = torch.cat([xyz_m, xyz_m.norm(dim=-1, keepdim=True)], dim=-1)
        learnt = self.base(torch.cat([position_m, velocity_mps, snr_db / SNR_SCALE_DB], dim=-1))
        return torch.cat([position_m, learnt], dim=-1)

    def _body_features(
        self, points: Float[Tensor, "frame point 28"], centres_m: Float[Tensor, "frame 3"]
    ) -> Float[Tensor, "frame width"]:
        """Each anchor pools its nearest points, and a 3D CNN reduces the grid of anchors to one vector."""
        anchors_m = centres_m[:, None] + self.anchors_m
        with torch.no_grad():
            dx, dy, dz = (anchors_m[:, :, None, axis] - points[:, None, :, axis] for axis in range(3))
            squared_distances = dx.square() + dy.square() + dz.square()
            nearest = squared_distances.topk(POINTS_PER_ANCHOR, largest=False, sorted=False).indices
        neighbours = points.gather(1, nearest.flatten(1)[..., None].expand(-1, -1, POINT_FEATURES))
        neighbours = neighbours.unflatten(1, nearest.shape[1:])  # frame, anchor, neighbour, feature
        anchors_m = anchors_m[:, :, None].expand(-1, -1, POINTS_PER_ANCHOR, -1)
        from_anchor_m = neighbours[..., :3] - anchors_m
        pooled = self.anchor_attention(torch.cat([anchors_m, from_anchor_m, neighbours[..., 3:]], dim=-1))
        return self.body(pooled.unflatten(1, ANCHORS).movedim(-1, 1)).flatten(1)


def _anchor_offsets_m() -> Float64[np.ndarray, "anchor 3"]:
    """The x, y and z of each anchor, from the middle of their grid."""
    zyx = np.indices(ANCHORS).reshape(3, -1).T - (np.array(ANCHORS) - 1) / 2
    return ANCHOR_SPACING_M * zyx[:, ::-1]


def _lstm(inputs: int, layers: int) -> nn.LSTM:
    dropout = LSTM_DROPOUT if layers > 1 else 0
    return nn.LSTM(inputs, LSTM_WIDTH, layers, batch_first=True, dropout=dropout)
