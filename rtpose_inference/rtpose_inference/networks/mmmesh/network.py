"""mmMesh (Xue et al., MobiSys 2021): attention over points finds the body, and anchors around it find the pose."""

from itertools import pairwise

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import Grid
from rtpose_core.people.skeleton import Joint
from rtpose_inference.architectures import MmMeshSettings
from rtpose_inference.models.config import Schedule
from rtpose_inference.models.encodings import NetworkInput
from rtpose_inference.networks.constants import keep_constants
from rtpose_inference.pose_network import OnePerson, Terms, Truth, joint_loss, nearest_people, placed, presence_loss

ANCHORS, ANCHOR_SPACING_M, NEIGHBOURS = (9, 3, 3), 0.3, 8
"""Along z, y and x."""
POINT_WIDTHS, POOLED_WIDTHS = (8, 16, 24), (32, 48, 64)
BODY_LAYERS = ((96, (3, 3, 3)), (128, (5, 1, 1)), (64, (3, 1, 1)))
"""Unpadded convolutions that leave one cell of the anchors."""
STATE, LOCATING_WIDTH, POSING_WIDTH = 64, 16, 128
LSTM_DROPOUT = 0.1


class _EachPoint(nn.Sequential):
    def __init__(self, *widths: int) -> None:
        layers = ((nn.Linear(a, b, bias=False), nn.BatchNorm1d(b), nn.ReLU(inplace=True)) for a, b in pairwise(widths))
        super().__init__(*(part for layer in layers for part in layer))

    def forward(self, points: Float[Tensor, "*point channel"]) -> Float[Tensor, "*point width"]:
        return super().forward(points.flatten(0, -2)).view(*points.shape[:-1], -1)


class _Attention(nn.Module):
    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.each, self.weight = _EachPoint(inputs, *POOLED_WIDTHS), nn.Linear(POOLED_WIDTHS[-1], 1, bias=False)

    def forward(self, points: Float[Tensor, "*set point channel"]) -> Float[Tensor, "*set width"]:
        features = self.each(points)
        return (features * self.weight(features).softmax(dim=-2)).sum(dim=-2)


class MmMesh(OnePerson):
    """Its LSTMs start afresh for each frame, at the oldest of the lags."""

    middle_m: Tensor
    half_m: Tensor
    anchors_m: Tensor

    def __init__(self, settings: MmMeshSettings, grid: Grid) -> None:
        super().__init__()
        self._points = settings.points
        anchors = (np.indices(ANCHORS).reshape(3, -1).T - (np.array(ANCHORS) - 1) / 2)[:, ::-1]
        keep_constants(self, middle_m=grid.middle_m, half_m=grid.extent_m / 2, anchors_m=ANCHOR_SPACING_M * anchors)

        def lstm(inputs: int) -> nn.LSTM:
            dropout = LSTM_DROPOUT if settings.lstm_layers > 1 else 0
            return nn.LSTM(inputs, STATE, settings.lstm_layers, batch_first=True, dropout=dropout)

        described = 4 + POINT_WIDTHS[-1]
        self.base = _EachPoint(6, *POINT_WIDTHS)
        self.global_attention, self.global_lstm = _Attention(described), lstm(POOLED_WIDTHS[-1])
        self.locate = nn.Sequential(nn.Linear(STATE, LOCATING_WIDTH), nn.ReLU(), nn.Linear(LOCATING_WIDTH, 2))
        self.anchor_attention, self.body, inputs = _Attention(3 + described), nn.Sequential(), POOLED_WIDTHS[-1]
        for width, kernel in BODY_LAYERS:
            self.body.extend([nn.Conv3d(inputs, width, kernel, bias=False), nn.BatchNorm3d(width), nn.ReLU()])
            inputs = width
        self.anchor_lstm = lstm(inputs)
        self.pose = nn.Sequential(
            nn.Linear(2 * STATE, POSING_WIDTH), nn.ReLU(), nn.Linear(POSING_WIDTH, 1 + 3 * len(Joint))
        )

    def _described(self, points: Float[Tensor, "batch lag row 5"]) -> Float[Tensor, "batch lag point 28"]:
        """Position and range, then learnt features. Too few points are repeated."""
        count = (points[..., 4] != 0).sum(dim=-1, keepdim=True).clamp(min=1)
        rows = torch.arange(self._points, device=points.device) % count
        points = points.gather(2, rows[..., None].expand(-1, -1, -1, 5))
        where = torch.cat([points[..., :3], points[..., :3].norm(dim=-1, keepdim=True)], dim=-1)
        return torch.cat([where, self.base(torch.cat([where, points[..., 3:4], points[..., 4:] / 10], dim=-1))], dim=-1)

    def _around(
        self, points: Float[Tensor, "frame point 28"], centres_m: Float[Tensor, "frame 3"]
    ) -> Float[Tensor, "frame width"]:
        anchors_m = centres_m[:, None] + self.anchors_m
        with torch.no_grad():
            distances = sum((anchors_m[:, :, None, axis] - points[:, None, :, axis]).square() for axis in range(3))
            nearest = distances.topk(NEIGHBOURS, largest=False, sorted=False).indices  # type: ignore[union-attr]
        near = points.gather(1, nearest.flatten(1)[..., None].expand(-1, -1, points.shape[-1]))
        near, anchors_m = near.unflatten(1, nearest.shape[1:]), anchors_m[:, :, None].expand(-1, -1, NEIGHBOURS, -1)
        cells = self.anchor_attention(torch.cat([anchors_m, near[..., :3] - anchors_m, near[..., 3:]], dim=-1))
        return self.body(cells.unflatten(1, ANCHORS).movedim(-1, 1)).flatten(1)

    def _steps(self, points: Float[Tensor, "batch lag row 5"]) -> tuple[Tensor, Tensor, Tensor]:
        """For every lag: the logit of anybody, the joints, and the body's place in the top view."""
        described = self._described(points.flip(1))
        overall, _ = self.global_lstm(self.global_attention(described))
        centres_m = self.middle_m + self.half_m * functional.pad(self.locate(overall).float(), (0, 1))
        around = self._around(described.flatten(0, 1), centres_m.flatten(0, 1))
        local, _ = self.anchor_lstm(around.unflatten(0, points.shape[:2]))
        output = self.pose(torch.cat([overall, local], dim=-1)).float()
        joints = placed(output[..., 1:].unflatten(-1, (len(Joint), 3)), centres_m)
        return output[..., 0].flip(1), joints.flip(1), centres_m[..., :2].flip(1)

    def forward(self, points: Float[Tensor, "batch lag row 5"]) -> tuple[Tensor, Float[Tensor, "batch 15 3"]]:
        logits, joints, _ = self._steps(points)
        return logits[:, 0], joints[:, 0]

    def losses(self, source: NetworkInput, truth: Truth, schedule: Schedule) -> Terms:  # noqa: ARG002
        """Every step of the LSTMs is taught."""
        logits, joints, places_m = self._steps(source)  # type: ignore[arg-type]
        wanted, known = nearest_people(truth, lags := logits.shape[1])
        locating = (places_m - wanted[:, :, Joint.PELVIS, :2])[known].abs().sum()
        posing = joint_loss(joints[known], wanted[known])
        return Terms(presence_loss(logits[:, 0], truth) + locating / lags, posing / lags)
