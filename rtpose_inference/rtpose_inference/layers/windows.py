"""Cutting windows out of feature maps, for the heads that run only around people."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from jaxtyping import Bool, Float, Int64
from torch import Tensor

from rtpose_inference.layers.blocks import FeatureMap


class LazyMap(ABC):
    """A wide feature map that is computed only at the cells that are read."""

    shape: tuple[int, ...]
    """That of the whole map: batch, channel, and then the axes of space."""

    @abstractmethod
    def cells(self, flat_index: Int64[Tensor, " cell"]) -> Float[Tensor, "cell channel"]:
        """The features of some cells. An index counts through the samples and the axes of space."""


AnyMap = FeatureMap | LazyMap


def cells_of(features: AnyMap, flat_index: Int64[Tensor, " cell"]) -> Float[Tensor, "cell channel"]:
    if isinstance(features, LazyMap):
        return features.cells(flat_index)
    return features.movedim(1, -1).reshape(-1, features.shape[1]).index_select(0, flat_index)


def cut_windows(
    maps: Sequence[AnyMap], samples: Int64[Tensor, " site"], cells: Sequence[Int64[Tensor, "site cell"]]
) -> tuple[Float[Tensor, "site *window channel"], Bool[Tensor, "site *window"]]:
    """Cuts one window for each site out of the maps, with the channels of all maps side by side.

    `cells` holds, for each axis, the indices that each window covers. The second result says which cells of a window
    lie inside the maps. Those outside repeat the edge.
    """
    space = maps[0].shape[2:]
    flat_index = samples.view(-1, *[1] * len(space))
    inside = torch.ones_like(flat_index, dtype=torch.bool)
    for axis, (size, indices) in enumerate(zip(space, cells, strict=True)):
        broadcast_shape = [1] * len(space)
        broadcast_shape[axis] = indices.shape[1]
        along_axis = indices.view(-1, *broadcast_shape)
        flat_index = flat_index * size + along_axis.clamp(0, size - 1)
        inside = inside & (along_axis >= 0) & (along_axis < size)

    windows = torch.cat([cells_of(features, flat_index.flatten()) for features in maps], dim=1)
    return windows.view(*flat_index.shape, windows.shape[1]), inside
