"""The pose prior: a small network that takes the noise off a pose, and so knows what bodies can do."""

from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float, Float64
from safetensors.torch import load_file
from torch import Tensor, nn

from rtpose_core.people.skeleton import Joint
from rtpose_dataset.annotation.lifting.body import COORDINATES

PRIOR_FILE = Path(__file__).parents[1] / "weights" / "prior.safetensors"
WIDTH = 192
BLOCKS = 3
NOISE_FEATURES = 2
POSE_SPREAD_M = 0.3
"""The standard deviation of a clean pose's coordinates."""


class Denoiser(nn.Module):
    """A residual MLP. Its poses are centred on the mean of their joints, have z up, and may face anywhere."""

    standing: Tensor
    """The median training pose, facing along x."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("standing", torch.zeros(len(Joint), 3))
        self.first = nn.Linear(COORDINATES + NOISE_FEATURES, WIDTH)
        self.last = nn.Linear(WIDTH, COORDINATES)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
            for _ in range(BLOCKS)
        )

    def forward(
        self, poses: Float[Tensor, "pose 15 3"], noise_m: Float[Tensor, "pose 1"]
    ) -> Float[Tensor, "pose 15 3"]:
        """The input and the output of the layers are scaled to unit size at any level of noise."""
        flat = poses.flatten(1)
        spread_m = (noise_m**2 + POSE_SPREAD_M**2).sqrt()
        hidden = self.first(torch.cat([flat / spread_m, noise_m.log() / 2 + 1, noise_m / spread_m], dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        kept_m = flat * (POSE_SPREAD_M / spread_m) ** 2
        correction_m = self.last(hidden) * noise_m * POSE_SPREAD_M / spread_m
        return (kept_m + correction_m).view_as(poses)


class Prior:
    """The shipped denoiser, for NumPy poses anywhere in a room."""

    def __init__(self) -> None:
        self._network = Denoiser()
        self._network.load_state_dict(load_file(PRIOR_FILE))
        self.standing = self._network.standing.double().numpy()

    @torch.inference_mode()
    def denoised(self, poses: Float64[np.ndarray, "pose 15 3"], noise_m: float) -> Float64[np.ndarray, "pose 15 3"]:
        """The likeliest clean poses, if these have that much noise. Each keeps its place."""
        centres = poses.mean(axis=1, keepdims=True)
        noisy = torch.from_numpy(poses - centres).float()
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # on so small a network, more threads only spin beside the lifting's own
        try:
            clean = self._network(noisy, torch.full((len(poses), 1), noise_m)).numpy()
        finally:
            torch.set_num_threads(threads)
        return clean - clean.mean(axis=1, keepdims=True) + centres
