"""The real-time stem: a few sparse tensors in, one feature map of the floor plan out."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float, Int64
from torch import Tensor, nn

from rtpose_core.frames.grid import Grid
from rtpose_inference.architectures import Pillars
from rtpose_inference.models.pillar_input import Bags
from rtpose_inference.networks.constants import keep_constants

HEIGHT_OCTAVES = 4
HIDDEN_WIDTH = 96


class Summed(NamedTuple):
    sums: Float[Tensor, "pillar width"]


class PillarStem(nn.Module):
    """A convolution with a stride of one pillar, computed only where the tensor is not zero.

    Its kernel comes from a small network of the place in the pillar, so that neighbouring heights, speeds and
    ages share what they learn.
    """

    places: Tensor
    bearings: Tensor

    def __init__(self, pillars: Pillars, grid: Grid, channels: int, *, doppler: bool = True) -> None:
        """Without `doppler` the kernel is the same for every speed, which is to see the sum over Doppler."""
        super().__init__()
        cells = pillars.cells
        self._sizes = sizes = len(pillars.lags_s), channels, grid.z.count, cells, cells
        lag, channel, z, y, x = np.indices(sizes).reshape(len(sizes), -1)
        channel *= doppler
        height = np.pi * np.outer((z + 0.5) / grid.z.count, 2 ** np.arange(HEIGHT_OCTAVES))
        places = [np.eye(sizes[0])[lag], np.eye(channels)[channel], np.sin(height), np.cos(height)]
        places += [(2 * v[:, None] + 1) / n - 1 for v, n in zip((lag, channel, z, y, x), sizes, strict=True)]
        keep_constants(self, places=np.hstack(places))
        self.kernel = nn.Sequential(
            nn.Linear(self.places.shape[1], HIDDEN_WIDTH), nn.GELU(), nn.Linear(HIDDEN_WIDTH, pillars.width), nn.ReLU()
        )
        for layer in list(self.kernel)[::2]:
            nn.init.kaiming_uniform_(layer.weight)  # type: ignore[arg-type]

        # A radial speed means little without the line of sight, which a convolution cannot know.
        y_m, x_m = (axis.centres_m.reshape(-1, cells).mean(axis=1) for axis in (grid.y, grid.x))
        floor = x_m + 1j * y_m[:, None]
        bearings = np.stack([np.cos(np.angle(floor)), np.sin(np.angle(floor)), np.abs(floor) / np.abs(floor).max()], -1)
        keep_constants(self, bearings=bearings)
        self.position = nn.Linear(3, pillars.width)
        self._fixed_kernel: Tensor | None = None

    def train(self, mode: bool = True) -> "PillarStem":
        self._fixed_kernel = None
        return super().train(mode)

    def _weights(self) -> Float[Tensor, "place width"]:
        if self.training or torch.compiler.is_exporting():
            return self.kernel(self.places).float()
        if self._fixed_kernel is None:
            self._fixed_kernel = self.kernel(self.places).float()
        return self._fixed_kernel

    def forward(self, entries: Bags | Summed) -> Float[Tensor, "batch width y x"]:
        if isinstance(entries, Summed):
            sums = entries.sums
        else:
            place, value, starts = entries
            sums = nn.functional.embedding_bag(
                place, self._weights(), starts, mode="sum", per_sample_weights=value, include_last_offset=True
            )
        position = self.position(self.bearings)
        return sums.to(position.dtype).log1p().view(-1, *position.shape).add_(position).permute(0, 3, 1, 2)

    def scattered(self, index: Int64[Tensor, "entry 5"], values: Float[Tensor, " entry"]) -> Summed:
        """The same sums from one sample's entries in any order, each with its lag, Doppler, z, y and x."""
        (lag, channel, z, y, x), (_, channels, heights, cells, _) = index.unbind(dim=1), self._sizes
        rows, columns = self.bearings.shape[:2]
        place = (((lag * channels + channel) * heights + z) * cells + y % cells) * cells + x % cells
        terms = self._weights()[place] * values[:, None]
        pillar = (y // cells * columns + x // cells)[:, None].expand_as(terms)
        return Summed(terms.new_zeros(rows * columns, terms.shape[1]).scatter_add(0, pillar, terms))

    def indices(self, entries: Bags) -> Int64[Tensor, "entry 5"]:
        """As `scattered` takes them."""
        lag, channel, z, y, x = torch.unravel_index(entries.place.long(), self._sizes)
        row, column = torch.unravel_index(
            torch.repeat_interleave(entries.starts.diff().long()), self.bearings.shape[:2]
        )
        return torch.stack([lag, channel, z, row * self._sizes[-1] + y, column * self._sizes[-1] + x], dim=1)
