"""The real-time stem, which turns a few sparse tensors into one feature map of the floor plan.

A pillar is a column of voxels. An entry's place in its pillar is the flat index of (lag, Doppler, z, y, x).
"""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Float32, Float64, Int32, Int64
from torch import Tensor, nn
from torch.nn import functional

from rtpose_core.frames.grid import Grid
from rtpose_inference.layers.constants import keep_constants
from rtpose_inference.layers.windows import LazyMap
from rtpose_inference.settings import Pillars

HEIGHT_OCTAVES = 4
HIDDEN_WIDTH = 96
ROWS_ROUNDED_TO = 1024


class EmbeddingInput(NamedTuple):
    """The entries of a batch, sorted by pillar, as torch's `embedding_bag` takes them."""

    place: Int32[Tensor, " entry"]
    value: Float32[Tensor, " entry"]
    starts: Int32[Tensor, " pillar+1"]
    """The index of each pillar's first entry, and then the number of entries."""


class PillarSums(NamedTuple):
    """The embeddings of the entries, already summed for each pillar. An exported graph computes these itself."""

    sums: Float[Tensor, "pillar width"]


class PillarMap(LazyMap):
    """The stem's map in its two parts: what the few pillars with entries hold, and what every sample has in common."""

    def __init__(
        self,
        echoes: Float[Tensor, "occupied width"],
        is_occupied: Bool[Tensor, " pillar"],
        position: Float[Tensor, "y x width"],
    ) -> None:
        rows, columns, width = position.shape
        self.shape = (len(is_occupied) // (rows * columns), width, rows, columns)
        # Empty pillars share a first row of zeros. More follow, since oneDNN compiles code for each new size.
        self._echoes = functional.pad(echoes, (0, 0, 1, -len(echoes) % ROWS_ROUNDED_TO))
        self._row_of_pillar = is_occupied.cumsum(dim=0) * is_occupied
        self._position = position

    def cells(self, flat_index: Int64[Tensor, " cell"]) -> Float[Tensor, "cell width"]:
        position = self._position.flatten(0, 1)
        echoes = functional.embedding(self._row_of_pillar[flat_index], self._echoes, padding_idx=0)
        return echoes + functional.embedding(flat_index % len(position), position)

    def mixed(self, layer: nn.Conv2d) -> Float[Tensor, "batch channel y x"]:
        """The result of a 1 x 1 convolution of the map. That is linear, so it is applied to each part."""
        weight = layer.weight.flatten(1)
        echoes = functional.embedding(self._row_of_pillar, functional.linear(self._echoes, weight), padding_idx=0)
        position = functional.linear(self._position, weight, layer.bias)
        return (echoes.view(-1, *position.shape) + position).permute(0, 3, 1, 2)


class PillarStem(nn.Module):
    """A convolution with a stride of one pillar, computed only where the tensor is not zero.

    A small network computes its kernel from each place in the pillar, so that neighbouring heights, speeds and
    ages share what they learn.
    """

    places: Tensor
    bearings: Tensor

    def __init__(self, pillars: Pillars, grid: Grid, channels: int, *, doppler: bool = True) -> None:
        """Without `doppler` the kernel is the same for every speed, so the network sees the sum over Doppler."""
        super().__init__()
        self._pillar_shape = (len(pillars.lags_s), channels, grid.z.count, pillars.cells, pillars.cells)
        keep_constants(self, places=_place_features(self._pillar_shape, doppler=doppler))
        hidden = nn.Linear(self.places.shape[1], HIDDEN_WIDTH)
        output = nn.Linear(HIDDEN_WIDTH, pillars.width)
        nn.init.kaiming_uniform_(hidden.weight)
        nn.init.kaiming_uniform_(output.weight)
        self.kernel = nn.Sequential(hidden, nn.GELU(), output, nn.ReLU())

        # A radial speed means little without the line of sight, which a convolution cannot know.
        keep_constants(self, bearings=_bearing_features(grid, pillars.cells))
        self.position = nn.Linear(3, pillars.width)
        self._cached_embeddings: Tensor | None = None

    def train(self, mode: bool = True) -> "PillarStem":
        self._cached_embeddings = None
        return super().train(mode)

    def _embeddings(self) -> Float[Tensor, "place width"]:
        """The kernel. Outside training it does not change, so it is computed once."""
        if self.training or torch.compiler.is_exporting():
            return self.kernel(self.places).float()
        if self._cached_embeddings is None:
            self._cached_embeddings = self.kernel(self.places).float()
        return self._cached_embeddings

    def forward(self, entries: EmbeddingInput | PillarSums) -> Float[Tensor, "batch width y x"]:
        sums = entries.sums if isinstance(entries, PillarSums) else self._sums(entries)
        position = self.position(self.bearings)
        features = sums.to(position.dtype).log1p().view(-1, *position.shape)
        return features.add_(position).permute(0, 3, 1, 2)

    def lazy_map(self, entries: EmbeddingInput) -> PillarMap:
        """The same map as `forward` gives, without the work for the empty pillars, which are most."""
        is_occupied = entries.starts.diff() > 0
        occupied_starts = torch.cat([entries.starts[:-1][is_occupied], entries.starts[-1:]])
        sums = self._sums(entries._replace(starts=occupied_starts))
        position = self.position(self.bearings)
        return PillarMap(sums.log1p().to(position.dtype), is_occupied, position)

    def _sums(self, entries: EmbeddingInput) -> Float[Tensor, "pillar width"]:
        place, value, starts = entries
        return functional.embedding_bag(
            place, self._embeddings(), starts, mode="sum", per_sample_weights=value, include_last_offset=True
        )

    def summed(self, index: Int64[Tensor, "entry 5"], values: Float[Tensor, " entry"]) -> PillarSums:
        """The sums for one sample whose entries come in any order. `index` holds their lag, Doppler, z, y and x."""
        lag, channel, z, y, x = index.unbind(dim=1)
        _, channels, heights, cells, _ = self._pillar_shape
        rows, columns = self.bearings.shape[:2]
        plane = (lag * channels + channel) * heights + z
        place = (plane * cells + y % cells) * cells + x % cells
        pillar = y // cells * columns + x // cells

        weighted = self._embeddings()[place] * values[:, None]
        sums = weighted.new_zeros(rows * columns, weighted.shape[1])
        return PillarSums(sums.scatter_add(0, pillar[:, None].expand_as(weighted), weighted))

    def indices(self, entries: EmbeddingInput) -> Int64[Tensor, "entry 5"]:
        """The lag, Doppler, z, y and x of each entry of one sample, as `summed` takes them."""
        cells = self._pillar_shape[-1]
        lag, channel, z, y, x = torch.unravel_index(entries.place.long(), self._pillar_shape)
        pillar = torch.repeat_interleave(entries.starts.diff().long())
        row, column = torch.unravel_index(pillar, self.bearings.shape[:2])
        return torch.stack([lag, channel, z, row * cells + y, column * cells + x], dim=1)


def _place_features(pillar_shape: tuple[int, ...], *, doppler: bool) -> Float64[np.ndarray, "place feature"]:
    """For each place: its lag and its speed one-hot, its height as waves, and its five indices scaled to -1 to 1."""
    lags, channels, heights, _, _ = pillar_shape
    lag, channel, z, y, x = np.indices(pillar_shape).reshape(len(pillar_shape), -1)
    if not doppler:
        channel = np.zeros_like(channel)
    phases = np.pi * np.outer((z + 0.5) / heights, 2 ** np.arange(HEIGHT_OCTAVES))
    scaled = (2 * np.column_stack([lag, channel, z, y, x]) + 1) / np.array(pillar_shape) - 1
    return np.hstack([np.eye(lags)[lag], np.eye(channels)[channel], np.sin(phases), np.cos(phases), scaled])


def _bearing_features(grid: Grid, cells: int) -> Float64[np.ndarray, "y x 3"]:
    """For each pillar: the cosine and the sine of its azimuth, and its range as a share of the greatest."""
    y_m = grid.y.centres_m.reshape(-1, cells).mean(axis=1)[:, None]
    x_m = grid.x.centres_m.reshape(-1, cells).mean(axis=1)
    azimuth_rad = np.arctan2(y_m, x_m)
    range_m = np.hypot(x_m, y_m)
    return np.stack([np.cos(azimuth_rad), np.sin(azimuth_rad), range_m / range_m.max()], axis=-1)
