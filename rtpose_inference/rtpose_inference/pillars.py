"""The real-time stem: a few sparse tensors in, one feature map of the floor plan out."""

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor, nn

from rtpose_core.grid import Grid
from rtpose_inference.config import Pillars
from rtpose_inference.inputs import Bags

HEIGHT_OCTAVES = 4
HIDDEN_WIDTH = 96


class PillarStem(nn.Module):
    """A convolution with a stride of one pillar, computed only where the tensor is not zero.

    Its kernel comes from a small network of the place in the pillar, so that neighbouring heights, speeds and
    ages share what they learn.
    """

    places: Tensor
    bearings: Tensor

    def __init__(self, pillars: Pillars, grid: Grid, channels: int) -> None:
        super().__init__()
        cells = pillars.cells
        sizes = len(pillars.lags_s), channels, grid.z.count, cells, cells
        lag, channel, z, y, x = np.indices(sizes).reshape(len(sizes), -1)
        height = np.pi * np.outer((z + 0.5) / grid.z.count, 2 ** np.arange(HEIGHT_OCTAVES))
        places = [np.eye(sizes[0])[lag], np.eye(channels)[channel], np.sin(height), np.cos(height)]
        places += [(2 * v[:, None] + 1) / n - 1 for v, n in zip((lag, channel, z, y, x), sizes, strict=True)]
        self.register_buffer("places", torch.from_numpy(np.hstack(places)).float(), persistent=False)
        self.kernel = nn.Sequential(
            nn.Linear(self.places.shape[1], HIDDEN_WIDTH), nn.GELU(), nn.Linear(HIDDEN_WIDTH, pillars.width), nn.ReLU()
        )
        for layer in list(self.kernel)[::2]:
            nn.init.kaiming_uniform_(layer.weight)  # type: ignore[arg-type]

        # A radial speed means little without the line of sight, which a convolution cannot know.
        y_m, x_m = (axis.centres_m.reshape(-1, cells).mean(axis=1) for axis in (grid.y, grid.x))
        floor = x_m + 1j * y_m[:, None]
        bearings = np.stack([np.cos(np.angle(floor)), np.sin(np.angle(floor)), np.abs(floor) / np.abs(floor).max()], -1)
        self.register_buffer("bearings", torch.from_numpy(bearings).float(), persistent=False)
        self.position = nn.Linear(3, pillars.width)
        self._fixed_kernel: Tensor | None = None

    def train(self, mode: bool = True) -> "PillarStem":
        self._fixed_kernel = None
        return super().train(mode)

    def forward(self, entries: Bags) -> Float[Tensor, "batch width y x"]:
        if self.training or self._fixed_kernel is None:
            weights = self.kernel(self.places).float()
            self._fixed_kernel = None if self.training else weights
        else:
            weights = self._fixed_kernel
        sums = nn.functional.embedding_bag(
            entries.place,
            weights,
            entries.starts,
            mode="sum",
            per_sample_weights=entries.value,
            include_last_offset=True,
        )
        position = self.position(self.bearings)
        return sums.to(position.dtype).log1p().view(-1, *position.shape).add_(position).permute(0, 3, 1, 2)
