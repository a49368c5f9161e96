"""What bodies can do: a small network that takes the noise off a pose."""

from pathlib import Path

import numpy as np
import torch
from jaxtyping import Float, Float64
from safetensors.torch import load_file
from torch import Tensor, nn

from rtpose_core.people.skeleton import Joint

PRIOR_FILE = Path(__file__).parents[1] / "weights" / "prior.safetensors"
WIDTH, BLOCKS = 192, 3
POSE_SPREAD_M = 0.3


class Denoiser(nn.Module):
    """Poses are centred on the mean of their joints, with z up, and may face anywhere."""

    standing: Tensor
    """The mean training pose, facing along x."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("standing", torch.zeros(len(Joint), 3))
        self.first, self.last = nn.Linear(3 * len(Joint) + 2, WIDTH), nn.Linear(WIDTH, 3 * len(Joint))
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH))
            for _ in range(BLOCKS)
        )

    def forward(
        self, poses: Float[Tensor, "pose 15 3"], noise_m: Float[Tensor, "pose 1"]
    ) -> Float[Tensor, "pose 15 3"]:
        """Scaled so that input and output are of unit size at any noise."""
        flat, size = poses.flatten(1), (noise_m**2 + POSE_SPREAD_M**2).sqrt()
        hidden = self.first(torch.cat([flat / size, noise_m.log() / 2 + 1, noise_m / size], dim=1))
        for block in self.blocks:
            hidden = hidden + block(hidden)
        return (flat * (POSE_SPREAD_M / size) ** 2 + self.last(hidden) * noise_m * POSE_SPREAD_M / size).view_as(poses)


class Prior:
    def __init__(self) -> None:
        self._network = Denoiser()
        self._network.load_state_dict(load_file(PRIOR_FILE))
        self.standing = self._network.standing.double().numpy()

    @torch.inference_mode()
    def denoised(self, poses: Float64[np.ndarray, "pose 15 3"], noise_m: float) -> Float64[np.ndarray, "pose 15 3"]:
        """Where they stand."""
        centres = poses.mean(axis=1, keepdims=True)
        noisy, threads = torch.from_numpy(poses - centres).float(), torch.get_num_threads()
        torch.set_num_threads(1)  # on so small a network, more threads only spin beside the lifting's own
        try:
            clean = self._network(noisy, torch.full((len(poses), 1), noise_m)).numpy()
        finally:
            torch.set_num_threads(threads)
        return clean - clean.mean(axis=1, keepdims=True) + centres
