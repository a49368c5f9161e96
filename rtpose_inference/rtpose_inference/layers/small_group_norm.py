"""Group norm for training on a CPU, where torch is slow on small channels-last maps with few channels in a group.

Each direction is two passes over the map: sums for each channel, and then one linear step. Numba has no bfloat16, so
its kernels take such a map as its bits, in uint16, and compute in float32.
"""

import math
from typing import Any

import numpy as np
import torch
from jaxtyping import Float, Float64, Shaped
from torch import Tensor

from rtpose_core.compute.parallel import inner_kernel, kernel

Map = Float[Tensor, "batch channel *space"]
Rows = Shaped[np.ndarray, "batch row x*channel"]
"""A channels-last map as it lies in memory. Its rows are long enough for vector instructions."""
ByChannel = Float64[np.ndarray, "batch channel"]

DROPPED_BITS = 16
"""A bfloat16 is the upper half of a float32."""
HALF_OF_LAST_BIT = 0x8000


class SmallGroupNorm(torch.autograd.Function):
    """For float32 or bfloat16. The result has the input's type."""

    @staticmethod
    def forward(context: Any, features: Map, weight: Tensor, bias: Tensor, groups: int, epsilon: float) -> Map:
        rows = _rows(features)
        means, mean_squares = _channel_means(rows, rows, len(weight))
        mean = _group_mean(means, groups)
        deviation = np.sqrt(np.maximum(_group_mean(mean_squares, groups) - mean**2, 0) + epsilon)
        context.save_for_backward(features, weight)
        context.statistics = (groups, mean, deviation)

        scale = weight.numpy(force=True) / deviation
        shift = bias.numpy(force=True) - scale * mean
        return _as_map(_combined(rows, scale, rows, np.zeros_like(scale), shift), like=features)

    @staticmethod
    def backward(context: Any, gradient: Map) -> tuple[Map, Tensor, Tensor, None, None]:
        features, weight = context.saved_tensors
        groups, mean, deviation = context.statistics
        rows = _rows(features)
        gradient_rows = _rows(gradient)
        mean_gradient, mean_product = _channel_means(gradient_rows, rows, len(weight))
        mean_normed_product = (mean_product - mean * mean_gradient) / deviation

        # The input also acts through its group's deviation, and through its group's mean.
        gain = weight.numpy(force=True)
        input_scale = -_group_mean(gain * mean_normed_product, groups) / deviation**2
        shift = -_group_mean(gain * mean_gradient, groups) / deviation - input_scale * mean
        input_gradient = _combined(gradient_rows, gain / deviation, rows, input_scale, shift)

        cells = math.prod(features.shape[2:])
        weight_gradient = torch.from_numpy(cells * mean_normed_product.sum(axis=0)).to(weight.dtype)
        bias_gradient = torch.from_numpy(cells * mean_gradient.sum(axis=0)).to(weight.dtype)
        return _as_map(input_gradient, like=features), weight_gradient, bias_gradient, None, None


def _rows(features: Map) -> Rows:
    in_memory = features.detach().movedim(1, -1).contiguous().flatten(-2).flatten(1, -2)
    if features.dtype == torch.bfloat16:
        in_memory = in_memory.view(torch.uint16)
    return in_memory.numpy()


def _as_map(rows: Rows, like: Map) -> Map:
    batch, channels, *space = like.shape
    return torch.from_numpy(rows).view(like.dtype).view(batch, *space, channels).movedim(-1, 1)


def _group_mean(values: ByChannel, groups: int) -> ByChannel:
    """For each channel, the mean over its group."""
    batch, channels = values.shape
    size = channels // groups
    return values.reshape(batch, groups, size).mean(axis=2).repeat(size, axis=1)


@kernel
def _channel_means(first: Rows, second: Rows, channels: int) -> tuple[ByChannel, ByChannel]:
    """The mean of the first map, and the mean of its product with the second."""
    batch, rows, values = first.shape
    cells = rows * values // channels
    means = np.zeros((batch, channels))
    mean_products = np.zeros((batch, channels))
    for sample in range(batch):
        sums = np.zeros(values, np.float32)
        products = np.zeros(values, np.float32)
        for row in range(rows):
            for index in range(values):
                value = _loaded(first[sample, row, index])
                sums[index] += value
                products[index] += value * _loaded(second[sample, row, index])
        for x in range(values // channels):
            for channel in range(channels):
                means[sample, channel] += sums[x * channels + channel] / cells
                mean_products[sample, channel] += products[x * channels + channel] / cells
    return means, mean_products


@kernel
def _combined(first: Rows, first_scale: ByChannel, second: Rows, second_scale: ByChannel, shift: ByChannel) -> Rows:
    """The sum of the two maps, each scaled, and of the shift."""
    batch, rows, values = first.shape
    result = np.empty_like(first)
    for sample in range(batch):
        first_factors = _repeated(first_scale[sample], values)
        second_factors = _repeated(second_scale[sample], values)
        shifts = _repeated(shift[sample], values)
        for row in range(rows):
            result_row = result[sample, row]
            for index in range(values):
                total = shifts[index] + first_factors[index] * _loaded(first[sample, row, index])
                _store(result_row, index, total + second_factors[index] * _loaded(second[sample, row, index]))
    return result


@kernel
def _repeated(by_channel: Float64[np.ndarray, " channel"], values: int) -> np.ndarray:
    """The channels' values along a whole row, in float32."""
    channels = len(by_channel)
    row = np.empty(values, np.float32)
    for x in range(values // channels):
        for channel in range(channels):
            row[x * channels + channel] = by_channel[channel]
    return row


@inner_kernel
def _loaded(stored: Any) -> np.float32:
    if isinstance(stored, np.uint16):
        return np.uint32(np.uint32(stored) << DROPPED_BITS).view(np.float32)
    return stored


@inner_kernel
def _store(row: np.ndarray, index: int, value: np.float32) -> None:
    if isinstance(row[index], np.uint16):
        row[index] = np.uint32(np.float32(value).view(np.uint32) + HALF_OF_LAST_BIT) >> DROPPED_BITS
    else:
        row[index] = value
